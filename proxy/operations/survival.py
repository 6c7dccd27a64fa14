"""Whether the model could see the user's rules: at one moment, and over a period."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Unpack, get_args

from typing_extensions import TypedDict

from ledger.errors import NotAllowed, NotFound
from ledger.language.masking import mask
from ledger.recovery.verdicts import Verdict, fitting, verdict_at
from ledger.sessions.entry import Entry, Kind
from ledger.sessions.session import Session
from ledger.store.audit import queries
from ledger.store.content.requests import Logged
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.audit import Scope, selection
from proxy.operations.requests import RequestReport, request_report
from proxy.operations.sessions import EntryReport, entry_reports
from proxy.terminal import timestamp
from proxy.times import read_time, spelled, zone_named

MOST_SESSIONS = 200
_LONGEST_RULE = 2000
_WORST = 5


class Finding(TypedDict):
    session: str
    user: str
    title: str
    entry: EntryReport
    verdict: Verdict
    known: bool
    """The model could see it."""
    answer: str
    request: RequestReport | None
    """The session's last turn up to that time, on which the verdict rests."""
    next_request: RequestReport | None
    pin: int | None
    """The pin that carried it."""


class Findings(TypedDict):
    time: str
    asked: str
    """The time as it was understood, with its zone."""
    rule: str
    exact: bool
    """False if no entry holds all the words, and these are the nearest."""
    searched: int
    more: bool
    """More sessions were at work than were searched."""
    findings: list[Finding]


@operation("GET", "/audit/at")
def audit_at(
    access: Access, time: str, rule: str = "", session: str = "", zone: str = "", user: str = ""
) -> Findings:
    """Whether the model could see a rule at a time, by the last turn up to then of each session at work.

    `rule` is some of an entry's words, or its id; without it, every entry in force is reported. `time` is ISO,
    "wednesday 3pm" or "2h ago", in `zone` (Europe/Berlin, +01:00) or else the server's.
    """
    moment = read_time(time, zone_named(zone))
    if (moment - datetime.now(UTC)).total_seconds() > 60:
        raise NotAllowed(f"{spelled(moment)} has not come yet.")
    if len(rule) > _LONGEST_RULE:
        raise NotAllowed(f"Give at most {_LONGEST_RULE} characters of the rule. A few words are enough.")
    until = round(moment.timestamp() * 1000)
    reach = selection(access, Scope(session=session, user=user, zone=zone))
    current, earlier = (
        ([reach.session], [])
        if session
        else queries.sessions_at(access.database, until, reach.user, MOST_SESSIONS + 1)
    )
    searched = current[:MOST_SESSIONS]
    fits = dict(_fits(access, searched, rule))
    if not fits:
        searched, fits = searched + earlier, dict(_fits(access, earlier, rule))
    best = max(fits.values(), default=1)
    findings: list[Finding] = []
    for session_id in dict.fromkeys(name for (name, _), fit in fits.items() if fit == best):
        found = access.read(session_id)
        wanted = [e for e in found.contract.entries.values() if fits.get((session_id, e.id)) == best]
        findings += _findings(access, found, wanted, until)
    if not rule.strip():
        findings = [finding for finding in findings if finding["verdict"] in ("native", "pinned", "absent")]
    findings.sort(key=lambda finding: finding["request"]["id"] if finding["request"] else 0, reverse=True)
    return Findings(
        time=timestamp(moment.timestamp()),
        asked=spelled(moment),
        rule=rule,
        exact=best >= 1,
        searched=len(searched),
        more=len(current) > MOST_SESSIONS,
        findings=findings,
    )


def _fits(access: Access, sessions: Iterable[str], rule: str) -> Iterator[tuple[tuple[str, str], float]]:
    for session_id in sessions:
        for entry, fit in fitting(queries.entries_of(access.database, session_id), rule):
            yield (session_id, entry.id), fit


def _findings(access: Access, session: Session, entries: list[Entry], until: int) -> Iterator[Finding]:
    last, following = (
        request_report(session, logged) if logged else None
        for logged in (
            queries.nearest_turn(access.database, session.id, until, after=after) for after in (False, True)
        )
    )
    shown = [session.pins.by_number[number] for number in (last["pins"] if last else ())]
    for entry, report in zip(entries, entry_reports(session, entries), strict=True):
        pin = next((pin.number for pin in reversed(shown) if entry.id in pin.entries), None)
        verdict, answer = verdict_at(entry, until, last["carried"] if last else None, pin)
        yield Finding(
            session=session.id,
            user=session.user,
            title=mask(session.contract.title)[:200],
            entry=report,
            verdict=verdict,
            known=verdict in ("native", "pinned"),
            answer=answer,
            request=last,
            next_request=following,
            pin=pin if verdict == "pinned" else None,
        )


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
    for session_id in queries.sessions_in(access.database, wanted):
        with suppress(NotFound):  # It was forgotten a moment ago.
            found = access.read(session_id)
            tally.add_events(found, wanted)
            for logged in queries.select(access.database, replace(wanted, session=session_id)):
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

    def add_events(self, session: Session, wanted: queries.Selection) -> None:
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
        if queries.has_failed(logged):
            self.counts["failed"] += 1
            return  # No model read it.
        if logged.reply and (usage := logged.reply.usage).input:
            self.tokens.update(
                input=usage.input, cached=usage.cached, output=usage.output, pins=request.pin_tokens
            )
        opened = session.windows.opened[request.window].at if request.window else 0
        for name, how in session.contract.carried_by_id(request.carried, logged.number).items():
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
