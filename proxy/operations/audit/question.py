"""The auditor's question: did the model have this rule in front of it at that time?"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Literal

from typing_extensions import TypedDict

from ledger.contract.entry import Entry
from ledger.errors import NotAllowed
from ledger.language.terms import terms
from ledger.secrets import mask
from ledger.sessions.session import Session
from ledger.store.audit import moments
from proxy.operations import operation, timestamp
from proxy.operations.access import Access
from proxy.operations.audit.filters import Scope, selection
from proxy.operations.sessions.reports import EntryReport, entry_report
from proxy.operations.sessions.requests import RequestReport, request_report
from proxy.times import read_time, spelled, zone_named

Verdict = Literal["native", "pinned", "absent", "retired", "not_yet", "passing", "no_request"]

MOST_SESSIONS = 200
_LONGEST_RULE = 2000
_NEAR = 0.6
"""The share of the asked words that an entry must hold to be offered when none holds them all."""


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
    """The session's last turn up to that time: the evidence."""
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
        else moments.sessions_at(access.database, until, reach.user, MOST_SESSIONS + 1)
    )
    searched = current[:MOST_SESSIONS]
    fits = dict(_fits(access, searched, rule))
    if not fits:
        searched, fits = searched + earlier, dict(_fits(access, earlier, rule))
    best = max(fits.values(), default=1)
    findings: list[Finding] = []
    for session_id in dict.fromkeys(name for (name, _), fit in fits.items() if fit == best):
        found = access.read(session_id)
        wanted = [entry for entry in found.entries.values() if fits.get((session_id, entry.id)) == best]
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
    phrase, words = _plain(rule), terms(rule.replace("-", " "))
    for session_id in sessions:
        for entry in moments.entries_of(access.database, session_id):
            text = f"{entry.context} {entry.question} {entry.text}"
            if phrase == entry.id.lower():
                yield (session_id, entry.id), 2
            elif phrase in _plain(text):
                yield (session_id, entry.id), 1
            elif words and (share := len(words & terms(text.replace("-", " "))) / len(words)) >= _NEAR:
                yield (session_id, entry.id), share


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())


def _findings(access: Access, session: Session, entries: list[Entry], until: int) -> Iterator[Finding]:
    last, following = (
        request_report(session, logged) if logged else None
        for logged in (
            moments.nearest_turn(access.database, session.id, until, after=after) for after in (False, True)
        )
    )
    for entry in entries:
        shown = [session.pins[number] for number in (last["pins"] if last else ())]
        pin = next((pin.number for pin in reversed(shown) if entry.id in pin.entries), None)
        verdict, answer = _verdict(entry, last, pin, until)
        yield Finding(
            session=session.id,
            user=session.user,
            title=mask(session.title)[:200],
            entry=entry_report(entry),
            verdict=verdict,
            known=verdict in ("native", "pinned"),
            answer=answer,
            request=last,
            next_request=following,
            pin=pin if verdict == "pinned" else None,
        )


def _verdict(entry: Entry, last: RequestReport | None, pin: int | None, until: int) -> tuple[Verdict, str]:
    if int(entry.at * 1000) > until:
        return "not_yet", "No: it had not been said yet."
    if last is None:
        return "no_request", "The session had sent the model no turn by then."
    changes = [change for change in entry.history if int(change.at * 1000) <= until]
    retired = changes[-1] if changes and changes[-1].status != "active" else None
    since = f" It was {retired.status} after that request." if retired else ""
    match last["carried"].get(entry.id):
        case "native":
            return "native", f"Yes: the user's own message was in front of the model.{since}"
        case "pinned":
            return "pinned", f"Yes: pin {pin} carried it.{since}"
        case "absent":
            return "absent", f"No: it was in force, but the model could not see it.{since}"
    if retired:
        return "retired", f"It was no longer in force: {retired.status} ({mask(retired.reason)})."
    if entry.passing:
        return "passing", "It was read as a question or a one-off, so it was not tracked."
    return "not_yet", "No: it came into force after the last turn, and no request had carried it yet."
