"""A ledger in PostgreSQL. One advisory lock puts the writers of every replica in a row, as the chain needs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

import psycopg
from psycopg.pq import TransactionStatus

from ledger.errors import LedgerBusy, LedgerError
from ledger.store.databases.database import WAIT_MILLISECONDS, Row, quoted
from ledger.store.databases.postgres.server import STATEMENT_SECONDS, Connection, Unanswered, server_at
from ledger.store.databases.postgres.sql import TYPES, numbered, received, sent
from ledger.store.migrations import migrate

ABANDONED_SECONDS = 15
"""The server ends a write transaction that is idle for this long, so a frozen replica frees the lock."""

_LOCK = int.from_bytes(b"standfst")
# Another replica's ordinary commit is no reason to fail, even for a caller that will not wait.
_MOMENT_MILLISECONDS = 25
_NUMERIC = psycopg.postgres.types["numeric"].oid
_UNHURRIED = "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"

_CHECK_SERVER = "Check that PostgreSQL is running, and that `database_url` is right."
_REMEDIES = {
    "25006": "Point `database_url` at the primary server.",
    "3F000": "Make this role the owner of the database.",
    "42501": "Make this role the owner of the database.",
    "42P07": "Give standfast a database of its own.",
    "53100": "Free some disk space on the database server.",
    "55P03": "Another replica or command is writing; try again.",
    "57014": f"A statement may take {STATEMENT_SECONDS} seconds at most.",
}


class PostgreSQL:
    local = False

    def __init__(self, url: str) -> None:
        self._server = server_at(url)
        self.where = self._server.address.shown
        self._in_transaction = False
        self._connection: Connection | None = None
        with self._explained():
            self._connection = self._server.spare()
            self._link()

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        with self._explained():
            cursor = self._execute(numbered(sql), sent(parameters), harmless=sql.startswith("SELECT"))
            result = cursor.pgresult
            if not result or not result.nfields:
                return []
            if any(result.ftype(column) == _NUMERIC for column in range(result.nfields)):
                return [tuple(map(received, row)) for row in cursor]
            return cursor.fetchall()

    def run(self, sql: str, parameters: Sequence[object] = ()) -> None:
        self.rows(sql, parameters)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._explained():
            self._link().cursor().executemany(numbered(sql), map(sent, rows))

    def writing(self, *, wait: bool = True) -> AbstractContextManager[None]:
        # At any stricter level, which a server may have as its default, the snapshot would be older than the lock.
        return self._transaction(
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = {WAIT_MILLISECONDS if wait else _MOMENT_MILLISECONDS}; "
            f"SET LOCAL idle_in_transaction_session_timeout = '{ABANDONED_SECONDS}s'; "
            f"SELECT pg_advisory_xact_lock({_LOCK})"
        )

    def disturbed(self) -> bool:
        return True

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_UNHURRIED}; SELECT 1")

    def tables(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for table, column in self.rows(
            "SELECT relname::text, attname::text FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid "
            "JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname = current_schema() "
            "AND relkind = 'r' AND attnum > 0 AND NOT attisdropped AND attgenerated = '' "
            "ORDER BY pg_class.oid, attnum"
        ):
            found.setdefault(table, []).append(column)
        return found

    def scan(self, table: str, columns: Sequence[str]) -> Iterator[Row]:
        query = f"SELECT {quoted(*columns)} FROM {quoted(table)}"
        with self._explained():
            cursor = self._link().cursor()
            types = [column.type_code for column in cursor.execute(f"{query} LIMIT 0").description or ()]
            with cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT BINARY)") as copy:
                copy.set_types(types)
                yield from copy.rows()

    def refill(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        with self._explained():
            cursor = self._link().cursor()
            cursor.execute(f"{_UNHURRIED}; TRUNCATE {quoted(table)}")
            with cursor.copy(f"COPY {quoted(table)} ({quoted(*columns)}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(sent(row))
        for column in columns:
            if counter := self.rows("SELECT pg_get_serial_sequence(?, ?)", (quoted(table), column))[0][0]:
                following = self.rows(f"SELECT COALESCE(MAX({quoted(column)}), 0) + 1 FROM {quoted(table)}")
                self.run(f"ALTER SEQUENCE {counter} RESTART WITH {following[0][0]}")
        self.run(f"ANALYZE {quoted(table)}")

    def others_connected(self) -> int:
        """How many other connections standfast has to this database."""
        sql = (
            "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() "
            "AND application_name = current_setting('application_name') AND pid != pg_backend_pid()"
        )
        return int(self.rows(sql)[0][0])

    def tidy(self, *, erase: bool = False) -> None:
        """Autovacuum does the upkeep. Erasing goes only as far as a client can: see docs/database.md."""
        if erase:
            # VACUUM FULL would rewrite the files, but stop every replica while it did.
            with suppress(LedgerError):  # if it takes too long, autovacuum finishes the job
                self.run(f"VACUUM (SKIP_LOCKED, TRUNCATE false) {quoted(*self.tables())}")

    def compact(self, *, if_quick: bool = False) -> bool:
        """It is never quick: every replica has to wait, readers too."""
        for table in () if if_quick else self.tables():
            self.run(f"VACUUM FULL {quoted(table)}")
        return not if_quick

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            self._server.give_back(connection)

    def _link(self) -> Connection:
        """The connection. One that was lost is replaced, though never in the middle of a transaction."""
        self._server.check()
        if self._connection and not self._connection.closed:
            return self._connection
        if self._in_transaction:
            raise psycopg.OperationalError("the connection was lost")
        self._connection = connection = self._server.connect()
        try:
            if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
                raise LedgerError(
                    f"The database at {self.where} has the encoding {encoding}, and the ledger needs UTF8. "
                    "Make one with `createdb --encoding UTF8 --template template0`."
                )
            connection.execute(
                f"SET statement_timeout = '{STATEMENT_SECONDS}s'; SET lock_timeout = {WAIT_MILLISECONDS}; SET jit = off"
            )
            migrate(self, TYPES)
        except BaseException:
            connection.close()
            raise
        return connection

    def _execute(self, sql: str, values: list[object], *, harmless: bool) -> psycopg.Cursor[Row]:
        connection = self._link()
        try:
            return connection.execute(sql, values or None, binary=bool(values))
        except psycopg.OperationalError as error:
            # A restart of the server shows only when a connection from before it is used.
            lost = connection.closed and not isinstance(error, Unanswered)
            if self._in_transaction or not (harmless and lost):
                raise
        return self._link().execute(sql, values or None, binary=bool(values))

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        if self._in_transaction:
            raise LedgerError(f"The ledger at {self.where} cannot start a transaction within a transaction.")
        try:
            with self._explained():
                self._execute(begin, [], harmless=True)
            self._in_transaction = True
            yield
            with self._explained():
                # After a failed statement, COMMIT rolls everything back and reports no error.
                if self._link().execute("COMMIT").statusmessage != "COMMIT":
                    raise psycopg.DatabaseError("a statement failed, so nothing was written")
        except BaseException:
            self._roll_back()
            raise
        finally:
            self._in_transaction = False

    def _roll_back(self) -> None:
        connection = self._connection
        if connection and connection.pgconn.transaction_status != TransactionStatus.IDLE:
            try:
                self._server.check()
                if connection.pgconn.transaction_status == TransactionStatus.ACTIVE:
                    raise psycopg.OperationalError("a copy was left half read")
                connection.execute("ROLLBACK")
            except psycopg.Error:
                connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise LedgerError(
                f"The ledger at {self.where} cannot hold text that is not valid Unicode."
            ) from error
        except psycopg.Error as error:
            # Only the first line: the details quote rows. A bad value is quoted even there.
            state = error.sqlstate or ""
            said = (error.diag.message_primary or str(error)).partition("\n")[0]
            cause = f"a value does not fit ({type(error).__name__})" if state.startswith("22") else said
            cause = " ".join(cause.rpartition("failed: ")[2].removeprefix("FATAL:").split()).rstrip(".")
            remedy = _REMEDIES.get(
                state, _CHECK_SERVER if isinstance(error, psycopg.OperationalError) else ""
            )
            kind = LedgerBusy if state == "55P03" else LedgerError
            raise kind(f"The ledger at {self.where} cannot be used: {cause}. {remedy}".strip()) from error
