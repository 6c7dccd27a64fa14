"""Sends the model back to work within one reply: the policies that may ask for it, and what it does to bytes."""
