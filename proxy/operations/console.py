"""What only the console needs: its sign-in link, its pulse, and how each request carried each entry."""

import re
import secrets
import time
from itertools import zip_longest
from typing import get_args

from typing_extensions import TypedDict

from ledger.errors import NotAllowed
from ledger.sessions.contract import Contract
from ledger.sessions.entry import WAYS, Carried
from ledger.store import listing
from ledger.store.audit.queries import has_failed
from ledger.store.content import requests
from ledger.store.loading import load_entries
from ledger.store.team import sign_ins, users
from ledger.store.team.users import Role
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.listing import list_sessions
from proxy.operations.sessions import SessionSummary
from proxy.team.identity import hash_of
from proxy.terminal import timestamp

LINK_SECONDS = 300
MOST_COLUMNS = 5000
_RECENT = 32
_BYTES_PER_TOKEN = 4
_RUN = re.compile("n+|p+|a+")


class ConsoleLink(TypedDict):
    link: str
    """The path, which goes after the server's URL."""
    expires: str


# Auditors sign in too, and a link changes nothing that they audit.
@operation("POST", "/console-links", roles=get_args(Role), shows_sessions=False, stable=False)
def console_link(access: Access) -> ConsoleLink:
    """A link that signs the caller in to the console. It works once, within five minutes."""
    stamps = (
        hash_of(user.token_hash) for user in users.everyone(access.database) if user.name == access.name
    )
    secret, now = secrets.token_urlsafe(24), time.time()
    holder = sign_ins.Holder(access.name, next(stamps, ""))
    sign_ins.grant(access.database, "link", hash_of(secret), holder, now, LINK_SECONDS)
    return ConsoleLink(link=f"/_standfast/#link={secret}", expires=timestamp(now + LINK_SECONDS))


@operation("GET", "/pulse", shows_sessions=False, stable=False)
def pulse(access: Access, session: str = "") -> str:
    """A short text that changes when the session with this whole id does, or else any of the latest in reach."""
    return hash_of(repr(listing.versions(access.database, access.user, session.replace("\0", ""))))[:16]


class Column(TypedDict):
    id: int
    number: int
    time: str
    window: int
    kind: str
    failed: bool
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
    runs: dict[str, list[tuple[int, int, Carried]]]


class SessionHealth(SessionSummary):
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
    rows = zip_longest(*(carried[turn.id] for turn in turns), fillvalue="-")
    runs = {
        entry: [
            (turns[run.start()].number, turns[run.end() - 1].number, WAYS[run[0][0]])
            for run in _RUN.finditer("".join(letters))
        ]
        for entry, letters in zip(found.contract.entries, rows, strict=False)
    }
    return Picture(
        columns=[_column(found.contract, one, carried[one.id]) for one in logged],
        runs={entry: r for entry, r in runs.items() if r},
    )


@operation("GET", "/session-health", stable=False)
def session_health(access: Access, limit: int = 25, offset: int = 0) -> list[SessionHealth]:
    """Sessions, latest first, each with how its last 32 requests carried the contract."""

    def recent(listed: SessionSummary) -> list[Column]:
        logged = requests.up_to(access.database, listed["id"], listed["requests"], _RECENT)
        contract = load_entries(access.database, listed["id"])
        return [_column(contract, one, _letters(contract, one)) for one in logged]

    return [SessionHealth(**one, recent=recent(one)) for one in list_sessions(access, limit, offset)]
