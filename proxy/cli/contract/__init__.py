"""Commands that change what is pinned."""
