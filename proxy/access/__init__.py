"""Tokens, and who is behind one."""
