"""Records, content, and the indexes by which a session is found."""

STATEMENTS = (
    # The ledger proper: append-only, and chained by hash. See records.py.
    """CREATE TABLE records (
        seq {serial}, kind TEXT NOT NULL, session TEXT NOT NULL, owner TEXT NOT NULL, ref BIGINT NOT NULL,
        time BIGINT NOT NULL, body TEXT, digest {bytes} NOT NULL, hash {bytes} NOT NULL)""",
    "CREATE INDEX records_by_session ON records (session, kind, ref)",
    "CREATE INDEX requests_by_time ON records (time, seq) WHERE kind = 'request'",
    "CREATE INDEX requests_by_owner ON records (owner, time, seq) WHERE kind = 'request'",
    # Content, under its hash. It is shared within a session only, so that one can be erased whole.
    "CREATE TABLE blobs (session TEXT NOT NULL, digest {bytes} NOT NULL, data {bytes} NOT NULL, "
    "PRIMARY KEY (session, digest))",
    # The two below are indexes. `sessions` repeats what the events say; `marks` holds only hashes.
    """CREATE TABLE sessions (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, relation TEXT NOT NULL,
        parent TEXT NOT NULL, client TEXT NOT NULL, project TEXT NOT NULL, title TEXT NOT NULL,
        created BIGINT NOT NULL, updated BIGINT NOT NULL, version BIGINT NOT NULL, requests BIGINT NOT NULL,
        windows BIGINT NOT NULL, entries BIGINT NOT NULL, alerts BIGINT NOT NULL,
        erasures BIGINT NOT NULL DEFAULT 0)""",
    "CREATE INDEX sessions_by_time ON sessions (updated)",
    "CREATE INDEX sessions_by_owner ON sessions (owner, updated)",
    "CREATE INDEX sessions_by_parent ON sessions (parent)",
    """CREATE TABLE marks (
        mark BIGINT NOT NULL, owner TEXT NOT NULL, time BIGINT NOT NULL, session TEXT NOT NULL,
        PRIMARY KEY (mark, owner, time, session)) {compact}""",
)
