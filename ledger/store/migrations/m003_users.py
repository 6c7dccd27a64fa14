"""A team's users, and whose each object is that the provider stores under a shared key."""

STATEMENTS = (
    # A revoked user keeps the row, so that nobody else is given the name and its sessions.
    """CREATE TABLE users (
        name TEXT PRIMARY KEY, role TEXT NOT NULL, token_hash TEXT NOT NULL UNIQUE,
        created BIGINT NOT NULL, issued BIGINT NOT NULL, revoked BIGINT NOT NULL)""",
    "CREATE TABLE holdings (mark BIGINT NOT NULL, owner TEXT NOT NULL, PRIMARY KEY (mark, owner)) {compact}",
)
