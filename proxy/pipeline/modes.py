"""How strictly one request is held to the contract: as the settings say, unless its own headers say otherwise."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar, get_args

from ledger.prompt import GuardMode, GuardModes
from ledger.sessions.events import ModesSet
from ledger.sessions.session import Session
from proxy.rejection import Rejection
from proxy.settings import GateMode, Settings

Mode = TypeVar("Mode", bound=str)

GUARD_MODES: tuple[GuardMode, ...] = get_args(GuardMode)
GATE_MODES: tuple[GateMode, ...] = get_args(GateMode)
_LONGEST_RUN = 32


class Modes(NamedTuple):
    guard: GuardModes
    gate: str
    run: str

    def record(self, transaction: object, session: Session, *request: object) -> None:
        """A turn hook. It lets `contract show` and `status` say what holds in this session."""
        if session.modes != (modes := ModesSet(*self)):
            session.emit(modes)


def modes_for(settings: Settings, headers: Mapping[str, str]) -> Modes:
    """Raises `Rejection`, since a misspelt mode would leave an agent unguarded without a word."""
    guard = _asked(headers, "x-standfast-guard", GUARD_MODES) or settings.guard
    gate = _asked(headers, "x-standfast-gate", GATE_MODES) or settings.gate
    run = headers.get("x-standfast-run", "")[:_LONGEST_RUN]
    return Modes(GuardModes(guard, max(guard, settings.guard, key=GUARD_MODES.index)), gate, run)


def _asked(headers: Mapping[str, str], name: str, known: tuple[Mode, ...]) -> Mode | None:
    if not (word := headers.get(name, "").strip().lower()):
        return None
    if word not in known:
        raise Rejection(400, "unknown_mode", f"`{name}` must be one of: {', '.join(known)}.")
    return next(mode for mode in known if mode == word)
