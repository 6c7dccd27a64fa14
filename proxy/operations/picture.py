"""How each request carried each entry, as the console draws it."""

import re
from itertools import zip_longest
from typing import Literal, Unpack

from typing_extensions import TypedDict

from ledger.errors import NotAllowed
from ledger.recovery.outcomes import OutcomeName
from ledger.sessions.contract import Contract
from ledger.sessions.entry import WAYS, Carried
from ledger.store.audit.queries import has_failed
from ledger.store.content import requests
from ledger.store.loading import load_entries
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.listing import FoundSession, SessionFilters, list_sessions
from proxy.terminal import timestamp

MOST_COLUMNS = 5000
_RECENT = 32
_BYTES_PER_TOKEN = 4
_RUN = re.compile("n+|p+|a+|u+")
Cell = Literal[Carried, "unanswered"]
_CELLS: dict[str, Cell] = {**WAYS, "u": "unanswered"}


class Column(TypedDict):
    id: int
    number: int
    time: str
    window: int
    kind: str
    failed: bool
    answered: bool
    """Otherwise the counts below tell only what was sent."""
    outcome: OutcomeName
    outcome_text: str
    tokens: int
    estimated: bool
    cached: int
    pin_tokens: int
    native: int
    pinned: int
    absent: int
    """It counts only the goal, the rules and the conditions."""
    left_out: int
    """The other statements that were absent, as many are once a pin is full."""


class Picture(TypedDict):
    columns: list[Column]
    runs: dict[str, list[tuple[int, int, Cell]]]


class SessionHealth(FoundSession):
    recent: list[Column]


def _letters(contract: Contract, logged: requests.Logged) -> str:
    """How a turn carried each entry, including the entries that its own words became after it had left."""
    is_turn = logged.request.kind == "turn"
    return contract.letters_of(logged.request.carried, logged.number) if is_turn else ""


def _column(contract: Contract, logged: requests.Logged, letters: str) -> Column:
    request, reply = logged.request, logged.reply
    reported = reply.usage.input if reply else 0
    entries = zip(letters, contract.entries.values(), strict=False)
    absent = [entry.kind for letter, entry in entries if letter == "a"]
    return Column(
        id=logged.id,
        number=logged.number,
        time=timestamp(logged.time),
        window=request.window,
        kind=request.kind,
        failed=has_failed(logged),
        answered=logged.outcome.answered,
        outcome=logged.outcome.name,
        outcome_text=logged.outcome.words,
        tokens=reported or request.size // _BYTES_PER_TOKEN,
        estimated=not reported,
        cached=reply.usage.cached if reply else 0,
        pin_tokens=request.pin_tokens,
        native=letters.count("n"),
        pinned=letters.count("p"),
        absent=len(absent) - absent.count("said"),
        left_out=absent.count("said"),
    )


@operation("GET", "/sessions/{session}/picture", stable=False)
def session_picture(access: Access, session: str, until: int | None = None) -> Picture:
    """The 5,000 requests up to number `until` or the latest, and for each entry the runs that carried it alike.

    A run is its first and last request number, and how. Only the turns within it carry anything.
    """
    found = access.read(session)
    if until is not None and until < 1:
        raise NotAllowed("`until` is a request's number in its session, from 1.")
    last = min(until or found.requests, found.requests)
    logged = requests.up_to(access.database, found.id, last, MOST_COLUMNS)
    turns = [one for one in logged if one.request.kind == "turn"]
    carried = {one.id: _letters(found.contract, one) for one in logged}
    drawn = (
        carried[one.id] if one.outcome.answered else re.sub("[npa]", "u", carried[one.id]) for one in turns
    )
    rows = zip_longest(*drawn, fillvalue="-")
    runs = {
        entry: [
            (turns[run.start()].number, turns[run.end() - 1].number, _CELLS[run[0][0]])
            for run in _RUN.finditer("".join(letters))
        ]
        for entry, letters in zip(found.contract.entries, rows, strict=False)
    }
    return Picture(
        columns=[_column(found.contract, one, carried[one.id]) for one in logged],
        runs={entry: r for entry, r in runs.items() if r},
    )


@operation("GET", "/session-health", stable=False)
def session_health(
    access: Access, limit: int = 25, offset: int = 0, **filters: Unpack[SessionFilters]
) -> list[SessionHealth]:
    """Sessions, latest first, each with how its last 32 requests carried the contract."""

    def recent(listed: FoundSession) -> list[Column]:
        logged = requests.up_to(access.database, listed["id"], listed["requests"], _RECENT)
        contract = load_entries(access.database, listed["id"])
        return [_column(contract, one, _letters(contract, one)) for one in logged]

    found = list_sessions(access, limit, offset, folded=True, retitled=True, **filters)
    return [SessionHealth(**one, recent=recent(one)) for one in found]
