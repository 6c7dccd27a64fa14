"""Judges a reply that says the task is finished, by the evidence on the conditions and on what it says passed."""

from ledger.evidence.conditions import describe
from ledger.evidence.proof import outstanding
from ledger.evidence.stored import CheckKind
from ledger.language.claims import said_to_pass
from ledger.prompt import HISTORY, fingerprint
from ledger.sessions.entry import Entry
from ledger.sessions.events import Claimed, Noticed, Verdict
from ledger.sessions.session import Session
from ledger.turns.tools import checks_of

REPROACH = "You reported the task as finished, but"
_NAMES = {"test": "the tests", "lint": "the linter", "types": "the type check", "build": "the build"}
_OPENING = 32


def unproven(session: Session) -> list[Entry]:
    return [
        entry
        for entry in session.contract.conditions.values()
        if entry.evidence not in ("verified", "attested")
    ]


def judge_claim(session: Session, text: str, item: int, now: float, *, warn: bool, has_tools: bool) -> None:
    open_entries, unshown = unproven(session), _unshown(session, text) if has_tools else {}
    missing = [*map(shortfall, open_entries), *unshown.values()]
    verdict: Verdict = (
        "unsupported" if missing else "supported" if session.contract.conditions else "unchecked"
    )
    state = fingerprint(
        " ".join([*(f"{e.id} {e.evidence} {e.proof.item}" for e in open_entries), *unshown.values()])
    )
    warned = any(claim.verdict == "unsupported" and claim.evidence == state for claim in session.work.claims)
    ids = tuple(entry.id for entry in open_entries)
    session.emit(Claimed(verdict, item, now, session.requests, ids, state, tuple(unshown)))
    if missing and warn and not warned:
        still_open = "; ".join(missing)
        session.alert("unsupported_claim", f"The agent says that it is done, but {still_open}.", now, ids)
        told = "; ".join([*(shortfall(entry, to_model=True) for entry in open_entries), *unshown.values()])
        session.emit(Noticed(f"{REPROACH} {told}. Prove it, or say what is open."))


def _unshown(session: Session, text: str) -> dict[CheckKind, str]:
    """The checks that the reply says have passed, where the results contradict that or never show it."""
    kinds = said_to_pass(text) - {check.kind for entry in unproven(session) for check in checks_of(entry)}
    # The user may have run them, or they ran before standfast was there to see it.
    opening = [role for role in session.archive.roles[:_OPENING] if role in HISTORY][:1]
    if not kinds or session.archive.taken_up or opening != ["user"]:
        return {}
    typed = "".join(
        entry.before + entry.text for entry in session.contract.said_at(session.contract.turn_item)
    )
    found = {}
    for kind in sorted(kinds - said_to_pass(typed)):
        runs = [outcome for ran, outcome in session.work.record.outcomes.items() if ran in (kind, "other")]
        if runs[-1:] == ["failed"] and session.work.record.outcomes.get(kind) == "failed":
            found[kind] = f"the last run of {_NAMES[kind]} failed, though the reply says otherwise"
        elif set(runs) <= {"failed"}:
            found[kind] = f"no result shows {_NAMES[kind]} passing, as the reply says"
    return found


def shortfall(entry: Entry, *, to_model: bool = False) -> str:
    """What is missing for one condition, for the user or in the words of the model's tools."""
    checks = outstanding(checks_of(entry), entry.proof)
    name = describe(checks) if checks else ""
    if entry.evidence == "failed":
        missing = f"{name} failed ({'item' if to_model else 'message'} {entry.proof.item})"
    elif entry.evidence == "stale":
        missing = f"files changed after {name} last passed"
    elif name:
        missing = f"no passing run of {name} was seen"
    else:
        missing = "nothing attests it" if to_model else "no proof of it was cited"
    return f'{entry.id} "{entry.text}" is not met: {missing}'
