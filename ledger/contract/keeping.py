"""The rules that a user keeps for a project, and those that may be worth keeping. Each kept rule is a binding."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ledger.contract import edits
from ledger.contract.bindings import Binding, standing_alone
from ledger.contract.declared import Declared
from ledger.errors import NotAllowed
from ledger.guards.guard import Guard
from ledger.guards.rules import guard_for
from ledger.sessions.contract import Contract
from ledger.sessions.entry import Entry, Kind
from ledger.sessions.session import Session


def root_of(session: Session, repository: str = "") -> str:
    """The session's project. Where nobody has looked that up, a `repository` that holds its folder will do."""
    if not session.project:
        raise NotAllowed(
            f"The client of session {session.id} did not say which folder it works in, so the session has no "
            "project. Start the client with `standfast run`, or have it send the header x-standfast-project."
        )
    holds_it = repository and not session.located and f"{session.project}/".startswith(f"{repository}/")
    return repository if holds_it else session.whereabouts.root


def from_entries(session: Session, entry_ids: Iterable[str], root: str, now: float) -> list[Binding]:
    """All are checked before any is kept. The store gives each its number."""
    edits.check_owned(session)
    entries = {entry.id: entry for entry in (edits.find(session, name) for name in entry_ids)}
    if not entries:
        raise NotAllowed("Name at least one rule, such as R1.")
    return [
        Binding(0, session.user, now, (_lasting(entry),), project=root, promoted_from=session.id, kept=True)
        for entry in entries.values()
    ]


def from_text(owner: str, text: str, root: str, now: float) -> Binding:
    text = edits.checked(text.replace("\0", ""))
    return Binding(0, owner, now, (Declared("", text, guard=guard_for(text)),), project=root, kept=True)


def _lasting(entry: Entry) -> Declared:
    if not entry.is_kept:
        standing_alone(entry)
    if entry.pasted or entry.doubtful:
        raise NotAllowed(f"{entry.id} may not be your own words. Add it with `standfast rules add TEXT`.")
    # The user vouches for the words now, so their guard is read as that of any declared rule.
    guard = None if entry.guard_off else guard_for(entry.whole) or _unheld(entry)
    kind: Kind = "acceptance" if entry.kind == "acceptance" else "rule"
    return Declared("", edits.checked(entry.text), kind=kind, context=entry.context, guard=guard)


def _unheld(entry: Entry) -> Guard | None:
    return None if _is_for_now(entry) else entry.guard


def _is_for_now(entry: Entry) -> bool:
    return entry.once or any(ban.hold for ban in (entry.guard.bans if entry.guard else ()))


@dataclass(slots=True)
class Candidate:
    """A rule as it stood in the latest session that has it."""

    session: str
    entry: Entry
    typings: dict[float, str] = field(default_factory=dict)
    """The sessions that it was typed in, by when. A fork's copy has the time of the original."""

    @property
    def sessions(self) -> int:
        return len(set(self.typings.values()))


def candidates(contracts: Mapping[str, Contract], kept: Iterable[Binding]) -> list[Candidate]:
    """The sure rules of some sessions, which are given latest first. Those typed in the most sessions lead."""
    settled = {edits.bare(rule.whole) for binding in kept for rule in binding.rules}
    found: dict[str, Candidate] = {}
    for session, contract in contracts.items():
        rules = [entry for entry in contract.entries.values() if _is_own_rule(entry)]
        for entry in rules:
            if entry.in_force and (words := edits.bare(entry.whole)) not in settled:
                candidate = found.setdefault(words, Candidate(session, entry))
                # What a session took over from an earlier one is numbered before its first turn.
                if entry.turn > 0:
                    candidate.typings[entry.at] = session
        # What the user has withdrawn since is not offered from an older session.
        settled |= {edits.bare(entry.whole) for entry in rules if not entry.in_force} - found.keys()
    return sorted(found.values(), key=lambda candidate: -max(candidate.sessions, 1))


def _is_own_rule(entry: Entry) -> bool:
    is_sure = entry.kind == "rule" and (entry.source == "added" or bool(entry.labelled_by))
    return is_sure and not (
        entry.origin or entry.question or entry.pasted or entry.doubtful or _is_for_now(entry)
    )
