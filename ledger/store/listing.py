"""Finds sessions without loading them."""

from dataclasses import dataclass

from ledger.errors import NotAllowed, NotFound
from ledger.project import Project
from ledger.store.database import Database, owned_by

_COLUMNS = (
    "id, owner, name, relation, parent, client, project, title, "
    "created, updated, requests, windows, entries, alerts, root"
)
_WATCHED = 50
_HAS_CONTENT = (
    "(EXISTS (SELECT 1 FROM blobs WHERE session = sessions.id) OR "
    "EXISTS (SELECT 1 FROM shares WHERE holder = sessions.id) OR "
    "EXISTS (SELECT 1 FROM records WHERE session = sessions.id AND kind = 'attempt' AND body IS NOT NULL))"
)


@dataclass(frozen=True, slots=True)
class Listed:
    """A session's row in the index."""

    id: str
    user: str
    name: str
    relation: str
    parent: str
    client: str
    project: str
    title: str
    created: int
    updated: int
    requests: int
    windows: int
    entries: int
    alerts: int
    root: str
    """The folder that names its project. Empty where only its working folder, `project`, is known."""


def _select(
    database: Database, user: str | None, where: str, *parameters: object, limit: int, offset: int = 0
) -> list[Listed]:
    if user is not None:
        where, parameters = f"({where}) AND {owned_by(user)}", (*parameters, user)
    sql = f"SELECT {_COLUMNS} FROM sessions WHERE {where} ORDER BY updated DESC, id LIMIT ? OFFSET ?"
    return [Listed(*row) for row in database.rows(sql, (*parameters, limit, offset))]


def sessions(
    database: Database, user: str | None = None, *, limit: int = 100, offset: int = 0, side: bool = False
) -> list[Listed]:
    """Latest first. `user` None is everyone. Side jobs that belong to no session are left out unless asked for."""
    return _select(database, user, "1 = 1" if side else "relation != 'side'", limit=limit, offset=offset)


def of_project(database: Database, project: Project, user: str | None, *, limit: int) -> list[Listed]:
    """The conversations of the nearest project that has any, latest first."""
    project = Project(*(text.encode(errors="replace").decode().replace("\0", "") for text in project))
    # A session whose project was never looked up belongs to the checkout that holds its working folder.
    tops = [f"{top}/" for top in (project.checkout, project.repository) if top]
    below = "".join(f" OR substr(project || '/', 1, {len(top)}) = ?" for top in tops)
    where = f"relation IN ('main', 'fork') AND (root = ? OR root = '' AND (project = ?{below}))"
    for root in project.roots:
        if found := _select(database, user, where, root, root, *tops, limit=limit):
            return found
    return []


def children(database: Database, session_id: str) -> list[Listed]:
    return _select(database, None, "parent = ?", session_id, limit=10_000)


def by_id(database: Database, session_id: str) -> list[Listed]:
    """That session, if there is one."""
    return _select(database, None, "id = ?", session_id, limit=1)


def ids(database: Database) -> list[str]:
    return [session for (session,) in database.rows("SELECT id FROM sessions")]


def side_jobs(database: Database, user: str, since: int) -> list[Listed]:
    return _select(database, user, "relation = 'side' AND updated >= ?", since, limit=2**62)


def with_event(database: Database, user: str, since: int, json: str) -> list[Listed]:
    """The sessions active since then whose events hold this piece of JSON, which must have no % or _."""
    holds = "EXISTS (SELECT 1 FROM records WHERE session = sessions.id AND kind = 'events' AND body LIKE ?)"
    return _select(database, user, f"updated >= ? AND {holds}", since, f"%{json}%", limit=2**62)


def has_content(database: Database, session_id: str) -> bool:
    return bool(database.rows(f"SELECT 1 FROM sessions WHERE id = ? AND {_HAS_CONTENT}", (session_id,)))


def idle_with_content(database: Database, before: int, after_id: str, limit: int) -> list[Listed]:
    """The sessions that still have content and were last used before that time, in order of id."""
    sql = (
        f"SELECT {_COLUMNS} FROM sessions WHERE id > ? AND updated < ? AND {_HAS_CONTENT} ORDER BY id LIMIT ?"
    )
    return [Listed(*row) for row in database.rows(sql, (after_id, before, limit))]


def no_session(wanted: str) -> NotFound:
    return NotFound(f"There is no session {wanted}. `standfast sessions` lists them.")


def resolve(database: Database, wanted: str | None, user: str | None = None) -> Listed:
    """The session that a person means: by id, by name, by the start of its id, or else the latest."""
    if not wanted:
        latest = _select(database, user, "relation IN ('main', 'fork')", limit=1)
        if not latest:
            raise NotFound("There is no session yet. Start `standfast serve` and point an agent at it.")
        return latest[0]
    wanted = wanted.encode(errors="replace").decode().replace("\0", "")
    start = wanted.lower()
    found = (
        _select(database, user, "id = ?", start, limit=1)
        or _select(database, user, "name = ? AND relation != 'subagent'", wanted, limit=1)
        or _select(database, user, "substr(id, 1, ?) = ?", len(start), start, limit=6)
    )
    if not found:
        raise no_session(wanted)
    if len(found) > 1:
        raise NotAllowed(
            f"Several sessions start with {wanted}: {', '.join(s.id for s in found)}. Type more of the id."
        )
    return found[0]


def totals(database: Database, user: str | None = None) -> tuple[int, int]:
    """How many sessions there are, and how many requests."""
    sql = "SELECT SUM(CASE WHEN relation = 'side' THEN 0 ELSE 1 END), SUM(requests) FROM sessions"
    sessions, requests = (
        database.rows(sql) if user is None else database.rows(f"{sql} WHERE {owned_by(user)}", (user,))
    )[0]
    return int(sessions or 0), int(requests or 0)


def versions(database: Database, user: str | None, session: str = "") -> list[object]:
    """Values that change whenever this session does or, without one, whenever any of the latest does."""
    wanted = {owned_by(user or ""): user, "id = ?": session or None}
    given = {test: value for test, value in wanted.items() if value is not None}
    # A reply that failed changes no session, so the last reply is looked up too.
    replied = "SELECT MAX(ref) FROM records WHERE session = sessions.id AND kind = 'reply'"
    sql = (
        f"SELECT id, version, erasures, ({replied}) FROM sessions WHERE {' AND '.join(given) or '1 = 1'} "
        f"ORDER BY updated DESC LIMIT {_WATCHED}"
    )
    return list(database.rows(sql, tuple(given.values())))
