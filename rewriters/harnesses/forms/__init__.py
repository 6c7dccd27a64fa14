"""Kinds of text that many clients send, known by their form. The profiles are built from these."""
