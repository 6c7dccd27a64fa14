"""All that is known of one session, and the order in which a person is shown it."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from ledger.evidence.stored import CheckKind
from ledger.language.masking import mask
from ledger.prompt import GuardMode
from ledger.sessions.entry import NO_ITEM, Carried, Entry, Evidence, Kind, Labeller, Source, Status
from ledger.sessions.events import ModesSet
from ledger.sessions.session import Session
from ledger.store import listing, records
from ledger.store.audit import queries
from ledger.text import count
from proxy.operations import operation
from proxy.operations.access import Access
from proxy.terminal import timestamp

MOST_SUGGESTED = 8
_NOUNS: dict[Kind, str] = {"goal": "goal", "rule": "rule", "acceptance": "condition"}
_CHECKS = {"test": "the tests", "lint": "the linter", "types": "the type check", "build": "the build"}
_ORDER = ("rule", "acceptance", "goal", "said")


class SessionSummary(TypedDict):
    id: str
    user: str
    name: str
    title: str
    client: str
    project: str
    relation: str
    parent: str | None
    created: str
    updated: str
    windows: int
    requests: int
    in_force: int
    alert_count: int


class ChangeReport(TypedDict):
    time: str
    status: Status
    reason: str
    turn: int
    item_id: int | None
    by: str | None
    actor: str | None
    """The admin who made it, where that was not the session's own user."""


class GuardReport(TypedDict):
    mode: GuardMode
    """What a breach gets, by the modes of the session's latest turn."""
    checks: str
    why_off: str
    switched_off: bool
    may_switch: bool
    """It is not the team's."""
    flaws: list[str]
    """Why some of its patterns can never match."""


class ModesReport(TypedDict):
    guard: GuardMode
    team_guard: GuardMode
    gate: str


class EntryReport(TypedDict):
    id: str
    kind: Kind
    text: str
    status: Status
    evidence: Evidence
    in_force: bool
    source: Source
    origin: str
    context: str
    question: str
    score: float
    pasted: bool
    likely: bool
    """It may be a rule, is not listed as one, and the user has neither confirmed nor dismissed it."""
    labelled_by: Labeller
    time: str
    turn: int
    window: int
    item_id: int | None
    conflicts: list[str]
    guard: GuardReport | None
    """None for an entry that is only pinned."""
    history: list[ChangeReport]


class WindowReport(TypedDict):
    number: int
    cause: str
    time: str
    first_item: int


class PinReport(TypedDict):
    number: int
    kind: str
    window: int
    time: str
    tokens: int
    estimated: bool
    entries: list[str]
    retired: list[str]
    omitted: list[str]
    text: str


class ClaimReport(TypedDict):
    verdict: Literal["supported", "unsupported", "unchecked"]
    time: str
    request: int
    item_id: int
    unproven: list[str]
    unshown: list[CheckKind]
    """The checks that the reply says have passed, where the results contradict that or never show it."""


class AlertReport(TypedDict):
    kind: str
    message: str
    time: str
    request: int
    entries: list[str]
    stopped: bool
    """For a violation: the call never ran."""


class SessionReport(SessionSummary):
    pins_on: bool
    pins_switched_by: str | None
    """The admin who last switched them, where that was not the session's own user."""
    unanswered: str
    """What became of its latest turn, if no model answered that."""
    modes: ModesReport | None
    """Those of its latest turn."""
    entries: list[EntryReport]
    likely_rules: list[str]
    """The ids of the `likely` entries, the likeliest first."""
    earlier_wordings: dict[str, list[str]]
    """For each entry in force that revised others, their ids, oldest first."""
    window_list: list[WindowReport]
    pins: list[PinReport]
    claims: list[ClaimReport]
    alerts: list[AlertReport]


class Standing(TypedDict):
    session: SessionSummary
    modes: ModesReport | None
    kinds: dict[str, Kind]
    carried: dict[str, str]
    unanswered: str
    alerts: list[AlertReport]


class Totals(TypedDict):
    ledger: str
    sessions: int
    requests: int
    records: int | None
    """It counts everyone's records, so a member is not told."""


def summary(listed: listing.Listed) -> SessionSummary:
    return SessionSummary(
        id=listed.id,
        user=listed.user,
        name=listed.name,
        title=mask(listed.title),
        client=listed.client,
        project=listed.project,
        relation=listed.relation,
        parent=listed.parent or None,
        created=timestamp(listed.created / 1000),
        updated=timestamp(listed.updated / 1000),
        windows=listed.windows,
        requests=listed.requests,
        in_force=listed.entries,
        alert_count=listed.alerts,
    )


