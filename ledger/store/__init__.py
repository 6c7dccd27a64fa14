"""Keeps the ledger on disk. The only part of `ledger` that does I/O."""
