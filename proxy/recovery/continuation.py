"""Lets a session continue an older one of the same user, on a typed line or a header."""

import re

from ledger.contract import control
from ledger.errors import NotAllowed, NotFound, StandfastError
from ledger.recovery.continuing import take_up
from ledger.sessions.events import Noticed
from ledger.sessions.session import Session
from ledger.store import listing
from ledger.store.store import Transaction
from ledger.turns.request import Sight
from rewriters.request import Request

_UNGUESSABLE = re.compile(r"[0-9a-f]{12,}")


def continue_earlier(transaction: Transaction, session: Session, request: Request, sight: Sight) -> None:
    prompt = request.prompt
    if not (prompt.continues or sight.typed) or session.opened.relation == "subagent":
        return
    # A client sends its headers with every request, and a fork has what its parent took up.
    if prompt.continues and not session.taken_up and sum(session.turns_per_window) == 1:
        _continue(transaction, session, prompt.continues, may_browse=True)
    # The end users of an app are all one user here. Only a person's own agent is known to be no such app.
    own_agent = prompt.client != "generic" and not prompt.name
    for _, item in session.pending_items if sight.typed else ():
        for line in control.split(item.text)[0] if item.role == "user" and not item.doubtful else ():
            if line.verb == "continue":
                _continue(transaction, session, line.argument, may_browse=own_agent)


def _continue(transaction: Transaction, session: Session, wanted: str, *, may_browse: bool) -> None:
    try:
        old = transaction.require((_resolve if may_browse else _by_id)(transaction, session, wanted))
    except StandfastError as error:
        session.alert("control", f"`standfast: continue` failed. {error}", transaction.now)
        session.emit(Noticed(f"Tell the user that the earlier session could not be continued. {error}"))
    else:
        take_up(session, old, transaction.now)


def _resolve(transaction: Transaction, session: Session, wanted: str) -> str:
    if wanted.lower() != "latest":
        return listing.resolve(transaction.database, wanted, session.user).id
    for listed in listing.sessions(transaction.database, session.user):
        elsewhere = session.project and listed.project and listed.project != session.project
        if listed.id != session.id and listed.relation != "subagent" and not elsewhere:
            return listed.id
    raise NotFound("There is no earlier session in this project. `standfast sessions` lists them all.")


def _by_id(transaction: Transaction, session: Session, wanted: str) -> str:
    wanted = wanted.lower()
    if _UNGUESSABLE.fullmatch(wanted) and (found := _resolve(transaction, session, wanted)).startswith(
        wanted
    ):
        return found
    raise NotAllowed(
        "This client may serve several people, so the line needs the session's whole id. "
        "`standfast sessions` lists the ids."
    )
