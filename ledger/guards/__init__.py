"""Guards: the part of a rule that a tool call can be checked against.

Two tables meet in the vocabulary of `actions`: `calls` says what a call does, and `wording` what people call it.
"""
