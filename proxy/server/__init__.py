"""The listener: how it starts and stops, whom it lets in, and what is attached to it."""
