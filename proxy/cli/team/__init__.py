"""Commands for a team's server."""
