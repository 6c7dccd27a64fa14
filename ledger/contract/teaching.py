"""What one typed turn does to the contract: new entries, revisions of old ones, and tasks that end."""

from ledger.contract import control
from ledger.contract.edits import enter
from ledger.contract.entry import SURE, Change, Entry, Kind
from ledger.contract.interpreting.naming import kind_of
from ledger.contract.interpreting.revising import RETIRES, apply_revision, as_meant, inherited, revisions_of
from ledger.language.reading import Ranked, read_turn
from ledger.language.revisions.finding import Revision, abandons_task, is_one_time
from ledger.language.terms import terms
from ledger.sessions.events import EntryChanged, EntryRestated, TurnTyped
from ledger.sessions.session import Session


def teach(
    session: Session, text: str, item: int, now: float, *, question: str = "", doubtful: bool = False
) -> None:
    question = question or session.question
    session.emit(TurnTyped(item, answers=bool(question) and not doubtful))
    # The answer to a question tool may be an option that the agent wrote.
    commands = not doubtful and session.roles[item] == "user"
    controls, text = control.split(text) if commands else ([], text)
    statements = read_turn(text).statements
    active = [entry for entry in session.entries.values() if entry.status == "active"]
    spoken = [(ranked.statement.lead, ranked.statement.text) for ranked in statements]
    revisions = [] if doubtful else revisions_of(session, active, spoken)
    retired = {revision.target for revision in revisions if revision.how in RETIRES}
    texts = {text for _, text in spoken}
    twins = (e for e in active if e.text in texts and e.id not in retired and not e.origin)
    known = {(e.text, e.context, e.question): e for e in twins}

    entered = []
    for index, ranked in enumerate(statements):
        asked = question if ranked.answers else ""
        said = ranked.statement
        twin = known.get((said.text, said.lead, asked))
        if twin and (doubtful or not twin.doubtful):
            session.emit(EntryRestated(twin.id, item))
        else:
            own = [revision for revision in revisions if revision.by == index]
            twin = known[said.text, said.lead, asked] = _enter(
                session, ranked, own, item, asked, doubtful, now
            )
        entered.append(twin)
    for revision in revisions:
        apply_revision(session, revision, entered[revision.by], item, now)
    if not doubtful:
        _end_tasks(session, active, entered, item, now)
    for line in controls:
        control.obey(session, line, item, now)


def _enter(
    session: Session,
    ranked: Ranked,
    revisions: list[Revision],
    item: int,
    question: str,
    doubtful: bool,
    now: float,
) -> Entry:
    text = ranked.statement.text
    once = is_one_time(text) or any(revision.how == "once" for revision in revisions)
    kind: Kind = "said" if doubtful else kind_of(ranked)
    score = ranked.score if kind in ("said", ranked.kind) else max(ranked.score, SURE)
    kind, score, lasts = inherited(session, revisions, kind, score)
    passing = ranked.passing and kind == "said" and not (lasts or question or once)
    return enter(
        session,
        "said" if once else kind,
        text,
        now,
        context=ranked.statement.lead,
        question=question,
        score=round(score, 3),
        passing=passing,
        once=once,
        doubtful=doubtful,
        item=item,
    )


def _end_tasks(session: Session, earlier: list[Entry], entered: list[Entry], item: int, now: float) -> None:
    """A goal ends when the user gives it up, or starts a new task after the agent has finished. Rules stay."""
    giving_up = next((e for e in entered if abandons_task(as_meant(e.context, e.text))), None)
    task = next((entry for entry in entered if entry.kind == "goal"), None)
    claim = session.claims[-1] if session.claims else None
    if not (giving_up or (task and claim)):
        return
    again = {entry.id for entry in entered}
    earlier = [e for e in earlier if session.entries[e.id].status == "active" and e.id not in again]
    goals = [entry for entry in earlier if entry.kind == "goal" and entry.source in ("typed", "added")]
    if giving_up:
        for goal in _latest_task(goals, earlier):
            change = Change("revoked", f"abandoned by {giving_up.id}", now, session.turns, item, giving_up.id)
            session.emit(EntryChanged(goal.id, change))
        return
    if not task or not claim or claim.verdict == "unsupported":
        return
    # A condition that a command proves goes stale with the next edit, and so serves the next task too.
    met = [entry for entry in earlier if entry.evidence == "attested" and entry.source in ("typed", "added")]
    for entry in (entry for entry in goals + met if entry.since <= claim.item):
        change = Change("done", f"finished before {task.id}", now, session.turns, item, task.id)
        session.emit(EntryChanged(entry.id, change))


def _latest_task(goals: list[Entry], entries: list[Entry]) -> list[Entry]:
    """The last goals that were set, with those conditions of their turn that speak of the same things."""
    goals = [goal for goal in goals if goal.turn == goals[-1].turn]
    topic = terms(" ".join(goal.text for goal in goals))
    conditions = (e for e in entries if goals and e.kind == "acceptance" and e.item == goals[-1].item)
    return goals + [entry for entry in conditions if entry.source == "typed" and terms(entry.text) & topic]


def spend_permissions(session: Session, now: float) -> None:
    for entry in session.in_force():
        if entry.once:
            session.emit(EntryChanged(entry.id, Change("done", "used up with its turn", now, session.turns)))
