"""Moves bytes between the client and the upstream, over HTTP and WebSocket."""
