"""Control lines: `standfast: drop R3`, typed in the chat itself."""

import re
from dataclasses import dataclass

from ledger.contract import edits
from ledger.contract.mistyped import HELP, is_mistyped, nearest
from ledger.errors import NotAllowed, StandfastError
from ledger.language.cutting.parts import parts_of
from ledger.language.masking import mask
from ledger.sessions.events import Noticed, PinsSwitched
from ledger.sessions.session import Session
from ledger.text import shortened

_LINE = re.compile(r"[ \t]{0,3}standfast[ \t]?[:：][ \t]*(.*)", re.IGNORECASE)
_VERB = re.compile(r"([A-Za-z]+)\b[ \t:：]*(.*)")
_RULES = re.compile(r"(list|keep|add|remove)\b[ \t:：]*(.*)|[.。!?]*", re.IGNORECASE)
_QUOTED = re.compile(r'"([^"]*)"|\'([^\']*)\'')
# Some clients put quotes around what is typed, and the handoff shows this line in backticks.
_CONTINUE = re.compile(
    r"[ \t]{0,3}[\"`]?standfast ?[:：] {0,4}continue[ :：]{1,4}([^\s\"`]{1,200}?)[.。!]?[\"`]?", re.IGNORECASE
)
_ID = re.compile(r"[A-Z]\d{1,9}")
_BETWEEN_IDS = re.compile(r"[\s,，、和;.。!\[\]]+")
_SWITCH = re.compile(r"(off|on)\b(.*)|(.*)\b(off|on)[.。!]?", re.IGNORECASE)
_ALONE = ("off", "on")
_WITH_ARGUMENT = ("keep", "drop", "restore", "confirm", "dismiss", "guard", "rules")
_FOR_THE_PROXY = ("continue", "rules")
_MISTYPED = "mistyped"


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
    alone = all(_LINE.match(line) or not line.strip() for line in lines)
    controls = [_control(line, alone=alone) for line in lines]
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


def _control(line: str, *, alone: bool) -> Control | None:
    if continues := _CONTINUE.fullmatch(line.rstrip()):
        return Control("continue", continues[1])
    match = _LINE.match(line)
    if not match:
        return None
    words = match[1].strip()
    verb, argument = (found[1].lower(), found[2]) if (found := _VERB.match(words)) else ("", "")
    if verb in _WITH_ARGUMENT or (verb in _ALONE and not argument.strip(".。!")):
        return Control(verb, argument)
    return Control(_MISTYPED, words) if is_mistyped(words, alone=alone) else None


def obey(session: Session, control: Control, item: int, now: float) -> None:
    """`continue` and `rules` are left to the proxy, which can reach beyond the session."""
    try:
        if control.verb == _MISTYPED:
            _help(session, control.argument, now)
        elif control.verb in _ALONE:
            session.emit(PinsSwitched(control.verb == "on", now))
        elif control.verb == "keep":
            if (words := _words(control.argument)) and all(
                word in session.contract.entries for word in words
            ):
                raise NotAllowed(
                    "It takes a rule's words. `standfast: rules keep R1` keeps R1 for the project."
                )
            edits.add(session, control.argument, now, item=item)
        elif control.verb in ("confirm", "dismiss"):
            judge = edits.confirm if control.verb == "confirm" else edits.dismiss
            judge(session, ids_in(session, control), now, item)
        elif control.verb == "guard":
            _switch_guards(session, control.argument, item, now)
        elif control.verb not in _FOR_THE_PROXY:
            change = edits.drop if control.verb == "drop" else edits.restore
            for entry_id in ids_in(session, control):
                change(session, entry_id, now, item)
    except StandfastError as error:
        report_failure(session, control.verb, error, now)


def report_failure(session: Session, verb: str, error: StandfastError, now: float) -> None:
    session.alert("control", f"`standfast: {verb}` failed. {error}", now)
    # The chat is the only place where the user is sure to look.
    session.emit(Noticed(f"Tell the user that their `standfast: {verb}` line failed. {error}"))


def _help(session: Session, words: str, now: float) -> None:
    if words.lower().strip("/-?.! ") in ("", "h", "help"):
        session.emit(Noticed(f"Tell the user: {HELP}"))
        return
    verb = mask(words).split()[0]
    meant = {"remember": "rules add", "forget": "drop"}.get(close := nearest(verb.lower()), close)
    guess = f"Perhaps `standfast: {meant}` was meant. " * (meant not in ("", verb.lower()))
    error = NotAllowed(f"It was not understood, so nothing was changed or kept. {guess}{HELP}")
    report_failure(session, shortened(verb, 30), error, now)


def rules_order(control: Control) -> tuple[str, str]:
    """What a `rules` line asks for, and with which argument."""
    if not (found := _RULES.fullmatch(control.argument)):
        raise NotAllowed(HELP)
    verb, argument = (found[1] or "list").lower(), found[2] or ""
    if verb == "add" and _only_ids(argument):
        verb = "keep"
    # People quote the words as they would for a shell.
    return verb, argument[1:-1] if _QUOTED.fullmatch(argument) else argument


def numbers_in(argument: str) -> list[int]:
    words = _words(argument)
    if not words or not all(re.fullmatch(r"[0-9]{1,9}", word) for word in words):
        raise NotAllowed("Name kept rules by their numbers alone, which `standfast: rules` lists.")
    return [int(word) for word in words]


def _switch_guards(session: Session, argument: str, item: int, now: float) -> None:
    if not (found := _SWITCH.fullmatch(argument)):
        raise NotAllowed("Say `off` or `on` and the rule's id, as in `standfast: guard off R3`.")
    switch = (found[1] or found[4]).lower()
    names = ids_in(session, Control(f"guard {switch}", found[2] or found[3] or ""))
    edits.switch_guards(session, names, now, item, on=switch == "on")


def ids_in(session: Session, control: Control) -> list[str]:
    """Nothing but ids: "drop R3 but not R4" must not drop both."""
    if not _only_ids(control.argument):
        raise NotAllowed(f"Name rules by their ids alone, as in `standfast: {control.verb} R3 R4`.")
    return [edits.find(session, word).id for word in dict.fromkeys(_words(control.argument))]


def _words(argument: str) -> list[str]:
    return [word for word in _BETWEEN_IDS.split(argument.upper()) if word not in ("", "AND", "PLEASE")]


def _only_ids(argument: str) -> bool:
    return bool(words := _words(argument)) and all(map(_ID.fullmatch, words))
