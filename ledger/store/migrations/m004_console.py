"""The console's one-time links and sign-ins."""

STATEMENTS = (
    """CREATE TABLE console_passes (
        digest TEXT PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, stamp TEXT NOT NULL,
        expires BIGINT NOT NULL)""",
)
