"""Sessions, windows, the contract, evidence and the archive. Knows no API format."""
