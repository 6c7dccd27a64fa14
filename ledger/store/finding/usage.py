"""Adds up the tokens and the cost of requests, straight from the chain.

Each sending to the upstream has one record, be it a turn, a further attempt, a compaction or a side job. So each
counts once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from ledger.prices import PriceList
from ledger.recovery.outcomes import outcome_of
from ledger.sessions.events import Alerted
from ledger.store.audit.queries import Selection
from ledger.store.content import requests
from ledger.store.database import Database, owned_by
from ledger.store.finding.messages import events
from ledger.store.finding.query import in_project
from ledger.store.records import ReplyRecord, RequestRecord

_PAGE = 2000
_QUARTER_HOUR = 900_000
"""Days and prices change only on the quarter hour, in every zone."""
# A background response is recorded again when its output is fetched.
_REPLY = (
    "SELECT body FROM records AS reply WHERE reply.session = records.session AND reply.kind = 'reply' "
    "AND reply.ref = records.ref ORDER BY reply.seq DESC LIMIT 1"
)


class _Session(NamedTuple):
    id: str
    user: str
    caller: str
    """For a sub-agent, the session that started it."""
    root: str
    folder: str
    alerts: int


@dataclass(slots=True)
class Tally:
    requests: int = 0
    failed: int = 0
    without_usage: int = 0
    unfinished: int = 0
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    alerts: int = 0
    cost: float = 0
    priced: int = 0
    unpriced: int = 0
    assumed: int = 0
    subscription: int = 0
    writes_unknown: int = 0


@dataclass(slots=True)
class Tallies:
    rows: defaultdict[tuple[str, ...], Tally] = field(default_factory=lambda: defaultdict(Tally))
    unpriced: set[tuple[str, str]] = field(default_factory=set)
    """The models with no known price, each with its host."""
    assumed: set[str] = field(default_factory=set)
    """The hosts for which the maker's price was taken."""


def add_up(
    database: Database, wanted: Selection, project: str, by: Sequence[str], zone: tzinfo | None
) -> Tallies:
    """A sub-agent's requests count towards the session that started it."""
    sessions = _sessions(database, wanted)
    starters = {name: _callers(sessions, name)[-1] for name in sessions}
    chosen = {
        name
        for name, session in sessions.items()
        if (not project or in_project(project, session.root, session.folder))
        and (not wanted.session or wanted.session in _callers(sessions, name))
    }
    selections = [replace(wanted, session=name) for name in chosen] if wanted.session else [wanted]
    found, prices, model, client = Tallies(), PriceList(), wanted.model.lower(), wanted.client.lower()

    @lru_cache(1)
    def moment(quarter: int) -> tuple[datetime, dict[str, str]]:
        at = datetime.fromtimestamp(quarter * _QUARTER_HOUR / 1000, UTC)
        return at, periods_of(at.astimezone(zone).date())

    alerts = lru_cache(None)(lambda name: _alerts(database, name))
    for name, number, time, request, reply in (row for one in selections for row in _sent(database, one)):
        if name not in chosen or model not in request.model.lower() or client not in request.client:
            continue
        session, (at, periods) = sessions[name], moment(time // _QUARTER_HOUR)
        keys = {
            **periods,
            "session": starters[name],
            "person": session.user,
            "project": session.root or session.folder,
            "model": request.model,
            "client": request.client,
        }
        tally = found.rows[tuple([keys[dimension] for dimension in by])]
        tally.alerts += alerts(name)[number] if session.alerts else 0
        _add(tally, request, reply, at, prices, found)
    return found


def periods_of(day: date) -> dict[str, str]:
    """A week is named by its Monday."""
    return {"day": str(day), "week": str(day - timedelta(day.weekday())), "month": f"{day:%Y-%m}"}


def _add(
    tally: Tally,
    request: RequestRecord,
    reply: ReplyRecord | None,
    at: datetime,
    prices: PriceList,
    found: Tallies,
) -> None:
    outcome = outcome_of(reply)
    tally.requests += 1
    tally.failed += outcome.name == "failed"
    if not reply or not ((usage := reply.usage).input or usage.output or usage.extra):
        tally.without_usage += outcome.answered
        tally.unfinished += outcome.name in ("pending", "unconfirmed")
        return
    tariff = prices.tariff(request.upstream, request.path, request.model, usage.tier, at)
    for part in (usage, *usage.extra):
        tally.input += part.input
        tally.cache_read += part.cached
        tally.cache_write += part.written or 0
        tally.output += part.output
        tally.cost += tariff.cost(part) if tariff else 0
    tally.writes_unknown += request.dialect == "messages" and usage.written is None
    if not tariff:
        tally.unpriced += 1
        found.unpriced.add((request.model, request.upstream))
        return
    tally.priced += 1
    tally.subscription += tariff.basis == "subscription"
    if tariff.basis == "assumed":
        tally.assumed += 1
        found.assumed.add(request.upstream)


def _sessions(database: Database, wanted: Selection) -> dict[str, _Session]:
    owned, owner = ("", ()) if wanted.user is None else (f"WHERE {owned_by(wanted.user)}", (wanted.user,))
    caller = "CASE WHEN relation = 'subagent' THEN parent ELSE '' END"
    rows = database.rows(f"SELECT id, owner, {caller}, root, project, alerts FROM sessions {owned}", owner)
    return {row[0]: _Session(*row) for row in rows}


def _callers(sessions: dict[str, _Session], name: str) -> list[str]:
    """The session, the one that started it, and so on."""
    line = [name]
    while (caller := sessions[line[-1]].caller) in sessions and caller not in line:
        line.append(caller)
    return line


def _alerts(database: Database, session: str) -> Counter[int]:
    """How many each request raised, by its number."""
    raised = events(database, session, [Alerted])
    return Counter(max(event.request, 1) for event in raised if isinstance(event, Alerted))


def _sent(
    database: Database, wanted: Selection
) -> Iterator[tuple[str, int, int, RequestRecord, ReplyRecord | None]]:
    where, values = wanted.where()
    first = "ref" if wanted.session else "time"
    sql = (
        f"SELECT {first}, seq, session, ref, time, body, ({_REPLY}) FROM records WHERE {where} "
        f"AND ({first}, seq) > (?, ?) ORDER BY {first}, seq LIMIT {_PAGE}"
    )
    place = (-1, 0)
    while rows := database.rows(sql, (*values, *place)):
        for _, seq, session, number, time, request, reply in rows:
            yield session, number, time, *requests.decoded(seq, request, reply)
        place = rows[-1][:2]
