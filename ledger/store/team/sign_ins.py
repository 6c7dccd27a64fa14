"""What the console keeps: its one-time links and sign-ins, by their hashes, where every replica finds them."""

from typing import Literal, NamedTuple

from ledger.store.database import Database, owned_by

Kind = Literal["link", "sign-in"]

_WATCHED = 50


class Holder(NamedTuple):
    name: str
    stamp: str
    """Ties the pass to the token that its holder had then."""


def grant(database: Database, kind: Kind, digest: str, holder: Holder, now: float, seconds: float) -> None:
    with database.writing():
        database.run("DELETE FROM console_passes WHERE expires <= ?", (int(now),))
        database.run(
            "INSERT INTO console_passes VALUES (?, ?, ?, ?, ?)", (digest, kind, *holder, int(now + seconds))
        )


def holder_of(database: Database, kind: Kind, digest: str, now: float) -> Holder | None:
    sql = "SELECT name, stamp FROM console_passes WHERE digest = ? AND kind = ? AND expires > ?"
    return next((Holder(*row) for row in database.rows(sql, (digest, kind, int(now)))), None)


def spend(database: Database, kind: Kind, digest: str, now: float) -> Holder | None:
    """End a pass. Of two who try at once, only one learns its holder."""
    if not holder_of(database, kind, digest, now):
        return None  # a guess must not take the write lock from the relay
    with database.writing():
        holder = holder_of(database, kind, digest, now)
        database.run("DELETE FROM console_passes WHERE digest = ?", (digest,))
    return holder


def versions(database: Database, user: str | None, session: str = "") -> list[object]:
    """Values that change whenever this session does, or else any of the latest."""
    wanted = {owned_by(user or ""): user, "id = ?": session or None}
    given = {test: value for test, value in wanted.items() if value is not None}
    # A reply that failed changes no session, so the last reply is looked up too.
    replied = "SELECT MAX(ref) FROM records WHERE session = sessions.id AND kind = 'reply'"
    sql = (
        f"SELECT id, version, erasures, ({replied}) FROM sessions WHERE {' AND '.join(given) or '1 = 1'} "
        f"ORDER BY updated DESC LIMIT {_WATCHED}"
    )
    return list(database.rows(sql, tuple(given.values())))
