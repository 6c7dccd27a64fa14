"""A session's windows: what the model sees now, and what it replied. `boundaries.py` decides when one opens."""

from dataclasses import dataclass, field
from typing import assert_never

from msgspec.structs import replace

from ledger.sessions import events as ev
from ledger.sessions.checkpoint import Checkpoint
from ledger.sessions.rewording import Stamp
from ledger.sessions.view import View, ViewCache

MAX_VIEWS = 4
MAX_SUMMARIES = 4
MAX_STAMPS = 4
_FEW_RUNS = 8
_MOST_FRAGMENTED = 16
_NO_CHECKPOINT = Checkpoint()


@dataclass(eq=False, slots=True)
class Windows:
    opened: list[ev.WindowOpened] = field(default_factory=list)
    turn_counts: list[int] = field(default_factory=list)
    """How many turn requests each window has had."""
    hint: int | None = None
    """The harness's own number for the window."""
    summaries: dict[tuple[int, ...], int] = field(default_factory=dict)
    """The phrases of the latest summaries, each with the last item that it covers."""
    summarised: bool = False
    """A compaction request was answered since the last turn request."""
    truncated: bool = False
    """The usage shows that the server has dropped history from this window."""

    views: list[View] = field(default_factory=list)
    """The latest views. The last is the current one."""
    view_cache: ViewCache = field(default_factory=ViewCache)
    scaffold: dict[str, int] = field(default_factory=dict)
    stamps: tuple[Stamp, ...] = ()
    replied: ev.Replied = field(default_factory=lambda: ev.Replied(0))
    tokens_at_reply: int = 0

    held: dict[str, View] = field(default_factory=dict)
    """What the server keeps under each response's id."""
    last_held: View = field(default_factory=View)
    continued: dict[str, str] = field(default_factory=dict)
    """Each response that went on in another, with that one's id."""
    _fragmented: list[str] = field(default_factory=list)
    """The responses in `held` whose views have many runs."""

    @property
    def number(self) -> int:
        """The number of the current window."""
        return len(self.opened) - 1

    @property
    def view(self) -> View:
        return self.views[-1] if self.views else View()

    @property
    def just_slid(self) -> bool:
        return self.opened[-1].cause == "sliding" and self.turn_counts[-1] <= 1

    def anchored_pins(self) -> set[int]:
        return {anchor.pin for view in (*self.views, self.last_held) for anchor in view.anchors}

    def apply(
        self, event: ev.Anchored | ev.ScaffoldSeen | ev.StampSeen | ev.Warmed | ev.ResponseExtended
    ) -> None:
        match event:
            case ev.Anchored():
                self.views[-1] = replace(self.view, anchors=event.anchors)
            case ev.ScaffoldSeen():
                parts = self.scaffold | event.changed
                self.scaffold = {name: key for name, key in parts.items() if name not in event.gone}
            case ev.StampSeen():
                self.stamps = (*self.stamps, event.stamp)[-MAX_STAMPS:]
            case ev.Warmed():
                self.held[event.response] = View()
            case ev.ResponseExtended():
                self.continued[event.response] = event.by
            case _:
                assert_never(event)

    def open(self, event: ev.WindowOpened, *, keep_checkpoints: bool) -> None:
        if not keep_checkpoints and self.opened and self.opened[-1].checkpoint != _NO_CHECKPOINT:
            self.opened[-1] = replace(self.opened[-1], checkpoint=_NO_CHECKPOINT)
        self.opened.append(event)
        self.turn_counts.append(0)
        self.truncated = False

    def add_view(self, event: ev.Viewed, archived: int) -> None:
        base = View() if event.base is None else self.views[event.base]
        if event.base is not None and event.replaces:
            del self.views[event.base]
        anchors = base.anchors if event.anchors is None else event.anchors
        runs = base.runs[: event.kept] + event.runs
        self.views.append(View(runs, anchors, self.number, event.floor, archived))
        del self.views[:-MAX_VIEWS]
        self.hint, self.summarised = event.hint, False
        self.turn_counts[-1] += 1

    def add_summary(self, event: ev.Summarised, archived: int) -> None:
        self.summaries.pop(event.phrases, None)
        self.summaries[event.phrases] = archived - 1 if event.covers is None else event.covers
        if len(self.summaries) > MAX_SUMMARIES:
            del self.summaries[next(iter(self.summaries))]
        self.summarised = True
        if event.held:
            self.held[event.response] = event.held

    def take_reply(self, event: ev.Replied, tokens: int) -> None:
        self.replied, self.tokens_at_reply = event, tokens
        self.truncated |= event.truncated
        if not (held := event.held):
            return
        view = self.view
        runs, anchors = view.runs[: held.kept] + held.runs, held.anchors
        self.held[event.response] = self.last_held = View(runs, view.anchors if anchors is None else anchors)
        # Many runs come from a client that sends its history anew each time, and so needs no old response.
        if len(runs) > _FEW_RUNS:
            self._fragmented.append(event.response)
            if len(self._fragmented) > _MOST_FRAGMENTED:
                self.held.pop(self._fragmented.pop(0), None)

    def inherit(self, event: ev.Inherited) -> None:
        self.held |= event.held
        self.replied = ev.Replied(len(event.keys), max((pin.number for pin in event.pins), default=0))
        if event.view:
            self.views = [event.view]
