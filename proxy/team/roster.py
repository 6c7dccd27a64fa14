"""The users whose tokens are good, held in memory so that no request waits for the database.

It is read again every second, and at once for a token that it does not know or after a change made on this
home. While the database is away, the last reading holds for `token_grace_seconds`, and then nobody is let in.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ledger.errors import LedgerError
from ledger.store.database import Database
from ledger.store.team import users
from ledger.store.team.users import User
from proxy.home import SetupError, write_private
from proxy.log import Throttle, describe, log

REFRESH_SECONDS = 1.0
_PATIENCE_SECONDS = 3.0
"""A database that takes longer to answer counts as away."""
_LEAST_GAP_SECONDS = 0.01
"""Readings are this far apart, so a flood of wrong tokens costs the database little."""
_CHANGED = "users-changed"


def announce_change(home: Path) -> None:
    """Tell a server on this home that a token has ended. It would see by itself, but up to a second later."""
    with suppress(SetupError):
        write_private(home / _CHANGED, "")


def _last_change(home: Path) -> tuple[int, int]:
    try:
        status = (home / _CHANGED).stat()
    except OSError:
        return 0, 0
    return status.st_ino, status.st_mtime_ns


class Roster:
    def __init__(self, connect: Callable[[], Database], home: Path, grace_seconds: float) -> None:
        self.away = self._closed = False
        self._connect, self._grace = connect, grace_seconds
        self._home, self._change = home, (0, 0)
        self._database: Database | None = None
        self._thread = ThreadPoolExecutor(1, "roster")
        self._by_hash: dict[str, User] = {}
        self._by_name: dict[str, User] = {}
        self._read = self._tried = self._failed = float("-inf")
        self._throttle = Throttle(10)
        self._reading: asyncio.Future[list[User]] | None = None
        self._lock = asyncio.Lock()

    @property
    def expired(self) -> bool:
        return self._closed or (self.away and time.monotonic() - self._read > self._grace)

    def known(self, name: str) -> User | None:
        return None if self.expired else self._by_name.get(name)

    async def by_hash(self, token_hash: str, *, fresh: bool = False) -> User | None:
        if (fresh or token_hash not in self._by_hash) and not self.away:
            await self.refresh()
        await self.catch_up()
        self._check_current()
        return self._by_hash.get(token_hash)

    async def catch_up(self) -> None:
        """Read the users again if a command on this home has changed one."""
        if not self.away and _last_change(self._home) != self._change:
            await self.refresh()

    async def by_name(self, name: str) -> User | None:
        if not self.away:
            await self.refresh()
        self._check_current()
        return self._by_name.get(name)

    async def refresh(self) -> None:
        """Return after a reading that began later than this call. Callers that wait together share one."""
        asked = time.monotonic()
        async with self._lock:
            if self._tried > asked or self._failed > asked:
                return
            await asyncio.sleep(max(self._tried + _LEAST_GAP_SECONDS - time.monotonic(), 0))
            try:
                await self._read_again()
            except asyncio.CancelledError:
                self._tried, self._reading = float("-inf"), None  # those who wait must read for themselves
                raise

    def close(self) -> None:
        """From now on everyone is refused. The forward proxy may still ask while it stops."""
        self._closed = True
        self._thread.submit(self._disconnect)
        self._thread.shutdown(wait=False)

    async def _read_again(self) -> None:
        if self._closed:
            return
        self._tried = started = time.monotonic()
        change = _last_change(self._home)
        if not self._reading or self._reading.done():
            self._reading = asyncio.get_running_loop().run_in_executor(self._thread, self._everyone)
            self._reading.add_done_callback(lambda reading: reading.cancelled() or reading.exception())
        try:
            # On Python 3.11, `wait_for` swallows a cancellation that comes just as the reading ends.
            async with asyncio.timeout(_PATIENCE_SECONDS):
                found = await asyncio.shield(self._reading)
        except Exception as error:
            self._mark_away("It does not answer." if isinstance(error, TimeoutError) else describe(error))
            return
        if self.away:
            log.info("Tokens can be checked again.")
        self._by_name = {user.name: user for user in found if not user.revoked}
        self._by_hash = {user.token_hash: user for user in self._by_name.values()}
        self.away, self._change, self._read = False, change, started
        self._throttle.reset()

    def _everyone(self) -> list[User]:
        try:
            self._database = self._database or self._connect()
            found = users.everyone(self._database)
        except Exception:
            self._disconnect()
            raise
        if self._database.local:
            self._disconnect()  # an open file can still be read after a restore has replaced it
        return found

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _check_current(self) -> None:
        if self.expired:
            raise LedgerError(
                "standfast cannot check tokens while its database is away. Try again, or tell whoever runs it."
            )

    def _mark_away(self, cause: str) -> None:
        self.away = True
        self._failed = now = time.monotonic()
        if self._throttle.allows():
            left = self._read + self._grace - now
            outlook = f"Known ones keep working for {left:.0f} s more" if left > 0 else "All are refused"
            log.error("ALERT degraded: the database cannot be asked about tokens. %s. %s", outlook, cause)
