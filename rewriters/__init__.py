"""Pure functions from request bytes to typed items, and from pins back to bytes."""
