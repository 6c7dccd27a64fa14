"""Makes a failure loud: a log line, a degraded health check, and an alert once the ledger can take one."""

from cachetools import LRUCache

from ledger.sessions.session import Session
from ledger.store.store import Transaction
from ledger.turns.request_view import RequestView
from proxy.log import Throttle, describe, log
from rewriters.request import Request

_QUIET_SECONDS = 10
_MOST_OWED = 1000


class Health:
    def __init__(self) -> None:
        self.problem = ""
        self.failures = 0
        self._throttle = Throttle(_QUIET_SECONDS)
        self._owed = LRUCache[str, None](_MOST_OWED)
        """The sessions that are owed an alert."""

    def failed(self, error: Exception, session: str) -> None:
        self.problem, self.failures = describe(error), self.failures + 1
        if self._throttle.allows(self.problem):
            log.error("ALERT degraded: a request went unrecorded. %s", self.problem)
        if session:
            self._owed[session] = None

    def succeeded(self) -> None:
        if self.problem:
            log.info("The ledger is recording again.")
            self.problem = ""
            self._throttle.reset()

    def tell_session(
        self, transaction: Transaction, session: Session, request: Request, request_view: RequestView
    ) -> None:
        # While the ledger was away, there was no telling whose request went by.
        if self.problem or session.id in self._owed:
            self._owed.pop(session.id, None)
            # The cause names paths and hosts, which are not for every member of a team.
            message = "A request may have gone unrecorded, and without new pins. The server's log says why."
            session.alert("degraded", message, transaction.now)
