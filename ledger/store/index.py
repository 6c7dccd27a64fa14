"""The tables by which a session is found. `sessions` repeats what the events say; `marks` holds only hashes."""

from collections.abc import Iterable, Sequence

from ledger.sessions.session import Session
from ledger.store.database import Database, placeholders

INDEXED = (
    *("id", "owner", "name", "relation", "parent", "client", "created"),
    *("project", "title", "updated", "version", "requests", "windows", "entries", "alerts", "root"),
)
"""The columns of `sessions` that the events decide."""
_MOST_CANDIDATES = 16
_PUT = (
    f"INSERT INTO sessions ({', '.join(INDEXED)}) VALUES ({placeholders(INDEXED)}) ON CONFLICT (id) DO "
    f"UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in INDEXED[INDEXED.index('project') :])}"
)
_MARK = "INSERT INTO marks VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
# One session may hold a stock reply's mark many times.
_MARKED = (
    f"SELECT session FROM marks WHERE mark = ? AND owner = ? ORDER BY time DESC LIMIT {4 * _MOST_CANDIDATES}"
)


def index_row(session: Session, version: int) -> tuple[object, ...]:
    """The values of the `INDEXED` columns."""
    opened = session.opened
    return (
        *(session.id, session.user, opened.name, opened.relation, opened.parent, opened.client),
        int(opened.at * 1000),
        *(text.replace("\0", "") for text in (session.project, session.contract.title[:200])),
        *(int(session.updated * 1000), version),
        *(
            session.requests,
            len(session.windows.opened),
            len(session.contract.in_force()),
            session.alerts_raised,
            session.located.root if session.located else "",
        ),
    )


def put(database: Database, session: Session, version: int) -> None:
    database.run(_PUT, index_row(session, version))


def advance(database: Database, session: Session, version: int) -> None:
    """Update only the columns that routine events change."""
    row = (int(session.updated * 1000), version, session.requests, session.id)
    database.run("UPDATE sessions SET updated = ?, version = ?, requests = ? WHERE id = ?", row)


def header(database: Database, session_id: str) -> tuple[str, int, int] | None:
    """A session's owner, its version, and how often its content has been erased."""
    sql = "SELECT owner, version, erasures FROM sessions WHERE id = ?"
    rows = database.rows(sql, (session_id,)) if "\0" not in session_id else []
    return rows[0] if rows else None


def mark(database: Database, session: Session, marks: Iterable[int], now: float) -> None:
    database.run_many(_MARK, [(mark, session.user, int(now * 1000), session.id) for mark in marks])


def marked(database: Database, owner: str, marks: Sequence[int]) -> list[str]:
    """The sessions that hold any of the marks: those with the most come first, and then the latest."""
    sql = _MARKED
    if len(marks) > 1:
        sql = (
            f"SELECT session FROM marks WHERE mark IN ({placeholders(marks)}) AND owner = ? "
            f"GROUP BY session ORDER BY COUNT(DISTINCT mark) DESC, MAX(time) DESC LIMIT {_MOST_CANDIDATES}"
        )
    return list(dict.fromkeys(row[0] for row in database.rows(sql, (*marks, owner))))[:_MOST_CANDIDATES]
