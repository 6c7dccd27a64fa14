"""Whether the user's rules reached the model: which entries a question means, and the figures of a period."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, get_args

from typing_extensions import TypedDict

from ledger.errors import NotFound
from ledger.recovery.outcomes import OutcomeName
from ledger.recovery.verdicts import Turn, fitting
from ledger.sessions.entry import Kind
from ledger.sessions.session import Session
from ledger.store.audit import queries
from ledger.store.audit.queries import Selection
from ledger.store.content.requests import Logged
from ledger.store.database import Database

_MOST_SESSIONS = 200
_WORST = 5


class Meant(NamedTuple):
    entries: dict[str, set[str]]
    """The ids of the entries that fit best, by session."""
    exact: bool
    searched: int
    more: bool
    lacking: list[str]
    """The sessions at work in which nothing fits that well, latest first."""


def entries_meant(database: Database, reach: Selection, until: int, rule: str) -> Meant:
    """They are looked for in the sessions at work at that time and, if those have none, in the last few before."""
    current, earlier = (
        ([reach.session], [])
        if reach.session
        else queries.sessions_at(database, until, reach.user, _MOST_SESSIONS + 1)
    )
    searched = current[:_MOST_SESSIONS]
    fits = dict(_fits(database, searched, rule))
    if not fits:
        searched, fits = searched + earlier, dict(_fits(database, earlier, rule))
    best = max(fits.values(), default=1)
    entries: dict[str, set[str]] = {}
    for (session_id, entry_id), fit in fits.items():
        if fit == best:
            entries.setdefault(session_id, set()).add(entry_id)
    holders = {session_id for (session_id, _), fit in fits.items() if fit >= min(best, 1)}
    lacking = [session_id for session_id in current[:_MOST_SESSIONS] if session_id not in holders]
    return Meant(entries, best >= 1, len(searched), len(current) > _MOST_SESSIONS, lacking)


def _fits(database: Database, sessions: Iterable[str], rule: str) -> Iterator[tuple[tuple[str, str], float]]:
    for session_id in sessions:
        for entry, fit in fitting(queries.entries_of(database, session_id), rule):
            yield (session_id, entry.id), fit


def turn_of(session: Session, logged: Logged) -> Turn:
    request, carried = logged.request, logged.carried(session)
    return Turn(logged.id, logged.number, request.window, carried, request.pins, logged.outcome, logged.time)


class Survival(TypedDict):
    """Each entry counts once for each answered turn in which it was at risk. A rate is null where none was."""

    at_risk: int
    native: int
    pinned: int
    absent: int
    with_pins: float | None
    without_pins: float | None


class Tokens(TypedDict):
    """Over the requests for which the upstream gave its usage."""

    input: int
    cached: int
    output: int
    pins: int
    overhead: float | None
    cache_hits: float | None


class Extraction(TypedDict):
    """What standfast itself asked of a model. None of it is in the report's other figures."""

    calls: int
    failed: int
    input: int
    output: int


class Claims(TypedDict):
    supported: int
    unsupported: int
    unchecked: int


class Figures(TypedDict):
    sessions: int
    requests: int
    turns: int
    failed: int
    outcomes: dict[str, int]
    """What became of the requests. Only those that were answered, whole or in part, count for survival."""
    new_windows: int
    survival: Survival
    by_kind: dict[str, Survival]
    most_absent: dict[str, int]
    """The sessions that lost most, each with its count."""
    tokens: Tokens
    extractor: Extraction
    claims: Claims
    alerts: dict[str, int]


def figures(database: Database, wanted: Selection, read: Callable[[str], Session]) -> Figures:
    tally = _Tally()
    for session_id in queries.sessions_in(database, wanted):
        with suppress(NotFound):  # It was forgotten a moment ago.
            session = read(session_id)
            tally.add_events(session, wanted)
            for logged in queries.select(database, replace(wanted, session=session_id)):
                if logged.number <= session.requests:
                    tally.add_request(session, logged)
    counts, tokens = tally.counts, tally.tokens
    return Figures(
        sessions=len(tally.sessions),
        requests=counts["requests"],
        turns=counts["turn"],
        failed=counts["failed"],
        outcomes={name: tally.outcomes[name] for name in get_args(OutcomeName)},
        new_windows=counts["windows"],
        survival=_survival(sum(tally.ways.values(), Counter())),
        by_kind={kind: _survival(ways) for kind, ways in tally.ways.items() if ways},
        most_absent=dict(tally.absent.most_common(_WORST)),
        tokens=Tokens(
            input=tokens["input"],
            cached=tokens["cached"],
            output=tokens["output"],
            pins=tokens["pins"],
            overhead=_share(tokens["pins"], tokens["input"]),
            cache_hits=_share(tokens["cached"], tokens["input"]),
        ),
        extractor=tally.extractor,
        claims=Claims(
            supported=counts["supported"], unsupported=counts["unsupported"], unchecked=counts["unchecked"]
        ),
        alerts=dict(tally.alerts.most_common()),
    )


class _Tally:
    def __init__(self) -> None:
        self.counts, self.tokens, self.alerts, self.absent, self.outcomes = (Counter[str]() for _ in range(5))
        self.ways = {kind: Counter[str]() for kind in get_args(Kind)}
        self.sessions: set[str] = set()
        self.extractor = Extraction(calls=0, failed=0, input=0, output=0)

    def add_events(self, session: Session, wanted: Selection) -> None:
        def within(at: float) -> bool:
            return wanted.since <= int(at * 1000) <= wanted.until

        self.counts["windows"] += sum(within(window.at) for window in session.windows.opened[1:])
        self.counts.update(claim.verdict for claim in session.work.claims if within(claim.at))
        self.alerts.update(alert.kind for alert in session.alerts if within(alert.at))

    def add_request(self, session: Session, logged: Logged) -> None:
        request = logged.request
        if request.kind == "extractor":
            self.extractor["calls"] += 1
            self.extractor["failed"] += queries.has_failed(logged)
            self.extractor["input"] += logged.reply.usage.input if logged.reply else 0
            self.extractor["output"] += logged.reply.usage.output if logged.reply else 0
            return
        self.counts.update(("requests", request.kind))
        if session.opened.relation != "side":
            self.sessions.add(session.id)
        self.counts["failed"] += queries.has_failed(logged)
        self.outcomes[logged.outcome.name] += 1
        if not logged.outcome.answered:
            return
        if logged.reply and (usage := logged.reply.usage).input:
            self.tokens.update(
                input=usage.input, cached=usage.cached, output=usage.output, pins=request.pin_tokens
            )
        opened = session.windows.opened[request.window].at if request.window else 0
        for name, how in logged.carried(session).items():
            # What was typed in this very window has survived nothing, and would flatter both rates.
            if (entry := session.contract.entries[name]).at < opened or how != "native":
                self.ways[entry.kind][how] += 1
            if how == "absent":
                self.absent[session.id] += 1


def _survival(ways: Counter[str]) -> Survival:
    return Survival(
        at_risk=ways.total(),
        native=ways["native"],
        pinned=ways["pinned"],
        absent=ways["absent"],
        with_pins=_share(ways["native"] + ways["pinned"], ways.total()),
        without_pins=_share(ways["native"], ways.total()),
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
