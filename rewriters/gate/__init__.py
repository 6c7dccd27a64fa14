"""What the enforcing gate does to bytes: ask again, join two streams into one, and replay the hidden exchange."""
