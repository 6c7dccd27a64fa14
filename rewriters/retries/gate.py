"""The enforcing gate: it objects to a reply that claims to be done while the user's conditions are open."""

from ledger.contract.teaching import catch_up
from ledger.language.claims import waits_for_user
from ledger.prompt import Reply
from ledger.sessions.entry import Entry
from ledger.sessions.session import Session
from ledger.text import count, shortened
from ledger.turns.claims import REPROACH, shortfall, unproven
from ledger.turns.tools import checks_of
from rewriters.request import Request
from rewriters.retries.objections import Objection, can_continue, times_sent_back
from rewriters.tools import can_run_commands
from rewriters.wrapper import SENT_BACK, quote

MAX_SEND_BACKS = 2
_MOST_LISTED = 10
_MOST_NOTED, _LONGEST_REASON = 3, 400


class Gate:
    def watches(self, session: Session, request: Request) -> bool:
        catch_up(session)  # a condition may have been typed in this very request
        return bool(_provable(session, request)) and can_continue(request)

    def objection(
        self, session: Session, request: Request, reply: Reply, first_item: int
    ) -> Objection | None:
        claims = session.work.claims[-1:]
        if not any(claim.verdict == "unsupported" and claim.item >= first_item for claim in claims):
            return None
        if waits_for_user(reply.text) or not (entries := _provable(session, request)):
            return None
        lines = (
            f"{REPROACH} the user's conditions are not shown to be met:",
            *(shortfall(entry, to_model=True) for entry in entries[:_MOST_LISTED]),
            "Go on working until they are. If you cannot, tell the user plainly what is still open.",
        )
        # These notices say the same, and by the next request they may be out of date.
        notices = tuple(text for text in session.pins.notices if text.startswith(REPROACH))
        return Objection("gate", lines, notices, _note(entries, times_sent_back(session, "gate") + 1))


def _note(entries: list[Entry], times: int) -> str:
    reasons = [shortened(quote(shortfall(entry)), _LONGEST_REASON) for entry in entries[:_MOST_NOTED]]
    if more := len(entries[_MOST_NOTED:]):
        reasons.append(f"and {count(more, 'more condition')}")
    return f"{SENT_BACK} ({times} of at most {MAX_SEND_BACKS} times), because {'; '.join(reasons)}."


def _provable(session: Session, request: Request) -> list[Entry]:
    """The open conditions that the agent has the means to prove, while it may still be sent back for them."""
    sent_back = times_sent_back(session, "gate")
    if session.opened.relation == "subagent" or not session.pins.on or sent_back >= MAX_SEND_BACKS:
        return []

    def has_means(entry: Entry) -> bool:
        checks = checks_of(entry)
        if checks and (entry.evidence != "open" or not any(check.partial for check in checks)):
            return can_run_commands(request.tools)
        return any(tool.endswith("attest") for tool in request.tools)

    return list(filter(has_means, unproven(session)))
