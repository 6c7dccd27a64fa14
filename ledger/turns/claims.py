"""Judges a reply that says the task is finished, by the evidence on the acceptance entries."""

from ledger.contract.entry import Entry
from ledger.evidence.conditions import describe
from ledger.evidence.proof import outstanding
from ledger.language.claims import claims_completion
from ledger.prompt import fingerprint
from ledger.sessions.events import Claimed, Noticed, Verdict
from ledger.sessions.session import Session
from ledger.turns.tools import checks_of

REPROACH = "You reported the task as finished, but"


def unproven(session: Session) -> list[Entry]:
    return [entry for entry in session.conditions.values() if entry.evidence not in ("verified", "attested")]


def judge_claim(session: Session, text: str, item: int, now: float, *, warn: bool) -> None:
    if not claims_completion(text):
        return
    open_entries = unproven(session)
    verdict: Verdict = "unsupported" if open_entries else "supported" if session.conditions else "unchecked"
    state = fingerprint(" ".join(f"{e.id} {e.evidence} {e.proof.item}" for e in open_entries))
    warned = any(claim.verdict == "unsupported" and claim.evidence == state for claim in session.claims)
    ids = tuple(entry.id for entry in open_entries)
    session.emit(Claimed(verdict, item, now, session.requests, ids, state))
    if open_entries and warn and not warned:
        still_open = "; ".join(map(shortfall, open_entries))
        session.alert("unsupported_claim", f"The agent says that it is done, but {still_open}.", now, ids)
        session.emit(Noticed(f"{REPROACH} {still_open}. Prove it, or say what is open."))


def shortfall(entry: Entry) -> str:
    """What is missing for one condition, in words for the user and the model alike."""
    checks = outstanding(checks_of(entry), entry.proof)
    name = describe(checks) if checks else ""
    if entry.evidence == "failed":
        missing = f"{name} failed (item {entry.proof.item})"
    elif entry.evidence == "stale":
        missing = f"files changed after {name} last passed"
    else:
        missing = f"no passing run of {name} was seen" if name else "nothing attests it"
    return f'{entry.id} "{entry.text}" is not met: {missing}'
