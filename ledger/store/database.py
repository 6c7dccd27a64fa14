"""What the store needs of a database. Its SQL is the part that SQLite and PostgreSQL share."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Row = tuple[Any, ...]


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

    def tidy(self, *, erase: bool = False) -> None:
        """Upkeep, off the request path. With `erase`, leave no trace of deleted rows in any file."""

    def close(self) -> None: ...
