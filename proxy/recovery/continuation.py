"""Lets a session continue an older one of the same user, on a typed line or a header."""

from ledger.errors import NotFound, StandfastError
from ledger.recovery import continuing
from ledger.sessions.events import Noticed
from ledger.sessions.session import Session
from ledger.store import listing
from ledger.store.store import Transaction
from ledger.turns.request import Sight
from proxy.pipeline.exchange import Call
from rewriters.request import Request

HEADER = "x-standfast-continue"
_MOST_WAITING = 1024
_LONGEST_NAME = 200


class Continuation:
    def __init__(self) -> None:
        self._headers: dict[int, str] = {}

    async def note_header(self, call: Call, request: Request | None) -> None:
        """An adviser is not shown the headers. Every request passes here first, so no id is ever stale."""
        self._headers.pop(id(request), None)
        if request and (wanted := call.headers.get(HEADER, "").strip()):
            self._headers[id(request)] = wanted[:_LONGEST_NAME]
            for oldest in list(self._headers)[:-_MOST_WAITING]:
                self._headers.pop(oldest, None)

    def advise(self, transaction: Transaction, session: Session, request: Request, sight: Sight) -> None:
        header = self._headers.pop(id(request), "")
        if session.opened.relation == "subagent":
            return
        # A client sends its headers with every request, and a fork has what its parent took up.
        if header and sum(session.turns_per_window) == 1 and not continuing.continued(session):
            _continue(transaction, session, header)
        for number, item in session.pending_items if sight.typed else ():
            if item.role == "user" and not item.doubtful and (asked := continuing.asked_in_turn(item.text)):
                continuing.spend_line(session, asked[0], number, transaction.now)
                _continue(transaction, session, asked[1])


def _continue(transaction: Transaction, session: Session, wanted: str) -> None:
    try:
        old = transaction.require(_resolve(transaction, session, wanted))
    except StandfastError as error:
        session.alert("control", f"`standfast: continue` failed. {error}", transaction.now)
        session.emit(Noticed(f"Tell the user that the earlier session could not be continued. {error}"))
    else:
        continuing.take_up(session, old, transaction.now)


def _resolve(transaction: Transaction, session: Session, wanted: str) -> str:
    if wanted.lower() != "latest":
        return listing.resolve(transaction.database, wanted, session.user).id
    for listed in listing.sessions(transaction.database, session.user):
        elsewhere = session.project and listed.project and listed.project != session.project
        if listed.id != session.id and listed.relation != "subagent" and not elsewhere:
            return listed.id
    raise NotFound("There is no earlier session in this project. `standfast sessions` lists them all.")
