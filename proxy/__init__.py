"""All network I/O and every entry point."""
