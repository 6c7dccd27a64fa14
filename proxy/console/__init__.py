"""The web console: pages over the operations. docs/console.md describes it and its guards."""
