"""The console's passes, which are one-time links and sign-ins. Their hashes are kept where every replica finds them."""

from typing import Literal, NamedTuple

from ledger.store.database import Database

Kind = Literal["link", "sign-in"]


class Holder(NamedTuple):
    name: str
    stamp: str
    """It ties the pass to the token that its holder had when it was granted."""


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
