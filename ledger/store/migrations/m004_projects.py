"""Each session's project, beside its working folder. An older session learns its own with its next turn.

It also stands for a project's kept rules, which an older release would misread.
"""

STATEMENTS = (
    "ALTER TABLE sessions ADD COLUMN root TEXT NOT NULL DEFAULT ''",
    "CREATE INDEX sessions_by_root ON sessions (root)",
)
