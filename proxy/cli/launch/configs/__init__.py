"""Edits clients' own files for `standfast setup`, leaving the rest of each as its user wrote it."""
