"""Control lines: `standfast: drop R3`, typed in the chat itself."""

import re
from dataclasses import dataclass

from ledger.contract import edits
from ledger.errors import NotAllowed, StandfastError
from ledger.language.reading import read_turn
from ledger.sessions.events import Noticed, PinsSwitched
from ledger.sessions.session import Session

_LINE = re.compile(r"[ \t]{0,3}standfast[ \t]?[:：][ \t]*([A-Za-z]+)\b[ \t:：]*(.*)", re.IGNORECASE)
_ALONE = ("off", "on")
_WITH_ARGUMENT = ("keep", "drop", "restore")


@dataclass(frozen=True, slots=True)
class Control:
    verb: str
    argument: str


def split(text: str) -> tuple[list[Control], str]:
    """A turn's control lines, and the rest of it.

    They count only at its very start or end, so that a line inside a pasted page or log gives no orders.
    """
    if "standfast" not in f"{text[:200]}{text[-edits.MAX_ENTRY_CHARACTERS :]}".lower():
        return [], text
    lines = text.strip().splitlines(keepends=True)
    controls = [_control(line) for line in lines]
    plain = [index for index, line in enumerate(lines) if not controls[index] and line.strip()]
    start, stop = (plain[0], plain[-1] + 1) if plain else (len(lines), len(lines))
    rest = "".join(lines[start:stop])
    set_apart = stop < len(lines) and not lines[stop].strip()
    if any(controls[stop:]) and (rest.count("```") % 2 or (not set_apart and read_turn(rest).pasted)):
        stop, rest = len(lines), "".join(lines[start:])
    return [control for control in controls[:start] + controls[stop:] if control], rest


def _control(line: str) -> Control | None:
    match = _LINE.match(line)
    if not match:
        return None
    verb, argument = match[1].lower(), match[2].strip()
    known = verb in _WITH_ARGUMENT or (verb in _ALONE and not argument.strip(".。!"))
    return Control(verb, argument) if known else None


def obey(session: Session, control: Control, item: int, now: float) -> None:
    try:
        if control.verb in _ALONE:
            session.emit(PinsSwitched(control.verb == "on", now))
        elif control.verb == "keep":
            edits.add(session, control.argument, now, item=item)
        else:
            change = edits.drop if control.verb == "drop" else edits.restore
            ids = re.findall(r"\b[A-Za-z]\d+\b", control.argument)
            if not ids:
                raise NotAllowed(f"Name an entry by its id, as in `standfast: {control.verb} R3`.")
            for entry_id in ids:
                change(session, entry_id, now, item)
    except StandfastError as error:
        session.alert("control", f"`standfast: {control.verb}` failed. {error}", now)
        # The chat is the only place where the user is sure to look.
        session.emit(Noticed(f"Tell the user that their `standfast: {control.verb}` line failed. {error}"))
