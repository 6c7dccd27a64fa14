"""Adopted files and promoted entries, and which declared rules apply to a session."""

import glob
import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from msgspec import Struct

from ledger.contract.declared import Circumstances, Declared, Scope
from ledger.contract.edits import find
from ledger.errors import NotAllowed
from ledger.sessions.entry import Declarer, Origin
from ledger.sessions.session import Session


class Binding(Struct, frozen=True, omit_defaults=True):
    """An adopted file as it stood when the user confirmed it, or a promoted entry."""

    id: int
    owner: str
    at: float
    rules: tuple[Declared, ...]
    session: str = ""
    project: str = ""
    """With neither this nor a session, it holds in all of its owner's sessions."""
    path: str = ""
    digest: str = ""
    promoted_from: str = ""

    @property
    def declarer(self) -> Declarer:
        return Declarer("adopted" if self.path else "promoted", self.id)

    @property
    def place(self) -> tuple[str, str, str]:
        """Two bindings with the same place are the same file or the same words, bound to the same sessions."""
        return self.session, self.project, self.path or f"{self.rules[0].context} {self.rules[0].text}"


@dataclass(slots=True)
class Applying:
    rules: dict[Origin, Declared] = field(default_factory=dict)
    files: list[Binding] = field(default_factory=list)
    until: float = math.inf
    """When the first of the rules expires."""


def clean(text: str) -> str:
    """The same text, however it was saved or sent."""
    text = text.encode(errors="replace").decode().removeprefix("\ufeff").replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def digest(text: str) -> str:
    return hashlib.sha256(clean(text).encode()).hexdigest()


def promoted(session: Session, entry_id: str, now: float, *, everywhere: bool) -> Binding:
    """An entry as a standing rule for later sessions. The store gives the binding its id."""
    entry = find(session, entry_id)
    if entry.source == "policy":
        raise NotAllowed(f"{entry.id} is a standing rule already: {entry.origin}.")
    if entry.status != "active":
        raise NotAllowed(f"{entry.id} is {entry.status}. Restore it first.")
    if entry.question:
        raise NotAllowed(f"{entry.id} only answers a question. Edit it into a rule that stands alone.")
    if not session.project and not everywhere:
        raise NotAllowed(
            f"Session {session.id} names no project. Add --everywhere to make {entry.id} hold in all sessions."
        )
    rule = Declared(
        entry.id,
        entry.text,
        1,
        "acceptance" if entry.kind == "acceptance" else "rule",
        context=entry.context,
        guard=None if entry.guard_off else entry.guard,
    )
    project = "" if everywhere else session.project
    return Binding(0, session.user, now, (rule,), project=project, promoted_from=session.id)


def applying_to(
    session: Session,
    where: Circumstances,
    policies: Mapping[Declarer, tuple[Declared, ...]],
    bindings: Iterable[Binding],
    now: float,
) -> Applying:
    bound = [binding for binding in bindings if _binds(binding, session, where)]
    applying = Applying(files=[binding for binding in bound if binding.path])
    for declarer, rules in [*policies.items(), *((binding.declarer, binding.rules) for binding in bound)]:
        for rule in rules:
            expires = math.inf if rule.scope.expires is None else rule.scope.expires
            if now < expires and rule.scope.covers(where):
                applying.rules[rule.origin(declarer)] = rule
                applying.until = min(applying.until, expires)
    return applying


def _binds(binding: Binding, session: Session, where: Circumstances) -> bool:
    if binding.session:
        # A fork keeps what it inherited.
        return binding.session == session.id or any(
            entry.declared_by(binding.declarer) for entry in session.contract.entries.values()
        )
    if binding.promoted_from and session.opened.at <= binding.at:
        return False
    return not binding.project or Scope(projects=(glob.escape(binding.project),)).covers(where)
