"""Stored content: blobs, the archive, request bodies and search."""
