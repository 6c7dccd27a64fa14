"""The HTTP API, and the way to it from another machine."""
