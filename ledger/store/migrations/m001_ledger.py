"""The first schema."""

STATEMENTS = (
    # The ledger proper: append-only, and chained by hash. See records.py.
    """CREATE TABLE records (
        seq {serial}, kind TEXT NOT NULL, session TEXT NOT NULL, owner TEXT NOT NULL, ref BIGINT NOT NULL,
        time BIGINT NOT NULL, body TEXT, digest {bytes} NOT NULL, hash {bytes} NOT NULL)""",
    "CREATE INDEX records_by_session ON records (session, kind, ref)",
    "CREATE INDEX requests_by_time ON records (time, seq) WHERE kind = 'request'",
    # Without a team nothing has an owner, and no request pays for the indexes by owner. See `owned_by`.
    "CREATE INDEX requests_by_owner ON records (owner, time, seq) WHERE kind = 'request' AND owner != ''",
    # Content, under its hash. It is shared within a session only, so that one can be erased whole.
    "CREATE TABLE blobs (session TEXT NOT NULL, digest {bytes} NOT NULL, data {bytes} NOT NULL, "
    "PRIMARY KEY (session, digest))",
    # See index.py for these two.
    """CREATE TABLE sessions (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, relation TEXT NOT NULL,
        parent TEXT NOT NULL, client TEXT NOT NULL, project TEXT NOT NULL, title TEXT NOT NULL,
        created BIGINT NOT NULL, updated BIGINT NOT NULL, version BIGINT NOT NULL, requests BIGINT NOT NULL,
        windows BIGINT NOT NULL, entries BIGINT NOT NULL, alerts BIGINT NOT NULL,
        erasures BIGINT NOT NULL DEFAULT 0)""",
    "CREATE INDEX sessions_by_time ON sessions (updated)",
    "CREATE INDEX sessions_by_owner ON sessions (owner, updated) WHERE owner != ''",
    "CREATE INDEX sessions_by_parent ON sessions (parent)",
    # With the time in its key, the latest holders of a common mark are found without reading the rest.
    """CREATE TABLE marks (
        mark BIGINT NOT NULL, owner TEXT NOT NULL, time BIGINT NOT NULL, session TEXT NOT NULL,
        PRIMARY KEY (mark, owner, time, session)) {compact}""",
    # Rules that stand outside any one session: the team's policy, adopted files and promoted entries.
    """CREATE TABLE team_policies (
        version BIGINT PRIMARY KEY, actor TEXT NOT NULL, time BIGINT NOT NULL, text TEXT NOT NULL,
        rules TEXT NOT NULL)""",
    # A removed binding keeps its row, emptied, so that the highest revision shows every change.
    """CREATE TABLE bindings (
        id BIGINT PRIMARY KEY, revision BIGINT NOT NULL, owner TEXT NOT NULL, session TEXT NOT NULL,
        body TEXT)""",
    "CREATE INDEX bindings_by_revision ON bindings (revision)",
    # A team's users, and whose each object is that the provider stores under a shared key.
    # A revoked user keeps the row, so that nobody else is given the name and its sessions.
    """CREATE TABLE users (
        name TEXT PRIMARY KEY, role TEXT NOT NULL, token_hash TEXT NOT NULL UNIQUE,
        created BIGINT NOT NULL, issued BIGINT NOT NULL, revoked BIGINT NOT NULL)""",
    "CREATE TABLE holdings (mark BIGINT NOT NULL, owner TEXT NOT NULL, PRIMARY KEY (mark, owner)) {compact}",
    # The console's one-time links and sign-ins.
    """CREATE TABLE console_passes (
        digest TEXT PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, stamp TEXT NOT NULL,
        expires BIGINT NOT NULL)""",
)
