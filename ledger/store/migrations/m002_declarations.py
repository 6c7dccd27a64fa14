"""The rules that stand outside any one session: the team's policy, adopted files and promoted entries."""

STATEMENTS = (
    """CREATE TABLE team_policies (
        version BIGINT PRIMARY KEY, actor TEXT NOT NULL, time BIGINT NOT NULL, text TEXT NOT NULL,
        rules TEXT NOT NULL)""",
    # A removed binding keeps its row, emptied, so that the highest revision shows every change.
    """CREATE TABLE bindings (
        id BIGINT PRIMARY KEY, revision BIGINT NOT NULL, owner TEXT NOT NULL, session TEXT NOT NULL,
        body TEXT)""",
    "CREATE INDEX bindings_by_revision ON bindings (revision)",
)