def likely_ids(session: Session) -> list[str]:
    # This loads the guards' tables, which `status` and `sessions` do without.
    from ledger.contract.edits import likely_rules

    return [entry.id for entry in likely_rules(session)]


def entry_reports(session: Session, entries: Iterable[Entry]) -> list[EntryReport]:
    likely = set(likely_ids(session))
    return [_entry_report(session, entry, likely=entry.id in likely) for entry in entries]


def modes_report(modes: ModesSet) -> ModesReport:
    return ModesReport(guard=modes.guard.own, team_guard=modes.guard.team, gate=modes.gate)


def guard_report(session: Session, entry: Entry) -> GuardReport | None:
    if not entry.guard:
        return None
    # These load the guards' tables.
    from ledger.guards.describing import describe, flaws
    from ledger.turns.guarding import has_guard, mode_of, why_idle

    if not has_guard(session.contract, entry):
        return None
    mode = mode_of(session, entry, (session.modes or ModesSet()).guard)
    why_off = why_idle(session, entry) or ("`guard` is set to off" if mode == "off" else "")
    return GuardReport(
        mode="off" if why_off else mode,
        checks=mask(describe(entry.guard)),
        why_off=why_off,
        switched_off=entry.guard_off,
        may_switch=not session.is_imposed(entry),
        flaws=[mask(flaw) for flaw in flaws(entry.guard)],
    )


def _entry_report(session: Session, entry: Entry, *, likely: bool) -> EntryReport:
    history = [
        ChangeReport(
            time=timestamp(c.at),
            status=c.status,
            reason=c.reason,
            turn=c.turn,
            item_id=_item(c.item),
            by=c.by or None,
            actor=c.actor or None,
        )
        for c in entry.history
    ]
    return EntryReport(
        id=entry.id,
        kind=entry.kind,
        text=mask(entry.text),
        status=entry.status,
        evidence=entry.evidence,
        in_force=entry.in_force,
        source=entry.source,
        origin=str(entry.origin or ""),
        context=mask(entry.context),
        question=mask(entry.question),
        score=entry.score,
        pasted=entry.pasted,
        likely=likely,
        labelled_by=entry.labelled_by,
        time=timestamp(entry.at),
        turn=entry.turn,
        window=entry.window,
        item_id=_item(entry.item),
        conflicts=list(entry.conflicts),
        guard=guard_report(session, entry),
        history=history,
    )


def _item(number: int) -> int | None:
    return None if number == NO_ITEM else number


def _alerts(session: Session) -> list[AlertReport]:
    return [
        AlertReport(
            kind=a.kind,
            message=mask(a.message),
            time=timestamp(a.at),
            request=a.request,
            entries=list(a.entries),
            stopped=a.stopped,
        )
        for a in session.alerts
    ]


@operation("GET", "/sessions/{session}")
def show_session(access: Access, session: str) -> SessionReport:
    """One session, by id, id prefix, name or `latest`: its contract, windows, pins, claims and alerts."""
    from ledger.contract.quoting import wordings

    listed = access.find(session)
    found = access.read(listed.id)
    return SessionReport(
        **summary(listed),
        pins_on=found.pins.on,
        pins_switched_by=found.pins.switched_by or None,
        unanswered=last_answered(access, found)[1],
        modes=modes_report(found.modes) if found.modes else None,
        entries=entry_reports(found, found.contract.entries.values()),
        likely_rules=likely_ids(found),
        earlier_wordings={
            name: [old.id for old in wording.earlier]
            for name, wording in wordings(found).items()
            if wording.earlier
        },
        window_list=[
            WindowReport(number=w.number, cause=w.cause, time=timestamp(w.at), first_item=w.item)
            for w in found.windows.opened
        ],
        pins=[
            PinReport(
                number=p.number,
                kind=p.kind,
                window=p.window,
                time=timestamp(p.at),
                tokens=p.tokens,
                estimated=p.estimated,
                entries=list(p.entries),
                retired=list(p.retired),
                omitted=list(p.omitted),
                text=p.text,
            )
            for p in found.pins.by_number.values()
        ],
        claims=[
            ClaimReport(
                verdict=c.verdict,
                time=timestamp(c.at),
                request=c.request,
                item_id=c.item,
                unproven=list(c.unproven),
                unshown=list(c.unshown),
            )
            for c in found.work.claims
        ],
        alerts=_alerts(found),
    )


