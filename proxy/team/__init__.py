"""Who may use the server: tokens, users, limits, the shared provider key and TLS."""
