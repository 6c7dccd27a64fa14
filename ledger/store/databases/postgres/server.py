"""Connections to one PostgreSQL server, none of which waits long for a server that hangs.

The server's own timeouts are no help when it is frozen or cut off. So when a statement goes unanswered for a
second, a new connection asks whether the server is there: a slow statement may go on, and a dead one is given
up. From then on every call fails at once, while one thread watches for the server's return.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.pq import TransactionStatus

from ledger.store.database import Row
from ledger.store.databases.postgres.address import Address, read_address

T = TypeVar("T")

STATEMENT_SECONDS = 30
_SILENT_SECONDS = 1.0
_LONGEST_SILENCE = STATEMENT_SECONDS + 5
_RETRY_SECONDS = 0.25
_MOST_SPARE = 4


class Unanswered(psycopg.OperationalError):
    def __init__(self) -> None:
        super().__init__("the server does not answer")


class Connection(psycopg.Connection[Row]):
    server_answers: Callable[[], bool]

    def wait(self, gen: PQGen[T], *arguments: Any, **keywords: Any) -> T:
        return super().wait(self._watched(gen), *arguments, **keywords)

    def _watched(self, steps: PQGen[T]) -> PQGen[T]:
        # psycopg resumes this ten times a second, with nothing ready if the socket has been quiet.
        heard, patience = time.monotonic(), _SILENT_SECONDS
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard, patience = time.monotonic(), _SILENT_SECONDS
                elif (silence := time.monotonic() - heard) > patience:
                    if silence > _LONGEST_SILENCE or not self.server_answers():
                        self.close()
                        raise Unanswered
                    patience = silence + 2 * _SILENT_SECONDS
                wanted = steps.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result


class Server:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._spare: list[Connection] = []
        self._lock = threading.Lock()
        self._hung = False

    def check(self) -> None:
        if self._hung:
            raise Unanswered

    def spare(self) -> Connection | None:
        """A connection that was given back. The server may have closed it since."""
        self.check()
        with self._lock:
            return self._spare.pop() if self._spare else None

    def give_back(self, connection: Connection) -> None:
        with self._lock:
            if (
                connection.pgconn.transaction_status == TransactionStatus.IDLE
                and len(self._spare) < _MOST_SPARE
            ):
                self._spare.append(connection)
                return
        connection.close()

    def connect(self) -> Connection:
        self.check()
        try:
            return self._connect()
        except Unanswered:
            with self._lock:
                if not self._hung:
                    self._hung = True
                    threading.Thread(target=self._await_return, name="database watch", daemon=True).start()
            raise

    def _connect(self) -> Connection:
        started = time.monotonic()
        try:
            connection = Connection.connect(
                autocommit=True, cursor_factory=psycopg.RawCursor, **self.address.parameters
            )
        except psycopg.OperationalError as error:
            # A refusal costs a request nothing. A timeout, a lost route or a mute name server does.
            if time.monotonic() - started > _SILENT_SECONDS and "FATAL" not in str(error):
                raise Unanswered from error
            raise
        connection.server_answers = self._answers
        return connection

    def _answers(self) -> bool:
        try:
            self.connect().close()
        except psycopg.Error as error:
            return not isinstance(error, Unanswered)  # "too many connections" is an answer too
        return True

    def _await_return(self) -> None:
        try:
            while True:
                with suppress(Unanswered):
                    return self._connect().close()
                time.sleep(_RETRY_SECONDS)
        except psycopg.Error:
            pass  # it fails quickly now, so each caller can hear the cause for itself
        finally:
            self._hung = False


@cache
def server_at(url: str) -> Server:
    return Server(read_address(url))
