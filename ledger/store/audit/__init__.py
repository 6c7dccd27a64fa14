"""Questions put to the ledger as a whole: what happened when, where a string went, and whether all is intact."""
