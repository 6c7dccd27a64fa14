"""The contract: the entries, and every way in which they change."""
