"""Decides whether the enforcing gate may send the model back to work."""

from ledger.sessions.entry import Entry
from ledger.sessions.session import Session
from ledger.turns.claims import REPROACH, shortfall, unproven
from ledger.turns.tools import checks_of

MAX_SEND_BACKS = 2


def provable(session: Session, *, runs_commands: bool, attests: bool) -> list[Entry]:
    """The open conditions that the agent has the means to prove, while it may still be sent back for them."""
    sent_back = sum(
        pin.kind == "gate" and pin.since > session.contract.turn_item
        for pin in session.pins.by_number.values()
    )
    if session.opened.relation == "subagent" or not session.pins.on or sent_back >= MAX_SEND_BACKS:
        return []

    def has_means(entry: Entry) -> bool:
        checks = checks_of(entry)
        by_command = bool(checks) and (entry.evidence != "open" or not any(check.partial for check in checks))
        return runs_commands if by_command else attests

    return list(filter(has_means, unproven(session)))


def instruction(entries: list[Entry]) -> list[str]:
    return [
        f"{REPROACH} the user's conditions are not shown to be met:",
        *map(shortfall, entries),
        "Go on working until they are. If you cannot, tell the user plainly what is still open.",
    ]


def notices_covered(session: Session) -> tuple[str, ...]:
    """The instruction says what these would, and by the next request they may be out of date."""
    return tuple(notice for notice in session.pins.notices if notice.startswith(REPROACH))
