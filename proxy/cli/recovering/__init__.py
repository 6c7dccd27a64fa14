"""Commands that get back what old windows held."""
