"""One goal is current. A new one ends the others, and the conditions that ended with their task."""

from ledger.language.phrases import phrases
from ledger.sessions.entry import NO_ITEM, Change, Entry
from ledger.sessions.events import EntryChanged, EntryRelabelled
from ledger.sessions.session import Session

_FOR_EVERY_TASK = phrases(
    r"""
    always|never|ever|whenever|from (?:now|here) on|going forward|in general|definition of done|nothing
    (?:every|each|any|no|a) (?:time|task|change|feature|fix|commit|pr|ticket)|siempre|toujours|immer|sempre|всегда
    """,
    "每次|每个|每一|以后|今后|一律|始终|任何|毎回|常に|항상|매번",
)


def begin_task(session: Session, goal: Entry, now: float) -> None:
    claim = session.work.claims[-1] if session.work.claims else None
    for entry in session.contract.in_force():
        if entry.id == goal.id or entry.origin:
            continue
        claimed = claim is not None and entry.since <= claim.item
        if entry.kind == "goal" and not (claim and claimed and claim.verdict != "unsupported"):
            # Nothing says that it was finished or given up, so it is quoted like any other turn.
            change = Change("active", f"{goal.id} is the latest request", now, goal.turn, goal.item, goal.id)
            session.emit(EntryRelabelled(entry.id, "said", entry.score, False, change))
        elif entry.kind == "goal" or (entry.turn < goal.turn and _ends_with_its_task(entry, claimed=claimed)):
            change = Change("done", f"finished before {goal.id}", now, goal.turn, goal.item, goal.id)
            session.emit(EntryChanged(entry.id, change))


def conditions_of(session: Session, goal: Entry) -> list[Entry]:
    """Those that were typed with a goal, and so go when it is given up."""
    beside = (entry for entry in session.contract.conditions.values() if entry.item == goal.item != NO_ITEM)
    return [
        entry for entry in beside if goal.kind == "goal" and not _FOR_EVERY_TASK.search(entry.whole.lower())
    ]


def _ends_with_its_task(entry: Entry, *, claimed: bool) -> bool:
    if entry.kind != "acceptance":
        return False
    if entry.evidence == "attested":
        return True
    # What the user added on purpose, or set for all work, serves the next task too.
    if entry.source != "typed" or _FOR_EVERY_TASK.search(entry.whole.lower()):
        return False
    # Its tables take long to load, and `standfast show` needs none of them.
    from ledger.evidence.conditions import checks_for

    # Only the user can judge what no command proves, and they have moved on from the agent's "done".
    by_the_user = not (checks := checks_for(entry.whole)) or any(check.partial for check in checks)
    return entry.evidence == "verified" or (claimed and by_the_user and entry.evidence == "open")
