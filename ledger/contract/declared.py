"""Declared rules: those of a policy or an adopted file, and how a session is kept in step with them."""

import math
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec import Struct

from ledger.contract.edits import enter
from ledger.guards.guard import Guard
from ledger.project import Project
from ledger.sessions.entry import Change, Declarer, Entry, Kind, Origin, Source
from ledger.sessions.events import EntryChanged
from ledger.sessions.session import Session


class Circumstances(NamedTuple):
    """What a scope is matched against."""

    user: str
    project: str
    model: str
    client: str
    located: Project | None = None


class Scope(Struct, frozen=True, omit_defaults=True):
    """Each list holds globs, and an empty one matches everything."""

    users: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    clients: tuple[str, ...] = ()
    expires: float | None = None

    @property
    def until(self) -> float:
        return math.inf if self.expires is None else self.expires

    def covers(self, where: Circumstances) -> bool:
        names = ((self.users, where.user), (self.models, where.model), (self.clients, where.client))
        return all(
            not globs or any(fnmatchcase(name.lower(), glob.lower()) for glob in globs)
            for globs, name in names
        ) and (
            not self.projects or any(works_in(where.project, where.located, glob) for glob in self.projects)
        )


class Declared(Struct, frozen=True, omit_defaults=True):
    id: str
    text: str
    version: int = 0
    """Zero for a passage of an adopted file, whose id is a fingerprint of its words, and for a kept rule."""
    kind: Kind = "rule"
    source: Source = "policy"
    context: str = ""
    scope: Scope = Scope()
    guard: Guard | None = None

    @property
    def whole(self) -> str:
        return f"{self.context} {self.text}".strip()

    def origin(self, declarer: Declarer) -> Origin:
        return Origin(declarer, self.id, self.version)


def works_in(folder: str, located: Project | None, glob: str) -> bool:
    """Whether a glob names a working folder: as the client spells it, as it is, or as the main checkout has it."""
    others = (located.folder, located.in_main_checkout) if located else ()
    return any(_in_folder(spelling, glob) for spelling in {folder, *others})


def _in_folder(project: str, glob: str) -> bool:
    """A folder covers what is under it, and a bare name stands for any folder of that name."""
    path, glob = (text.replace("\\", "/").rstrip("/") for text in (project, glob))
    if path[1:2] == ":":
        path, glob = path.lower(), glob.lower()
    return bool(project) and any(fnmatchcase(f"{path}/", f"{above}{glob}/*") for above in _above(glob))


def _above(glob: str) -> tuple[str, ...]:
    return ("",) if glob.startswith("/") else ("", "*/")


def reconcile(session: Session, wanted: Mapping[Origin, Declared], now: float) -> None:
    """Make the session's declared entries those that are `wanted`, which are given by their origins."""
    held = {entry.origin: entry for entry in session.contract.entries.values() if entry.origin}
    replacing: dict[tuple[Declarer, str], Entry] = {}
    outdated = [
        (origin, entry)
        for origin, entry in held.items()
        if entry.status == "active" and not (origin in wanted and _says(entry, wanted[origin]))
    ]
    for origin, rule in wanted.items():
        entry = held.get(origin)
        # What the user dropped from this session stays dropped.
        if entry and _says(entry, rule) and not entry.undeclared:
            continue
        fields = {"source": rule.source, "origin": origin, "context": rule.context, "guard": rule.guard}
        replacing[origin.declarer, origin.id] = enter(session, rule.kind, rule.text, now, **fields)
    for origin, entry in outdated:
        if new := replacing.get((origin.declarer, origin.id)):
            reason = f"no longer declared: {new.id} takes its place"
            change = Change(
                "superseded", reason, now, session.contract.turns, by=new.id, unseen=True, cause="undeclared"
            )
        else:
            reason = "no longer declared: removed, expired or out of scope"
            reason = "no longer kept for this project" if entry.is_kept else reason
            change = Change("revoked", reason, now, session.contract.turns, unseen=True, cause="undeclared")
        session.emit(EntryChanged(entry.id, change))


def _says(entry: Entry, rule: Declared) -> bool:
    # A passage that was dropped stays so, also when an outer heading changes or a new release reads its guard.
    same = (entry.context, entry.guard) == (rule.context, rule.guard) or entry.status != "active"
    return entry.text == rule.text and entry.kind == rule.kind and same
