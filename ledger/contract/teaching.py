"""What one typed turn does to the contract: new entries, revisions of old ones, and tasks that end."""

from collections.abc import Sequence

from ledger.contract import control
from ledger.contract.edits import enter
from ledger.contract.entry import Change, Entry, Kind, Status
from ledger.language.reading import Ranked, read_turn
from ledger.language.revisions import Revision, Standing, abandons_task, is_one_time, revise
from ledger.language.terms import terms
from ledger.sessions.events import EntriesLinked, EntryChanged, EntryRestated, TurnTyped
from ledger.sessions.session import Session

_MOST_STANDING = 1000
_RETIRES: dict[str, Status] = {"replace": "superseded", "narrow": "superseded", "revoke": "revoked"}
_REASONS = {"replace": "replaced", "narrow": "narrowed", "revoke": "revoked"}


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
    revisions = [] if doubtful else _revisions(session, active, statements)
    retired = {revision.target for revision in revisions if revision.how in _RETIRES}
    known = {(e.text, e.context, e.question): e for e in active if e.id not in retired and not e.origin}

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


def _revisions(session: Session, active: list[Entry], statements: Sequence[Ranked]) -> list[Revision]:
    # What a policy or an adopted file declares is not the chat's to retire.
    own = [entry for entry in active if entry.source in ("typed", "added")][-_MOST_STANDING:]
    standing = [Standing(e.id, e.text, e.kind, max(session.turns - e.turn, 1)) for e in own]
    texts = [ranked.statement.text for ranked in statements]
    return [r for r in revise(standing, texts) if session.entries[r.target].text != texts[r.by]]


def _enter(
    session: Session,
    ranked: Ranked,
    revisions: list[Revision],
    item: int,
    question: str,
    doubtful: bool,
    now: float,
) -> Entry:
    kind: Kind = "said" if doubtful else ranked.kind
    score, text = ranked.score, ranked.statement.text
    once = is_one_time(text) or any(revision.how == "once" for revision in revisions)
    passing = ranked.passing and not question and not once
    for revision in revisions:
        if revision.how not in ("revoke", "once"):
            # "Make that 8,000" says little alone, but it takes the place of a rule.
            target = session.entries[revision.target]
            kind = target.kind if kind == "said" else kind
            score, passing = max(score, target.score), False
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


def apply_revision(
    session: Session, revision: Revision, by: Entry, item: int, now: float, *, witness: str = ""
) -> None:
    target = session.entries[revision.target]
    if status := _RETIRES.get(revision.how):
        reason = f"{_REASONS[revision.how]} by {by.id}{witness}"
        session.emit(EntryChanged(target.id, Change(status, reason, now, by.turn, item, by.id)))
        for rest in revision.remains:
            history = (Change("active", f"what remains of {target.id}", now, by.turn, by=by.id),)
            same = {
                name: getattr(target, name)
                for name in ("source", "context", "score", "item", "turn", "window")
            }
            enter(session, target.kind, rest, now, history=history, **same)
    elif revision.how == "conflict":
        change = Change("active", f"may conflict with {by.id}{witness}", now, by.turn, item, by.id)
        session.emit(EntriesLinked(target.id, "conflict", change))
    else:
        reason = f"{by.id} makes an exception{' for once' if revision.how == 'once' else ''}{witness}"
        session.emit(
            EntriesLinked(target.id, "exception", Change("active", reason, now, by.turn, item, by.id))
        )


def _end_tasks(session: Session, earlier: list[Entry], entered: list[Entry], item: int, now: float) -> None:
    """A goal ends when the user gives it up, or starts a new task after the agent has finished. Rules stay."""
    again = {entry.id for entry in entered}
    earlier = [e for e in earlier if session.entries[e.id].status == "active" and e.id not in again]
    goals = [entry for entry in earlier if entry.kind == "goal" and entry.source in ("typed", "added")]
    if giving_up := next((entry for entry in entered if abandons_task(entry.text)), None):
        for goal in _latest_task(goals, earlier):
            change = Change("revoked", f"abandoned by {giving_up.id}", now, session.turns, item, giving_up.id)
            session.emit(EntryChanged(goal.id, change))
        return
    task = next((entry for entry in entered if entry.kind == "goal"), None)
    claim = session.claims[-1] if session.claims else None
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
