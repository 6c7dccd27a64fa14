"""What a server does only for a team: tokens, limits, the shared key and TLS."""

PUBLIC_URL = "public-url"
"""A file in the home folder: where people reach its server, for the command that hands them a token."""
