"""The contract and declared rules."""
