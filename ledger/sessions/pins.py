"""The pins that a session has rendered, and what the next one must take into account."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import assert_never

from ledger.sessions import events as ev
from ledger.sessions.view import Spot

MAX_NOTICES = 8
RECENT_PINS = 8

PinsEvent = ev.WindowOpened | ev.Anchored | ev.Noticed | ev.SpotsRefused | ev.BudgetCut | ev.PinsSwitched


@dataclass(eq=False, slots=True)
class Pins:
    by_number: dict[int, ev.Pin] = field(default_factory=dict)
    made: int = 0
    """The latest pin's number."""
    on: bool = True
    switched_by: str = ""
    """The admin who last switched them, if that was not the user."""
    owes_window_pin: bool = False
    tokens_at_rules: int = 0
    """The archive's tokens when a pin last stated the rules."""
    refused: tuple[Spot, ...] = ()
    """Where the upstream has refused a pin in this window."""
    budget: int | None = None
    """Set once a pin has proved too large for this session."""
    notices: list[str] = field(default_factory=list)
    """What the next pin has to tell the model."""

    def apply(self, event: PinsEvent) -> None:
        match event:
            case ev.WindowOpened():
                if event.cause != "sliding":
                    self.owes_window_pin, self.refused = True, ()
            case ev.Anchored():
                if event.owes is not None:
                    self.owes_window_pin = event.owes
            case ev.Noticed():
                self.notices = [*(text for text in self.notices if text != event.text), event.text]
                del self.notices[:-MAX_NOTICES]
            case ev.SpotsRefused():
                self.refused = event.spots
            case ev.BudgetCut():
                self.budget = event.tokens
            case ev.PinsSwitched():
                self.on, self.switched_by = event.on, event.actor
            case _:
                assert_never(event)

    def add(self, pin: ev.Pin, tokens: int) -> None:
        self.by_number[pin.number], self.made = pin, max(pin.number, self.made)
        self.notices = [text for text in self.notices if text not in pin.notices]
        if pin.kind in ("window", "reminder"):
            self.owes_window_pin, self.tokens_at_rules = False, tokens

    def release(self, anchored: Container[int], turn_item: int) -> None:
        """Keep only the pins in view, the latest few, and the objections of the current turn."""
        self.by_number = {
            number: pin
            for number, pin in self.by_number.items()
            if number in anchored
            or number > self.made - RECENT_PINS
            or (pin.kind in ev.OBJECTIONS and pin.since > turn_item)
        }

    def inherit(self, event: ev.Inherited, *, owes_window_pin: bool) -> None:
        self.by_number = {pin.number: pin for pin in event.pins}
        self.made, self.owes_window_pin = max(self.by_number, default=0), owes_window_pin
