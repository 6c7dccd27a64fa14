"""Finds the session of a request, or opens one: by name, then by the harness's ids, then by content."""

from itertools import takewhile

from msgspec.structs import replace

from ledger.contract.following import copy_of, follow, is_handed_down
from ledger.contract.undoing import as_of
from ledger.project import unpacked
from ledger.prompt import FROM_MODEL, Prompt
from ledger.sessions import linking
from ledger.sessions.alignment import align, last_kept
from ledger.sessions.boundaries import shift
from ledger.sessions.descent import parted_at, reach
from ledger.sessions.events import (
    Inherited,
    ProjectSet,
    Relation,
    SessionOpened,
    StampSeen,
    Summarised,
    TookUp,
)
from ledger.sessions.linking import Directory
from ledger.sessions.marks import name_mark, response_mark, retry_mark
from ledger.sessions.session import Session
from ledger.sessions.view import START, View, extended


def place(prompt: Prompt, directory: Directory, user: str, now: float) -> Session:
    session = _Placement(prompt, directory, user, now).session()
    if prompt.project and not session.project:
        session.emit(ProjectSet(*unpacked(prompt.project)))
    # Not when the session opens: that may be with a prewarm, which does not show the history that it takes.
    if (
        (prompt.kind == "turn" or prompt.compacts)
        and session.opened.parent
        and (parent := directory.session(session.opened.parent))
    ):
        if not session.windows.views:
            _inherit(session, parent, prompt)
        elif session.opened.relation == "subagent":
            follow(session, parent)
    return session


class _Placement:
    def __init__(self, prompt: Prompt, directory: Directory, user: str, now: float) -> None:
        self.prompt, self.directory, self.user, self.now = prompt, directory, user, now
        thread = prompt.thread
        self.name = name_mark("name", prompt.name) if prompt.name else None
        self.thread = name_mark("thread", thread.id) if thread.id else None
        self.conversation = name_mark("conversation", prompt.conversation) if prompt.conversation else None

    def session(self) -> Session:
        prompt, thread = self.prompt, self.prompt.thread
        if thread.parent:
            return self._under_parent()
        if self.name:
            session = self._find(self.name) or self.directory.session(prompt.name) or self._open(self.name)
            if self.thread and self._find(self.thread) is None:
                session.pending_marks.append(self.thread)
            return self._subagent_of(session) or session
        if mark := self.thread or self.conversation:
            if found := self._find(mark):
                return found
            if origin := self._find(name_mark("thread", thread.forked_from)) if thread.forked_from else None:
                return self._descendant(origin, "fork", mark)
            if thread.kind == "side" and (quoted := linking.by_quotation(prompt, self.directory)):
                return quoted
            if prompt.kind == "turn" and (origin := linking.by_history(prompt, self.directory)):
                return self._descendant(origin, "fork", mark)
            return self._open(mark)
        return self._unnamed()

    def _unnamed(self) -> Session:
        prompt, directory = self.prompt, self.directory
        if prompt.previous:
            session = self._find(response_mark(prompt.previous))
        else:
            session = self._find(response_mark(prompt.reference)) if prompt.reference else None
            session = session or linking.by_history(prompt, directory)
            if not session and prompt.kind != "turn":
                session = linking.by_quotation(prompt, directory)
            session = session or self._retried()
            summarised = [] if session else linking.summarised_in(prompt, directory)
            session = session or linking.only([one for one in summarised if one.windows.views])
            if not session and prompt.kind == "turn":
                if caller := linking.by_open_call(prompt, directory):
                    return self._descendant(caller, "subagent")
                if summarised:
                    return self._untraced()
        if not session:
            return self._open()
        # Any other request for a summary may hold just the older part of its history. The next turn tells.
        if prompt.kind == "turn" or prompt.compacts:
            alignment = align(session, prompt)
            if (prompt.kind == "turn" and shift(session, prompt, alignment).branch is not None) or (
                not prompt.chained and parted_at(session, prompt, alignment) is not None
            ):
                return self._descendant(session, "fork")
        return session

    def _untraced(self) -> Session:
        session = self._open()
        message = (
            "This conversation opens with a summary that cannot be traced to one session, so earlier rules are "
            "not carried. Send `x-standfast-session` with each request, or `x-standfast-continue` once."
        )
        session.alert("untraced", message, self.now)
        return session

    def _retried(self) -> Session | None:
        """A first request links to nothing, unless the very same one has just failed."""
        for session in self.directory.marked([retry_mark(self.prompt)]):
            if (
                not session.windows.replied.accepted
                and session.windows.view.pick(session.archive.keys) == self.prompt.keys
            ):
                return session
        return None

    def _under_parent(self) -> Session:
        prompt = self.prompt
        if self.thread and (found := self._find(self.thread)):
            return found
        parent = self._find(name_mark("thread", prompt.thread.parent))
        if parent and prompt.thread.kind == "side":
            return parent
        if parent:
            return self._descendant(parent, "subagent", self.thread)
        return self._open(self.thread, "side" if prompt.thread.kind == "side" else "subagent")

    def _subagent_of(self, session: Session) -> Session | None:
        """A sub-agent that sends its caller's session name is known by its task."""
        task = next(
            (item for item in self.prompt.items if item.role == "user" or item.role in FROM_MODEL), None
        )
        if not task or task.role != "user" or task.key in session.archive.latest or self.prompt.chained:
            return None
        mark = name_mark("helper", f"{session.id} {task.key}")
        if found := self._find(mark):
            return found
        return self._descendant(session, "subagent", mark) if linking.is_task(session, task.key) else None

    def _find(self, mark: int) -> Session | None:
        return next(iter(self.directory.marked([mark])), None)

    def _open(self, mark: int | None = None, relation: Relation | None = None, parent: str = "") -> Session:
        prompt = self.prompt
        # A side job that comes first under a thread's own id, such as a title, is followed by the turns.
        aside = prompt.thread.kind == "side" or (prompt.kind != "turn" and not mark and not prompt.warms)
        session = self.directory.create()
        relation = relation or ("side" if aside else "main")
        session.emit(
            SessionOpened(self.user, prompt.client, self.now, relation, parent, prompt.name, bool(mark))
        )
        session.pending_marks += [mark] if mark else []
        return session

    def _descendant(self, parent: Session, relation: Relation, mark: int | None = None) -> Session:
        child = self._open(mark, relation, parent.id)
        if parent.project:
            child.emit(ProjectSet(parent.project, parent.located))
        return child


