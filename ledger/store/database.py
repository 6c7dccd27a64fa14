"""What the store needs of a database. Its SQL is the part that SQLite and PostgreSQL share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Row = tuple[Any, ...]

WAIT_MILLISECONDS = 2000
"""How long a writer waits for its turn."""
_AT_ONCE = 500


class Database(Protocol):
    """One connection, for one thread at a time. Parameters are written `?`. It raises only `LedgerError`."""

    @property
    def where(self) -> str:
        """Its path or address, without credentials."""

    @property
    def local(self) -> bool:
        """Whether a call is quick enough to make on an event loop."""

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]: ...

    def run(self, sql: str, parameters: Sequence[object] = ()) -> None: ...

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def writing(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """A transaction that excludes every other writer. Without `wait` it raises `LedgerBusy` at once."""

    def changed_elsewhere(self) -> bool:
        """Within `writing`: whether another connection may have written since this was last asked."""

    def reading(self) -> AbstractContextManager[None]:
        """A transaction that sees the ledger as it was at its start, and holds up no writer."""

    def tables(self) -> dict[str, list[str]]:
        """Every table with its columns, in the order in which they were made."""

    def scan(self, table: str, columns: Sequence[str]) -> Iterator[Row]:
        """All of a table's rows, a few in memory at a time. Make no other call until they are read."""

    def refill(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        """Within `writing`: replace all of a table's rows."""

    def tidy(self, *, erase: bool = False) -> None:
        """Do the upkeep, off the request path. With `erase`, clear deleted rows from its files, as far as it can."""

    def compact(self, *, if_quick: bool = False) -> bool:
        """Rewrite its files with nothing but what it holds, and say whether it did. Writers wait meanwhile."""

    def close(self) -> None: ...


def quoted(*names: str) -> str:
    """Names of tables or columns, as a list in SQL."""
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)


def rows_among(database: Database, sql: str, values: Sequence[object]) -> Iterator[Row]:
    """Run a query whose `{}` stands for a list of values. A database takes only so many at once."""
    for start in range(0, len(values), _AT_ONCE):
        some = values[start : start + _AT_ONCE]
        yield from database.rows(sql.format(placeholders(some)), some)


def placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def owned_by(user: str) -> str:
    """A condition whose one parameter is the user. It lets the database use an index that holds only a team's."""
    return "owner = ? AND owner != ''" if user else "owner = ?"
