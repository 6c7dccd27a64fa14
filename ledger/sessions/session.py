"""A session: the sum of its events.

Every change of state is in `Session.apply`. The core decides by calling `emit`, so that a later decision
about the same request sees the earlier ones; the caller then stores what is `pending`, or drops the session.
"""

from dataclasses import dataclass, field
from typing import Any, TypeVar, assert_never

from msgspec.structs import replace

from ledger.checkpoint import Checkpoint, Note, Work
from ledger.contract.entry import NO_ITEM, Change, Entry, Label
from ledger.contract.turn import Turn
from ledger.evidence.observation import Action
from ledger.prompt import Item, Role
from ledger.sessions import events as ev
from ledger.sessions.rewording import Stamp
from ledger.sessions.view import Spot, Unrolled, View

MAX_VIEWS = 4
MAX_OPEN_CALLS = 256
MAX_NOTICES = 8
MAX_SUMMARIES = 4
MAX_STAMPS = 4
RECENT_REPORTS = 64
"""How many alerts, and how many claims, a session at work remembers."""
RECENT_PINS = 8
_FEW_RUNS = 8
_MOST_RAGGED = 16
_NO_CHECKPOINT = Checkpoint()

K = TypeVar("K")
T = TypeVar("T")


@dataclass(eq=False, slots=True)
class Session:
    id: str
    whole: bool = False
    """Loaded to be read, so it keeps every alert, claim, pin and checkpoint. At work it keeps those in use."""
    opened: ev.SessionOpened = field(default_factory=lambda: ev.SessionOpened("", "", 0))
    project: str = ""
    requests: int = 0
    updated: float = 0
    taken_up: dict[str, int] = field(default_factory=dict)
    """The sessions that it continues, oldest first, each with the archive's size at the time."""

    # The archive's outline, by item number.
    keys: list[int] = field(default_factory=list)
    roles: list[Role] = field(default_factory=list)
    latest: dict[int, int] = field(default_factory=dict)
    repeated: set[int] = field(default_factory=set)
    phrases: dict[int, int] = field(default_factory=dict)
    inherited: int = 0
    tokens: int = 0

    # What the model sees. The last view is the current one.
    views: list[View] = field(default_factory=list)
    unrolled: Unrolled = field(default_factory=Unrolled)
    windows: list[ev.WindowOpened] = field(default_factory=list)
    turns_per_window: list[int] = field(default_factory=list)
    hint: int | None = None
    scaffold: dict[str, int] = field(default_factory=dict)
    held: dict[str, View] = field(default_factory=dict)
    ragged: list[str] = field(default_factory=list)
    """The responses in `held` whose views have many runs."""
    continued: dict[str, str] = field(default_factory=dict)
    last_held: View = field(default_factory=View)
    replied: ev.Replied = field(default_factory=lambda: ev.Replied(0))
    tokens_at_reply: int = 0
    summaries: dict[tuple[int, ...], int] = field(default_factory=dict)
    """The phrases of the latest summaries, each with the last item that it covers."""
    previewed: set[int] = field(default_factory=set)
    """Items that only a compaction request has shown so far."""
    stamps: tuple[Stamp, ...] = ()
    summarised: bool = False
    truncated: bool = False

    entries: dict[str, Entry] = field(default_factory=dict)
    guarded: dict[str, Entry] = field(default_factory=dict)
    """The entries in force that have a guard, so that a tool call need not walk them all."""
    conditions: dict[str, Entry] = field(default_factory=dict)
    """The acceptance entries in force."""
    unreviewed: dict[str, Entry] = field(default_factory=dict)
    """Those in force that still have the label which the first release gave them."""
    unread: list[Turn] = field(default_factory=list)
    consulted: ev.Consulted = field(default_factory=ev.Consulted)
    turns: int = 0
    turn_item: int = NO_ITEM
    turn_open: bool = False
    question: str = ""
    confirmed: bool = False

    pins: dict[int, ev.Pin] = field(default_factory=dict)
    pins_made: int = 0
    pins_on: bool = True
    owes_window_pin: bool = False
    tokens_at_rules: int = 0
    refused: tuple[Spot, ...] = ()
    budget: int | None = None
    notices: list[str] = field(default_factory=list)

    calls: dict[str, ev.Called] = field(default_factory=dict)
    running: dict[str, ev.Called] = field(default_factory=dict)
    actions: dict[int, tuple[str, Action]] = field(default_factory=dict)
    """The latest open calls by item, with their arguments, as they were read. It only saves reading twice."""
    work: Work = field(default_factory=Work)
    notes: dict[str, list[Note]] = field(default_factory=dict)
    claims: list[ev.Claimed] = field(default_factory=list)
    alerts: list[ev.Alerted] = field(default_factory=list)
    alerts_raised: int = 0

    # Not yet stored.
    pending: list[ev.Event] = field(default_factory=list)
    pending_items: list[tuple[int, Item]] = field(default_factory=list)
    pending_marks: list[int] = field(default_factory=list)

    @property
    def user(self) -> str:
        return self.opened.user

    @property
    def window(self) -> int:
        return len(self.windows) - 1

    @property
    def view(self) -> View:
        return self.views[-1] if self.views else View()

    @property
    def just_slid(self) -> bool:
        return self.windows[-1].cause == "sliding" and self.turns_per_window[-1] <= 1

    @property
    def title(self) -> str:
        """The first request, rule or condition, or else the first words."""
        typed = [e for e in self.entries.values() if e.source == "typed" and not e.passing]
        if not typed:
            return self.unread[0].text.strip() if self.unread else ""
        return min(typed, key=lambda entry: bool(entry.labelled_by) and entry.id[0] == "S").text

    @property
    def unasked(self) -> int:
        """How many turns were typed since the extractor was last asked. Nobody types to a sub-agent."""
        return self.turns - self.consulted.asked if self.opened.relation in ("main", "fork") else 0

    def in_force(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.in_force]

    def said_at(self, number: int) -> list[Entry]:
        return [e for e in self.entries.values() if e.item == number or number in e.restated]

    def said_alike(self, entry: Entry) -> list[Entry]:
        """An entry in force, with the quoted copies that later turns made by saying it again."""
        copies = (e for e in self.in_force() if e.item in entry.restated and e.whole == entry.whole)
        return [entry, *copies]

    def emit(self, event: ev.Event) -> None:
        self.apply(event)
        self.pending.append(event)

    def alert(self, kind: str, message: str, at: float, entries: tuple[str, ...] = ()) -> None:
        self.emit(ev.Alerted(kind, message, at, self.requests, entries))

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.Requested():
                self.requests, self.updated = self.requests + 1, event.at
            case ev.Archived():
                if event.previewed:
                    self.previewed.update(range(len(self.keys), len(self.keys) + len(event.keys)))
                self._archive(event.keys, event.roles)
                self.phrases.update(event.phrases)
                self.tokens += event.tokens
            case ev.Viewed():
                self._view(event)
            case ev.Replied():
                self._reply(event)
            case ev.Called():
                _put(self.calls, event.call_id, event)
            case ev.Observed():
                if (call := self.calls.pop(event.call_id, None)) and event.running:
                    _put(self.running, event.running, self.running.get(event.running, call))
                if event.writes or event.check or event.plan is not None or event.outcomes:
                    self.work = self.work.after(event.writes, event.check, event.plan, event.outcomes)
            case ev.SessionOpened():
                self.opened, self.updated = event, event.at
                self.windows, self.turns_per_window = [ev.WindowOpened(0, "start", event.at)], [0]
            case ev.Inherited():
                self._inherit(event)
            case ev.TookUp():
                self.taken_up[event.session] = len(self.keys)
                self.work = self.work.after(event.work.files, None, self.work.steps or event.work.steps, {})
            case ev.ProjectSet():
                self.project = event.project
            case ev.WindowOpened():
                if not self.whole and self.windows[-1].checkpoint != _NO_CHECKPOINT:
                    self.windows[-1] = replace(self.windows[-1], checkpoint=_NO_CHECKPOINT)
                self.windows.append(event)
                self.turns_per_window.append(0)
                self.truncated = False
                if event.cause != "sliding":
                    self.owes_window_pin, self.refused = True, ()
            case ev.ScaffoldSeen():
                parts = self.scaffold | event.changed
                self.scaffold = {name: key for name, key in parts.items() if name not in event.gone}
            case ev.StampSeen():
                self.stamps = (*self.stamps, event.stamp)[-MAX_STAMPS:]
            case ev.TurnTyped():
                self.turns, self.turn_item, self.turn_open = self.turns + 1, event.item, True
                self.question, self.confirmed = "", event.answers
                self.unread += [event.turn] if event.turn else []
            case ev.TurnRead():
                del self.unread[0]
            case ev.Consulted():
                self.consulted = event
            case ev.EntryAdded():
                self._enter(event.entry)
            case ev.EntryChanged():
                self._change(event.id, event.change, status=event.change.status)
            case ev.EntryRestated():
                entry = self.entries[event.id]
                self._enter(replace(entry, restated=(*entry.restated[-7:], event.item)))
            case ev.EntryRelabelled():
                self._relabel(event)
            case ev.EntriesLinked():
                links = "conflicts" if event.how == "conflict" else "exceptions"
                others = (*getattr(self.entries[event.id], links), event.change.by)
                self._change(event.id, event.change, **{links: others})
            case ev.EvidenceWeighed():
                self._enter(replace(self.entries[event.id], proof=event.proof))
            case ev.Attested():
                self._change(event.id, event.change, attested=event.item)
            case ev.Pinned():
                self._pin(event.pin)
            case ev.Anchored():
                self.views[-1] = replace(self.view, anchors=event.anchors)
                self.owes_window_pin = self.owes_window_pin if event.owes is None else event.owes
            case ev.SpotsRefused():
                self.refused = event.spots
            case ev.BudgetCut():
                self.budget = event.tokens
            case ev.PinsSwitched():
                self.pins_on = event.on
            case ev.Summarised():
                self.summaries.pop(event.phrases, None)
                covers = len(self.keys) - 1 if event.covers is None else event.covers
                _put(self.summaries, event.phrases, covers, MAX_SUMMARIES)
                self.summarised = True
                if event.held:
                    self.held[event.response] = event.held
            case ev.Warmed():
                self.held[event.response] = View()
            case ev.ResponseExtended():
                self.continued[event.response] = event.by
            case ev.Claimed():
                self._report(self.claims, event)
            case ev.Alerted():
                self._report(self.alerts, event)
                self.alerts_raised += 1
            case ev.Noticed():
                self.notices = [*(text for text in self.notices if text != event.text), event.text]
                del self.notices[:-MAX_NOTICES]
            case ev.NoteWritten():
                self.notes.setdefault(event.note.name, []).append(event.note)
            case ev.NoteDeleted():
                self.notes.pop(event.name, None)
            case _:
                assert_never(event)

    def _archive(self, keys: tuple[int, ...], roles: tuple[Role, ...]) -> None:
        for number, key in enumerate(keys, len(self.keys)):
            if key in self.latest:
                self.repeated.add(key)
            self.latest[key] = number
        self.keys += keys
        self.roles += roles

    def _view(self, event: ev.Viewed) -> None:
        base = View() if event.base is None else self.views[event.base]
        if event.base is not None and event.replaces:
            del self.views[event.base]
        anchors = base.anchors if event.anchors is None else event.anchors
        runs = base.runs[: event.kept] + event.runs
        self.views.append(View(runs, anchors, self.window, event.floor, len(self.keys)))
        del self.views[:-MAX_VIEWS]
        self.hint, self.summarised = event.hint, False
        self.previewed.clear()
        self.turns_per_window[-1] += 1

    def _reply(self, event: ev.Replied) -> None:
        if event.pins != self.replied.pins and not self.whole:
            self._release_pins()
        self.replied, self.tokens_at_reply = event, self.tokens
        self.truncated |= event.truncated
        if event.held:
            self._hold(event.response, event.held)
        if event.ends_turn:
            self.turn_open, self.question, self.confirmed = False, event.question, False

    def _report(self, reports: list[T], report: T) -> None:
        reports.append(report)
        if not self.whole:
            del reports[:-RECENT_REPORTS]

    def _release_pins(self) -> None:
        """Only once a new pin is accepted: until then a refusal may bring the old ones back."""
        anchored = {anchor.pin for view in (*self.views, self.last_held) for anchor in view.anchors}
        self.pins = {
            number: pin
            for number, pin in self.pins.items()
            if number in anchored
            or number > self.pins_made - RECENT_PINS
            or (pin.kind == "gate" and pin.since > self.turn_item)
        }

    def _hold(self, response: str, held: ev.Held) -> None:
        view = self.view
        runs, anchors = view.runs[: held.kept] + held.runs, held.anchors
        self.held[response] = self.last_held = View(runs, view.anchors if anchors is None else anchors)
        # Many runs come of a client that sends its history anew each time, and so needs no old response.
        if len(runs) > _FEW_RUNS:
            self.ragged.append(response)
            if len(self.ragged) > _MOST_RAGGED:
                self.held.pop(self.ragged.pop(0), None)

    def _inherit(self, event: ev.Inherited) -> None:
        self.entries, self.guarded, self.conditions, self.unreviewed = {}, {}, {}, {}
        for entry in event.entries:
            self._enter(replace(entry, request=0))  # that number counts the parent's requests
        self.turns, self.work, self.phrases = event.turns, event.work, dict(event.phrases)
        judged = [entry for entry in event.entries if entry.labelled_by == "model"]
        through = max([0, *(entry.turn for entry in judged)])
        self.consulted = ev.Consulted(
            through, through, next((e.id for e in judged[::-1] if e.kind == "goal"), "")
        )
        self._archive(event.keys, event.roles)
        self.inherited = len(event.keys)
        self.held |= event.held
        self.pins = {pin.number: pin for pin in event.pins}
        self.pins_made = max(self.pins, default=0)
        self.replied = ev.Replied(self.inherited, self.pins_made)
        self.owes_window_pin = self.opened.relation == "subagent"
        if event.view:
            self.views = [event.view]

    def _relabel(self, event: ev.EntryRelabelled) -> None:
        entry = self.entries[event.id]
        guard = None if event.kind == "said" else event.guard or entry.guard
        labels = {"kind": event.kind, "score": event.score, "passing": event.passing, "guard": guard}
        change = replace(event.change, was=Label(entry.kind, entry.score, entry.labelled_by, entry.guard))
        self._change(event.id, change, labelled_by=event.by or entry.labelled_by, **labels)

    def _change(self, entry_id: str, change: Change, **fields: Any) -> None:
        entry = self.entries[entry_id]
        self._enter(replace(entry, history=(*entry.history, change), **fields))

    def _enter(self, entry: Entry) -> None:
        self.entries[entry.id] = entry
        for index, listed in (
            (self.guarded, entry.guard),
            (self.conditions, entry.kind == "acceptance"),
            (self.unreviewed, entry.source == "typed" and entry.kind != "said" and not entry.labelled_by),
        ):
            if listed and entry.in_force:
                index[entry.id] = entry
            else:
                index.pop(entry.id, None)

    def _pin(self, pin: ev.Pin) -> None:
        self.pins[pin.number], self.pins_made = pin, max(pin.number, self.pins_made)
        self.notices = [text for text in self.notices if text not in pin.notices]
        self.turn_open |= pin.kind == "gate"
        if pin.kind in ("window", "reminder"):
            self.owes_window_pin, self.tokens_at_rules = False, self.tokens


def _put(latest: dict[K, T], key: K, value: T, most: int = MAX_OPEN_CALLS) -> None:
    latest[key] = value
    if len(latest) > most:
        del latest[next(iter(latest))]
