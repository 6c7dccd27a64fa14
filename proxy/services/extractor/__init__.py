"""The optional model extractor: a second opinion on each typed turn, off the request path."""
