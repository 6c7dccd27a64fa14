"""Control lines: `standfast: drop R3`, typed in the chat itself."""

import re
from dataclasses import dataclass

from ledger.contract import edits
from ledger.errors import NotAllowed, StandfastError
from ledger.language.cutting.parts import parts_of
from ledger.sessions.events import Noticed, PinsSwitched
from ledger.sessions.session import Session

_LINE = re.compile(r"[ \t]{0,3}standfast[ \t]?[:：][ \t]*([A-Za-z]+)\b[ \t:：]*(.*)", re.IGNORECASE)
# Some clients put quotes around what is typed, and the handoff shows this line in backticks.
_CONTINUE = re.compile(
    r"[ \t]{0,3}[\"`]?standfast ?[:：] {0,4}continue[ :：]{1,4}([^\s\"`]{1,200}?)[.。!]?[\"`]?", re.IGNORECASE
)
_ID = re.compile(r"[A-Z]\d{1,9}")
_BETWEEN_IDS = re.compile(r"[\s,，、和;.。!\[\]]+")
_SWITCH = re.compile(r"(off|on)\b(.*)|(.*)\b(off|on)[.。!]?", re.IGNORECASE)
_ALONE = ("off", "on")
_WITH_ARGUMENT = ("keep", "drop", "restore", "confirm", "dismiss", "guard")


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
    if plain and any(controls[:start]) and lines[start - 1].strip() and _opens_with_paste(rest):
        start = 0
    if any(controls[stop:]) and _runs_on(rest, set_apart=not lines[stop].strip()):
        stop = len(lines)
    return [control for control in controls[:start] + controls[stop:] if control], "".join(lines[start:stop])


def _opens_with_paste(text: str) -> bool:
    return parts_of(text)[0].pasted and not text.lstrip().startswith(("```", ">"))


def _runs_on(text: str, *, set_apart: bool) -> bool:
    """Whether what comes next belongs to something that the text has handed over."""
    if text.count("```") % 2 or text.rstrip().endswith((":", "：")):
        return True
    if text.rstrip().endswith("```"):
        return False
    # "Here is the page:" hands over the lines below it, even if they read like prose.
    handed = any(line.rstrip().endswith((":", "：")) for line in text.splitlines())
    return not set_apart and (handed or any(part.pasted for part in parts_of(text)))


def _control(line: str) -> Control | None:
    if continues := _CONTINUE.fullmatch(line.rstrip()):
        return Control("continue", continues[1])
    match = _LINE.match(line)
    if not match:
        return None
    verb, argument = match[1].lower(), match[2].strip()
    known = verb in _WITH_ARGUMENT or (verb in _ALONE and not argument.strip(".。!"))
    return Control(verb, argument) if known else None


def obey(session: Session, control: Control, item: int, now: float) -> None:
    """`continue` is left to the proxy, which can reach other sessions."""
    try:
        if control.verb in _ALONE:
            session.emit(PinsSwitched(control.verb == "on", now))
        elif control.verb == "keep":
            edits.add(session, control.argument, now, item=item)
        elif control.verb in ("confirm", "dismiss"):
            judge = edits.confirm if control.verb == "confirm" else edits.dismiss
            judge(session, _ids(session, control), now, item)
        elif control.verb == "guard":
            _switch_guards(session, control.argument, item, now)
        elif control.verb != "continue":
            change = edits.drop if control.verb == "drop" else edits.restore
            for entry_id in _ids(session, control):
                change(session, entry_id, now, item)
    except StandfastError as error:
        session.alert("control", f"`standfast: {control.verb}` failed. {error}", now)
        # The chat is the only place where the user is sure to look.
        session.emit(Noticed(f"Tell the user that their `standfast: {control.verb}` line failed. {error}"))


def _switch_guards(session: Session, argument: str, item: int, now: float) -> None:
    if not (found := _SWITCH.fullmatch(argument)):
        raise NotAllowed("Say `off` or `on` and the entry's id, as in `standfast: guard off R3`.")
    switch = (found[1] or found[4]).lower()
    names = _ids(session, Control(f"guard {switch}", found[2] or found[3] or ""))
    edits.switch_guards(session, names, now, item, on=switch == "on")


def _ids(session: Session, control: Control) -> list[str]:
    """Nothing but ids: "drop R3 but not R4" must not drop both."""
    words = [
        word for word in _BETWEEN_IDS.split(control.argument.upper()) if word not in ("", "AND", "PLEASE")
    ]
    if not words or not all(_ID.fullmatch(word) for word in words):
        raise NotAllowed(f"Name entries by their ids alone, as in `standfast: {control.verb} R3 R4`.")
    return [edits.find(session, word).id for word in dict.fromkeys(words)]
