"""The blocking guard: which calls it stops, what it says of them, and when the model gets another try."""

import re
from typing import NamedTuple

from msgspec import Struct

from ledger.contract.teaching import catch_up
from ledger.prompt import GuardModes, Item, Reply
from ledger.sessions.session import Session
from ledger.text import a_call, shortened
from ledger.turns.guarding import Breach, blocking_view, breaches, is_guarded
from ledger.turns.tools import ADVICE
from rewriters.request import Request
from rewriters.retries.objections import Objection, can_continue, times_sent_back
from rewriters.tools import read_call
from rewriters.tools.decoding import decode
from rewriters.wrapper import NOTE, quote

MORE_TRIES = 2
_LONGEST_RULE = 400
_LONGEST_TOOL = 64
_CLOSERS = ('"}', "}", '"]}', "]}")
_CUT = re.compile(r"[,\\]")
_MOST_CUTS = 16


class Verdict(NamedTuple):
    entries: tuple[str, ...]
    note: str
    """The line that the user reads in the call's place."""
    report: str
    """For the alert and the pin."""
    result: str
    """What answers the call, where the upstream insists on an answer. It holds nothing of the call."""


class CallCheck(Struct, frozen=True):
    """Judges the calls in the reply to one request. It needs no ledger, so a call waits for nothing else."""

    session: Session
    """As it stood when the request came, with only the guards that block."""
    stopped_before: int
    fails_closed: bool
    """A reply that cannot be checked is refused."""

    def verdict(self, call: Item, number: int) -> Verdict | None:
        """`number` makes each note's text its own, so that a later request shows which call it stands for."""
        if not (found := breaches(self.session, read_call(call.tool, _closed(call.text)))):
            return None
        tool, what = quote(call.tool[:_LONGEST_TOOL]), quote(found[0].what)
        rules = " and ".join(
            f'{entry.id}: "{shortened(quote(entry.whole), _LONGEST_RULE)}"' for entry, *_ in found
        )
        return Verdict(
            tuple(breach.entry.id for breach in found),
            f"{NOTE} call {number}, which {what}. It breaks {rules} {_remedy(self.session, found)}",
            f"{a_call(tool)} that {what} was stopped, and did not run. It breaks {rules}",
            f"standfast stopped this call, and it did not run. It breaks {rules}",
        )


def check_for(session: Session, modes: GuardModes, *, fails_closed: bool) -> CallCheck | None:
    """It is None if no guard blocks in this turn, so that nothing of the reply is held."""
    if session.contract.unread and (
        is_guarded(session) if modes.own == "block" else blocking_view(session, modes)
    ):
        catch_up(session)  # this very request may bring a rule, or a permission
    return _check_of(blocking_view(session, modes), fails_closed=fails_closed)


def check_from_memory(session: Session, modes: GuardModes, *, missed_words: bool) -> CallCheck | None:
    """While the ledger is away. Words that it has missed may be a permission, so then only a team's bans hold."""
    only_firm = missed_words or bool(session.contract.unread)
    return _check_of(blocking_view(session, modes, only_firm=only_firm), fails_closed=False)


def _check_of(view: Session | None, *, fails_closed: bool) -> CallCheck | None:
    return CallCheck(view, max(view.work.stopped, default=0), fails_closed) if view else None


class Block:
    """Objects to a reply whose calls were all stopped. If one is left, the client's next request tells the model."""

    def watches(self, session: Session, request: Request) -> bool:
        return can_continue(request) and times_sent_back(session, "guard") < MORE_TRIES

    def objection(
        self, session: Session, request: Request, reply: Reply, first_item: int
    ) -> Objection | None:
        if not (reply.stops and reply.ends_turn and self.watches(session, request)):
            return None
        return Objection("guard", (*(stop.report for stop in reply.stops), ADVICE))


def _closed(arguments: str) -> str:
    """Some clients run a call whose arguments were cut short, so it is judged by as much as came."""
    if not arguments.lstrip().startswith("{") or decode(arguments) is not None:
        return arguments
    # Half a name, a word or an escape cannot be closed, so it is left out.
    cuts = [*(found.start() for found in _CUT.finditer(arguments)), len(arguments)][-_MOST_CUTS:]
    closed = (arguments[:cut] + end for cut in reversed(cuts) for end in _CLOSERS)
    return next((text for text in closed if decode(text) is not None), arguments)


def _remedy(session: Session, found: list[Breach]) -> str:
    # It quotes no permission, so that nothing is allowed by a note that finds its way into a user's message.
    if any(session.is_imposed(breach.entry) and not breach.ask for breach in found):
        return "That is your team's rule, and only an admin can change it."
    allow = "To allow it, ask for exactly that in your next message"
    if any(session.is_imposed(breach.entry) for breach in found):
        return f"{allow}."
    return f"{allow}, or type `standfast: guard off {' '.join(breach.entry.id for breach in found)}`."
