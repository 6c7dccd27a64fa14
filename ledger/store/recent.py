"""Quick looks at what has just happened, for status lines and notifications. They load no session."""

import json
from collections.abc import Iterator
from typing import Any

from ledger.project import Project
from ledger.sessions.alerts import HEADLINES, StoredEvent, alerts_in, gravity
from ledger.store import listing
from ledger.store.database import Database

_FURTHEST_BACK = 20_000
"""How many records a look for new alerts may read."""
_GLANCED = ("Entr", "Inherited", "TurnTyped", "Claimed", "PinsSwitched", "Alerted")
"""How the names of the events start that a glance needs."""


def last_record(database: Database) -> int:
    return int(database.rows("SELECT MAX(seq) FROM records")[0][0] or 0)


def alerts_of_run(
    database: Database, user: str, run: str, after: int, through: int
) -> Iterator[tuple[str, str, str, list[str]]]:
    """The alerts between two records, each behind its session's id, in the sessions that this run has at work."""
    sql = (
        "SELECT session, body, (SELECT body FROM records WHERE session = alerted.session AND kind = 'events' "
        "AND body LIKE ? ORDER BY ref DESC LIMIT 1) FROM records AS alerted "
        "WHERE seq > ? AND seq <= ? AND kind = 'events' AND owner = ? AND body LIKE ? ORDER BY seq"
    )
    between = max(after, through - _FURTHEST_BACK), through
    for session, body, modes in database.rows(sql, (_like("ModesSet"), *between, user, _like("Alerted"))):
        if any(event.get("run") == run for event in json.loads(modes or "[]")):
            yield from ((session, *alert) for alert in alerts_in(json.loads(body)))


def glance(database: Database, user: str, thread: str, project: Project) -> dict[str, Any]:
    """How the session with a client's own id stands or, without one, the project's latest.

    Where there is none yet, it gives only the number of rules that are kept for the project.
    """
    if not (session := _of_thread(database, user, thread) if thread else _latest(database, user, project)):
        return {"kept": _kept(database, user, project)}
    sql = (
        "SELECT session, body FROM records WHERE kind = 'events' AND session IN "
        "(SELECT id FROM sessions WHERE id = ? OR (parent = ? AND relation = 'subagent')) "
        f"AND ({' OR '.join(['body LIKE ?'] * len(_GLANCED))}) ORDER BY seq"
    )
    tally = _Tally()
    for holder, body in database.rows(sql, (session, session, *map(_like, _GLANCED))):
        events = json.loads(body)
        for event in events if holder == session else ():
            tally.add(event)
        for kind, _, entries in alerts_in(events):
            tally.alerts += 1
            tally.of_turn += [(kind, entries)] * (kind in HEADLINES)
    active = [entry for entry in tally.entries.values() if entry.get("status", "active") == "active"]
    kinds = [entry["kind"] for entry in active if not entry.get("passing")]
    kind, entries = max(reversed(tally.of_turn), key=lambda alert: gravity(alert[0]), default=("", []))
    return {
        "session": session,
        "rules": kinds.count("rule"),
        "conditions": kinds.count("acceptance"),
        "pins_on": tally.pins_on,
        "alerts": tally.alerts,
        "alert": kind,
        "entries": entries,
    }


class _Tally:
    def __init__(self) -> None:
        self.entries: dict[str, dict[str, Any]] = {}
        self.alerts, self.pins_on = 0, True
        self.of_turn: list[tuple[str, list[str]]] = []
        """The alerts since the user last typed."""

    def add(self, event: StoredEvent) -> None:
        match event:
            case {"event": "EntryAdded", "entry": entry}:
                self.entries[entry["id"]] = entry
            case {"event": "Inherited", "entries": entries}:
                self.entries = {entry["id"]: entry for entry in entries}
            case {"event": "EntryChanged", "id": name, "change": change}:
                self.entries[name]["status"] = change["status"]
            case {"event": "EntryRelabelled", "id": name, "kind": kind, "passing": passing}:
                self.entries[name] |= {"kind": kind, "passing": passing}
            case {"event": "PinsSwitched", "on": on}:
                self.pins_on = on
            case {"event": "TurnTyped"}:
                self.of_turn = []
            case {"event": "Claimed", "verdict": "supported"}:
                self.of_turn = [alert for alert in self.of_turn if alert[0] != "unsupported_claim"]


def _kept(database: Database, user: str, project: Project) -> int:
    rows = database.rows("SELECT body FROM bindings WHERE body IS NOT NULL AND owner = ?", (user,))
    bindings, roots = (json.loads(body) for (body,) in rows), project.roots
    return len({one["rules"][0]["text"] for one in bindings if one.get("kept") and one["project"] in roots})


def _latest(database: Database, user: str, project: Project) -> str:
    return next((found.id for found in listing.of_project(database, project, user, limit=1)), "")


def _of_thread(database: Database, user: str, thread: str) -> str:
    from ledger.sessions.marks import name_mark

    sql = "SELECT session FROM marks WHERE mark = ? AND owner = ? ORDER BY time DESC LIMIT 1"
    return next((session for (session,) in database.rows(sql, (name_mark("thread", thread), user))), "")


def _like(event: str) -> str:
    # Within anybody's text, the quotation marks would be escaped.
    return f'%"event":"{event}%'
