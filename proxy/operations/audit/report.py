"""How well the contract was carried over a period, and at what cost."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Unpack, get_args

from typing_extensions import TypedDict

from ledger.carried import carried_by_id
from ledger.contract.entry import Kind
from ledger.errors import NotAllowed, NotFound
from ledger.sessions.session import Session
from ledger.store.audit import selecting
from ledger.store.content.requests import Logged
from proxy.operations import operation, timestamp
from proxy.operations.access import Access
from proxy.operations.audit.filters import Scope, selection

_WORST = 5


class Survival(TypedDict):
    """Each entry counts once for each turn in which it was at risk. A rate is null where none was."""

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


class Report(TypedDict):
    since: str | None
    until: str | None
    sessions: int
    requests: int
    turns: int
    failed: int
    new_windows: int
    survival: Survival
    by_kind: dict[str, Survival]
    most_absent: dict[str, int]
    """The sessions that lost most, each with its count."""
    tokens: Tokens
    extractor: Extraction
    claims: Claims
    alerts: dict[str, int]
    objective: float | None
    met: bool


@operation("GET", "/audit/report")
def audit_report(access: Access, *, objective: float | None = None, **scope: Unpack[Scope]) -> Report:
    """Survival with and without pins, token overhead, cache hits and claims. `objective` is a rate from 0 to 1."""
    if objective is not None and not 0 <= objective <= 1:
        raise NotAllowed("The objective must be a rate from 0 to 1, such as 0.99.")
    wanted, tally = selection(access, scope), _Tally()
    for session_id in selecting.sessions_in(access.database, wanted):
        with suppress(NotFound):  # forgotten a moment ago
            found = access.read(session_id)
            tally.add_events(found, wanted)
            for logged in selecting.select(access.database, replace(wanted, session=session_id)):
                if logged.number <= found.requests:
                    tally.add_request(found, logged)
    counts, tokens, survival = tally.counts, tally.tokens, _survival(sum(tally.ways.values(), Counter()))
    rate = survival["with_pins"]
    return Report(
        since=timestamp(wanted.since / 1000) if scope.get("since") else None,
        until=timestamp(wanted.until / 1000) if scope.get("until") else None,
        sessions=len(tally.sessions),
        requests=counts["requests"],
        turns=counts["turn"],
        failed=counts["failed"],
        new_windows=counts["windows"],
        survival=survival,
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
        objective=objective,
        met=objective is None or rate is None or rate >= objective,
    )


class _Tally:
    def __init__(self) -> None:
        self.counts, self.tokens, self.alerts, self.absent = (Counter[str]() for _ in range(4))
        self.ways = {kind: Counter[str]() for kind in get_args(Kind)}
        self.sessions: set[str] = set()
        self.extractor = Extraction(calls=0, failed=0, input=0, output=0)

    def add_events(self, session: Session, wanted: selecting.Selection) -> None:
        def within(at: float) -> bool:
            return wanted.since <= int(at * 1000) <= wanted.until

        self.counts["windows"] += sum(within(window.at) for window in session.windows[1:])
        self.counts.update(claim.verdict for claim in session.claims if within(claim.at))
        self.alerts.update(alert.kind for alert in session.alerts if within(alert.at))

    def add_request(self, session: Session, logged: Logged) -> None:
        request = logged.request
        if request.kind == "extractor":
            self.extractor["calls"] += 1
            self.extractor["failed"] += selecting.has_failed(logged)
            self.extractor["input"] += logged.reply.usage.input if logged.reply else 0
            self.extractor["output"] += logged.reply.usage.output if logged.reply else 0
            return
        self.counts.update(("requests", request.kind))
        if session.opened.relation != "side":
            self.sessions.add(session.id)
        if selecting.has_failed(logged):
            self.counts["failed"] += 1
            return  # no model read it
        if logged.reply and (usage := logged.reply.usage).input:
            self.tokens.update(
                input=usage.input, cached=usage.cached, output=usage.output, pins=request.pin_tokens
            )
        opened = session.windows[request.window].at if request.window else 0
        for name, how in carried_by_id(session, request.carried, logged.number).items():
            # What was typed in this very window has survived nothing, and would flatter both rates.
            if (entry := session.entries[name]).at < opened or how != "native":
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