def _inherit(child: Session, parent: Session, prompt: Prompt) -> None:
    """Give a fork or a sub-agent its parent's contract and, if it carries that history, the pins within it."""
    archive, contract = parent.archive, parent.contract
    # A chain that starts at the child's own prewarm has nothing of the parent's behind it.
    alignment = align(
        parent, replace(prompt, previous="") if prompt.previous in child.windows.held else prompt
    )
    forks = child.opened.relation == "fork"
    last = reach(parent, prompt, alignment) if forks else last_kept(parent, alignment)
    for stamp in parent.windows.stamps:
        child.emit(StampSeen(stamp))
    if last is None:
        entries = tuple(copy_of(entry, 0) for entry in contract.entries.values() if is_handed_down(entry))
        child.emit(Inherited(entries, contract.turns))
        return
    # A fork must learn nothing of what its parent did after the two parted.
    branched = forks and "user" in archive.roles[last + 1 :]
    common = alignment.numbers[: max(alignment.shared, alignment.offset)]
    if branched and not prompt.chained:
        typed_later = min(
            (e.item for e in contract.entries.values() if e.item > last), default=len(archive.keys)
        )
        common = list(takewhile(lambda number: number < typed_later, common))
    inside = set(common)
    anchors = tuple(
        anchor
        for anchor in (alignment.held if alignment.offset else alignment.view).anchors
        if (anchor.item in inside or anchor.item == START)
        and parent.pins.by_number[anchor.pin].since <= last + 1
    )
    if not any(archive.roles[number] != "system" for number in common):
        anchors = ()
    count = max([last, *common]) + 1
    child.emit(
        Inherited(
            entries=as_of(parent, last) if branched else tuple(contract.entries.values()),
            turns=contract.turns,
            keys=tuple(archive.keys[:count]),
            roles=tuple(archive.roles[:count]),
            view=View(extended((), common), anchors, taken=max(common, default=-1) + 1),
            pins=tuple(parent.pins.by_number[anchor.pin] for anchor in anchors),
            phrases={phrase: number for phrase, number in archive.phrases.items() if number < count},
            work=child.work.record if branched else parent.work.record,
            held={prompt.previous: alignment.held} if alignment.offset else {},
        )
    )
    for stopped in parent.work.stopped.values():
        if stopped.response == prompt.previous or any(key in prompt.keys for key in stopped.keys):
            child.emit(stopped)
    for phrases, covers in parent.windows.summaries.items():
        if covers <= last:
            child.emit(Summarised(phrases, covers=covers))
    for earlier, since in archive.taken_up.items():
        if not branched or since <= last + 1:
            child.emit(TookUp(earlier))
