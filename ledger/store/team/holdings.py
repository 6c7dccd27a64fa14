"""Who was given each object that a provider stores under a team's shared key. Only a mark of its id is kept."""

from collections.abc import Sequence

from ledger.store.databases.database import Database

_AT_ONCE = 500


def owners(database: Database, marks: Sequence[int]) -> list[tuple[int, str]]:
    """A mark has several owners where a server hands out the same id again."""
    found = []
    for start in range(0, len(marks), _AT_ONCE):
        some = marks[start : start + _AT_ONCE]
        found += database.rows(
            f"SELECT mark, owner FROM holdings WHERE mark IN ({', '.join('?' * len(some))})", some
        )
    return found


def hold(database: Database, held: Sequence[tuple[int, str]]) -> None:
    database.run_many("INSERT INTO holdings VALUES (?, ?) ON CONFLICT DO NOTHING", held)
