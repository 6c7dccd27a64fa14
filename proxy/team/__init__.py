"""What a server does only for a team: tokens, limits, the shared key and TLS."""
