"""The server: `wiring` builds its parts, `app` takes each request, and `process` runs it for `serve`."""