@operation("GET", "/sessions/{session}/carried", stable=False)
def carried_last(access: Access, session: str) -> dict[str, str]:
    """How the session's last answered turn carried each entry in force: `native`, `pinned` or `absent`."""
    return dict(last_answered(access, access.read(session))[0])


def last_answered(access: Access, session: Session) -> tuple[dict[str, Carried], str]:
    """What the last answered turn carried, and a sentence about the latest turn if that is another."""
    turns = queries.latest_turns(access.database, session.id)
    carried = turns[-1].carried(session) if turns and turns[-1].outcome.answered else {}
    if not turns or turns[0].outcome.answered:
        return carried, ""
    return carried, f"The latest turn (id {turns[0].id}) {turns[0].outcome.words}."


@operation("GET", "/sessions/{session}/standing", stable=False)
def session_standing(access: Access, session: str) -> Standing:
    """A session in brief: the kind of each entry in force, how the last answered turn carried it, and the alerts."""
    listed = access.find(session)
    found = access.read(listed.id)
    carried, unanswered = last_answered(access, found)
    return Standing(
        session=summary(listed),
        modes=modes_report(found.modes) if found.modes else None,
        kinds={entry.id: entry.kind for entry in found.contract.in_force()},
        carried=dict(carried),
        unanswered=unanswered,
        alerts=_alerts(found),
    )


@operation("GET", "/totals", shows_sessions=False, stable=False)
def totals(access: Access) -> Totals:
    """Where the ledger is, and how much it holds."""
    sessions, requests = listing.totals(access.database, access.user)
    return Totals(
        ledger=access.database.where if access.role == "admin" else "the team's",
        sessions=sessions,
        requests=requests,
        records=records.head(access.database)[0] if access.user is None else None,
    )


class Contract(NamedTuple):
    """The entries as a person is shown them. Each is in one list, but the goal may be suggested too."""

    suggested: list[EntryReport]
    listed: list[EntryReport]
    """Rules, conditions, the goal, and what was noted on purpose."""
    quoted: list[EntryReport]
    retired: list[EntryReport]
    earlier: dict[str, list[EntryReport]]
    """What each entry revised, oldest first, since "make that 300" says nothing alone."""


def arranged(report: SessionReport) -> Contract:
    entries = {entry["id"]: entry for entry in report["entries"]}
    suggested = report["likely_rules"][:MOST_SUGGESTED]
    active = [entry for entry in entries.values() if entry["status"] == "active"]
    return Contract(
        [entries[name] for name in suggested],
        sorted((e for e in active if not only_quoted(e)), key=lambda entry: _ORDER.index(entry["kind"])),
        [entry for entry in active if only_quoted(entry) and entry["id"] not in suggested],
        [entry for entry in entries.values() if entry["status"] != "active"],
        {name: [entries[old] for old in olds] for name, olds in report["earlier_wordings"].items()},
    )


def enforcement(entry: EntryReport) -> str:
    """What holds the agent to an entry. It is empty where nobody would expect a guard."""
    if not (guard := entry.get("guard")):
        # An older server does not say.
        return "Only pinned." if "guard" in entry and entry["kind"] == "rule" and entry["in_force"] else ""
    if guard["mode"] == "off":
        return f"Only pinned: {guard['why_off']}."
    return f"{'Blocks' if guard['mode'] == 'block' else 'Alerts'}: {guard['checks']}"


def only_quoted(entry: EntryReport) -> bool:
    one_off = entry["status"] == "active" and not entry["in_force"]
    return one_off or (entry["kind"], entry["source"]) == ("said", "typed")


def tally(kinds: Iterable[Kind]) -> str:
    """Such as "1 goal, 3 rules, 280 other statements"."""
    numbers = Counter(kinds)
    parts = [count(numbers[kind], noun) for kind, noun in _NOUNS.items() if numbers[kind]]
    if numbers["said"]:
        parts.append(count(numbers["said"], "other statement" if parts else "statement"))
    return ", ".join(parts) or "nothing"


def lacking(claim: ClaimReport) -> str:
    """What a claim has no evidence for."""
    return ", ".join([*claim["unproven"], *(f"{_CHECKS.get(c, c)} passing" for c in claim["unshown"])])
