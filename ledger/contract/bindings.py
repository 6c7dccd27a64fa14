"""Adopted files, promoted entries and kept rules, and which declared rules apply to a session."""

import glob
import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from msgspec import Struct

from ledger.contract.declared import Circumstances, Declared, works_in
from ledger.contract.edits import bare, find, says_same
from ledger.errors import NotAllowed
from ledger.project import Project
from ledger.sessions.entry import Declarer, Entry, Origin
from ledger.sessions.session import Session
from ledger.words import STATUSES, origin_words


class Binding(Struct, frozen=True, omit_defaults=True):
    """An adopted file as it stood when the user confirmed it, a promoted entry, or a project's kept rule."""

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
    kept: bool = False
    """It holds in running sessions too, and not in another repository below its project's folder."""

    @property
    def declarer(self) -> Declarer:
        return Declarer("adopted" if self.path else "kept" if self.kept else "promoted", self.id)

    def holds_in(self, folder: str, located: Project | None) -> bool:
        if self.kept:
            return self.project in (located or Project(folder)).roots
        return not self.project or works_in(folder, located, glob.escape(self.project))

    def repeats(self, other: "Binding") -> bool:
        """Whether both are one and the same rule, wherever each holds."""
        return not (self.path or other.path) and says_same(self.rules[0].whole, other.rules[0].whole)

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
    kept_at: dict[Origin, float] = field(default_factory=dict)

    def wanted_by(self, session: Session) -> dict[Origin, Declared]:
        """Without the kept rules that the session has in its own words, or has withdrawn since they were kept."""
        if not self.kept_at:
            return self.rules
        entries = session.contract.entries.values()
        new = self.kept_at.keys() - {
            entry.origin for entry in entries if entry.is_kept and not entry.undeclared
        }
        own: dict[str, list[Entry]] = {}
        for entry in entries if new else ():
            if (
                not entry.origin
                and entry.kind in ("rule", "acceptance")
                and entry.status not in ("undone", "done")
            ):
                own.setdefault(bare(entry.whole), []).append(entry)

        def has_own(origin: Origin, words: str) -> bool:
            return any(
                (entry.status == "active" or entry.history[-1].at >= self.kept_at[origin])
                and says_same(entry.whole, words)
                for entry in own.get(bare(words), ())
            )

        return {o: rule for o, rule in self.rules.items() if not (o in new and has_own(o, rule.whole))}


def clean(text: str) -> str:
    """The same text, however it was saved or sent."""
    text = text.encode(errors="replace").decode().removeprefix("\ufeff").replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def digest(text: str) -> str:
    return hashlib.sha256(clean(text).encode()).hexdigest()


def standing_alone(entry: Entry) -> Entry:
    """The entry, if it can hold in other sessions."""
    if entry.source == "policy":
        raise NotAllowed(f"{entry.id} is a standing rule already: {origin_words(str(entry.origin))}.")
    if entry.status != "active":
        raise NotAllowed(f"{entry.id} is {STATUSES[entry.status]}. Restore it first.")
    if entry.question:
        raise NotAllowed(f"{entry.id} only answers a question. Edit it into a rule that stands alone.")
    return entry


def promoted(session: Session, entry_id: str, now: float, *, everywhere: bool) -> Binding:
    """An entry as a standing rule for later sessions. The store gives the binding its id."""
    entry = standing_alone(find(session, entry_id))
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
    bound = distinct(binding for binding in bindings if _binds(binding, session, where))
    applying = Applying(files=[binding for binding in bound if binding.path])
    for declarer, rules in [*policies.items(), *((binding.declarer, binding.rules) for binding in bound)]:
        for rule in rules:
            if now < rule.scope.until and rule.scope.covers(where):
                applying.rules[rule.origin(declarer)] = rule
                applying.until = min(applying.until, rule.scope.until)
    applying.kept_at = {b.rules[0].origin(b.declarer): b.at for b in bound if b.kept}
    return applying


def distinct(bindings: Iterable[Binding]) -> list[Binding]:
    """Of those that are the same rule, only the first."""
    found, alike = [], dict[str, list[Binding]]()
    for binding in bindings:
        earlier = alike.setdefault(bare(binding.rules[0].whole), [])
        if not any(map(binding.repeats, earlier)):
            earlier.append(binding)
            found.append(binding)
    return found


def _binds(binding: Binding, session: Session, where: Circumstances) -> bool:
    if binding.session:
        # A fork keeps what it inherited.
        return binding.session == session.id or any(
            entry.declared_by(binding.declarer) for entry in session.contract.entries.values()
        )
    if binding.promoted_from and not binding.kept and session.opened.at <= binding.at:
        return False
    return binding.holds_in(where.project, session.located)
