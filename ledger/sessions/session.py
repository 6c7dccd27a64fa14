"""A session: the sum of its events, held in five parts.

The core decides by calling `emit`, so that a later decision about the same request sees the earlier ones. The caller
then stores what is `pending`, or drops the session. No part knows another: `Session.apply` hands each event to the
parts that it concerns, with whatever they need to know of the others.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import assert_never

from ledger.project import Project
from ledger.prompt import Item
from ledger.sessions import events as ev
from ledger.sessions.archive import Archive
from ledger.sessions.contract import Contract
from ledger.sessions.entry import USER, Entry
from ledger.sessions.pins import Pins
from ledger.sessions.windows import Windows
from ledger.sessions.work import Work

RECENT_REPORTS = 64
"""How many alerts, and how many claims, a session at work remembers."""


@dataclass(eq=False, slots=True)
class Session:
    id: str
    whole: bool = False
    """It was loaded to be read, so it keeps every alert, claim, pin and checkpoint, and not only those in use."""
    opened: ev.SessionOpened = field(default_factory=lambda: ev.SessionOpened("", "", 0))
    project: str = ""
    """Its working folder, as the client names it."""
    located: Project | None = None
    """That folder's project, once someone who can see the disk has said."""
    modes: ev.ModesSet | None = None
    """Those of its latest turn. Older releases recorded none."""
    requests: int = 0
    updated: float = 0
    alerts: list[ev.Alerted] = field(default_factory=list)
    alerts_raised: int = 0
    secrets: set[int] = field(default_factory=set)
    """The keys of the credentials that it is known to have sent."""

    archive: Archive = field(default_factory=Archive)
    windows: Windows = field(default_factory=Windows)
    contract: Contract = field(default_factory=Contract)
    pins: Pins = field(default_factory=Pins)
    work: Work = field(default_factory=Work)

    # These are not yet stored.
    pending: list[ev.Event] = field(default_factory=list)
    pending_items: list[tuple[int, Item]] = field(default_factory=list)
    pending_marks: list[int] = field(default_factory=list)

    @property
    def user(self) -> str:
        return self.opened.user

    @property
    def whereabouts(self) -> Project:
        return self.located or Project(self.project)

    def is_imposed(self, entry: Entry) -> bool:
        """Whether it is a team's rule. On a team's server, the policy file is no member's own either."""
        return entry.from_team or (bool(self.user) and entry.declared_by(USER))

    @property
    def unasked(self) -> int:
        """How many turns were typed since the extractor was last asked. Nobody types to a sub-agent."""
        has_user = self.opened.relation in ("main", "fork")
        return self.contract.turns - self.contract.consulted.asked if has_user else 0

    def emit(self, event: ev.Event) -> None:
        self.apply(event)
        self.pending.append(event)

    def alert(self, kind: str, message: str, at: float, entries: tuple[str, ...] = ()) -> None:
        self.emit(ev.Alerted(kind, message, at, self.requests, entries))

    def add_items(
        self, items: Sequence[Item], *, repeats: Collection[int] = (), previewed: bool = False
    ) -> range:
        """Archive new items, and give their numbers. See `Archive.event_for`."""
        numbers = range(len(self.archive.keys), len(self.archive.keys) + len(items))
        if items:
            self.emit(event := self.archive.event_for(items, repeats, previewed=previewed))
            self.pending_items += zip(numbers, items, strict=True)
            self.pending_marks += event.phrases
        return numbers

    def apply(self, event: ev.Event) -> None:
        # The first cases come with every step of an agent, so they are tried first.
        match event:
            case ev.Requested():
                self.requests, self.updated = self.requests + 1, event.at
            case ev.Archived():
                self.archive.add(event)
            case ev.Viewed():
                self.windows.add_view(event, len(self.archive.keys))
                self.archive.previewed.clear()
            case ev.Replied():
                # Old pins go only once a new one is accepted, since a refusal may bring them back.
                if event.pins != self.windows.replied.pins and not self.whole:
                    self.pins.release(self.windows.anchored_pins(), self.contract.turn_item)
                self.windows.take_reply(event, self.archive.tokens)
                if event.ends_turn:
                    self.contract.end_turn(event.question)
            case ev.Called() | ev.Observed() | ev.CallStopped() | ev.NoteWritten() | ev.NoteDeleted():
                self.work.apply(event)
            case ev.TurnTyped():
                self.contract.apply(event)
                self.work.branch = ""
            case (
                ev.TurnRead()
                | ev.EntryAdded()
                | ev.EvidenceWeighed()
                | ev.EntryChanged()
                | ev.EntryRestated()
                | ev.EntryRelabelled()
                | ev.EntriesLinked()
                | ev.Attested()
                | ev.Consulted()
            ):
                self.contract.apply(event)
            case ev.ScaffoldSeen() | ev.StampSeen() | ev.Warmed() | ev.ResponseExtended():
                self.windows.apply(event)
            case ev.Noticed() | ev.SpotsRefused() | ev.BudgetCut() | ev.PinsSwitched():
                self.pins.apply(event)
            case ev.SessionOpened():
                self.opened, self.updated = event, event.at
                self.windows.open(ev.WindowOpened(0, "start", event.at), keep_checkpoints=self.whole)
            case ev.Inherited():
                self.archive.inherit(event)
                self.windows.inherit(event)
                self.contract.inherit(event)
                self.pins.inherit(event, owes_window_pin=self.opened.relation == "subagent")
                self.work.apply(event)
            case ev.TookUp():
                self.archive.take_up(event.session)
                self.work.apply(event)
            case ev.ProjectSet():
                self.project, self.located = event.project, event.located
            case ev.ModesSet():
                self.modes = event
            case ev.WindowOpened():
                self.windows.open(event, keep_checkpoints=self.whole)
                self.pins.apply(event)
            case ev.Summarised():
                self.windows.add_summary(event, len(self.archive.keys))
            case ev.Pinned():
                self.pins.add(event.pin, self.archive.tokens)
                self.contract.apply(event)
            case ev.Anchored():
                self.windows.apply(event)
                self.pins.apply(event)
            case ev.Claimed():
                self.work.apply(event)
                self._drop_old_reports()
            case ev.Alerted():
                self.alerts.append(event)
                self.alerts_raised += 1
                self.secrets.update(secret.key for secret in event.secrets)
                self._drop_old_reports()
            case _:
                assert_never(event)

    def _drop_old_reports(self) -> None:
        if not self.whole:
            del self.alerts[:-RECENT_REPORTS], self.work.claims[:-RECENT_REPORTS]
