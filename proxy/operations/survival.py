"""Whether the model could see the user's rules: at one moment, and over a period."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Unpack

from typing_extensions import TypedDict

from ledger.errors import NotAllowed
from ledger.language.masking import mask
from ledger.recovery.verdicts import Verdict, verdict_at
from ledger.sessions.session import Session
from ledger.store.audit import queries, survival
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.operations.audit import Scope, selection
from proxy.operations.requests import RequestReport, request_report
from proxy.operations.sessions import EntryReport, entry_reports
from proxy.terminal import timestamp
from proxy.times import read_time, spelled, zone_named

_LONGEST_RULE = 2000
_IN_FORCE = ("native", "pinned", "absent", "unanswered", "unconfirmed")


class Finding(TypedDict):
    session: str
    user: str
    title: str
    entry: EntryReport
    verdict: Verdict
    known: bool
    """A model answered `request`, and could see it there."""
    answer: str
    request: RequestReport | None
    """The session's last turn up to that time, which the verdict is about."""
    last_read: RequestReport | None
    """Where that turn had no answer: the answered one before it, if that held the entry."""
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
    lacking: list[str]
    """The sessions at work that had no rule with those words, latest first. Empty if no rule was named."""


@operation("GET", "/audit/at")
def audit_at(
    access: Access, time: str, rule: str = "", session: str = "", zone: str = "", user: str = ""
) -> Findings:
    """Whether the model could see a rule at a time, by the last turn of each session at work.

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
    meant = survival.entries_meant(access.database, reach, until, rule)
    findings = [
        finding
        for session_id, entries in meant.entries.items()
        for finding in _findings(access, access.read(session_id), entries, until)
    ]
    if not rule.strip():
        findings = [finding for finding in findings if finding["verdict"] in _IN_FORCE]
    findings.sort(key=lambda finding: finding["request"]["id"] if finding["request"] else 0, reverse=True)
    return Findings(
        time=timestamp(moment.timestamp()),
        asked=spelled(moment),
        rule=rule,
        exact=meant.exact,
        searched=meant.searched,
        more=meant.more,
        findings=findings,
        lacking=meant.lacking if rule.strip() else [],
    )


def _findings(access: Access, session: Session, ids: set[str], until: int) -> Iterator[Finding]:
    entries = [entry for entry in session.contract.entries.values() if entry.id in ids]
    latest = queries.latest_turns(access.database, session.id, until)
    turns = [survival.turn_of(session, logged) for logged in latest]
    reports = {logged.id: request_report(session, logged) for logged in latest}
    following = next(queries.turns(access.database, session.id, until, after=True), None)
    next_request = request_report(session, following) if following else None
    for entry, report in zip(entries, entry_reports(session, entries), strict=True):
        answer = verdict_at(entry, until, turns, session.pins.by_number)
        yield Finding(
            session=session.id,
            user=session.user,
            title=mask(session.contract.title)[:200],
            entry=report,
            verdict=answer.verdict,
            known=answer.verdict in ("native", "pinned"),
            answer=answer.words,
            request=reports[turns[0].id] if turns else None,
            last_read=reports[answer.last_read.id] if answer.last_read else None,
            next_request=next_request,
            pin=answer.pin,
        )


class Report(survival.Figures):
    since: str | None
    until: str | None
    objective: float | None
    met: bool


@operation("GET", "/audit/report")
def audit_report(access: Access, *, objective: float | None = None, **scope: Unpack[Scope]) -> Report:
    """Survival with and without pins, token overhead, cache hits and claims. `objective` is a rate from 0 to 1."""
    if objective is not None and not 0 <= objective <= 1:
        raise NotAllowed("The objective must be a rate from 0 to 1, such as 0.99.")
    wanted = selection(access, scope)
    figures = survival.figures(access.database, wanted, access.read)
    rate = figures["survival"]["with_pins"]
    return Report(
        since=timestamp(wanted.since / 1000) if scope.get("since") else None,
        until=timestamp(wanted.until / 1000) if scope.get("until") else None,
        **figures,
        objective=objective,
        met=objective is None or rate is None or rate >= objective,
    )
