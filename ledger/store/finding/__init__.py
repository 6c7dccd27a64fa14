"""Finds sessions by their words and facts, and gives each a title that tells it from the others."""
