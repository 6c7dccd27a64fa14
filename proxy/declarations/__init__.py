"""Policies and adopted files: reading them, and bringing their rules to each session."""
