"""The web console: pages over the operations. docs/audit.md describes it, and security.py guards it."""
