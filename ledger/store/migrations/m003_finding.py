"""The index by which sessions are found. It starts empty, and `ledger/store/finding/indexing.py` fills it.

It also stands for the fields that a reply's usage has gained, which an older release would overlook.
"""

STATEMENTS = (
    """CREATE TABLE session_facts (
        session TEXT PRIMARY KEY, version BIGINT NOT NULL, read_to BIGINT NOT NULL, asides BIGINT NOT NULL,
        models TEXT NOT NULL, alert_kinds TEXT NOT NULL) {compact}""",
    "CREATE TABLE session_words (session TEXT PRIMARY KEY, words TEXT NOT NULL)",
)
