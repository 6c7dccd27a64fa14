"""Points the model at an old item when the user names something that only that item holds.

The pin repeats the user's own word and an address. Nothing of the item enters it.
"""

import re
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from ledger.language.masking import mask
from ledger.prompt import Prompt, Role
from ledger.recovery.history import ROLE_NAMES, is_echo, pointer
from ledger.sessions.events import Noticed
from ledger.sessions.session import Session
from ledger.turns.request_view import RequestView

MAX_CHARACTERS = 3_000_000
"""What one turn may read. Past that, the agent can still search."""
_MOST_POINTERS = 3
_OPENING = 400
MAX_NAMES = 6
_LONGEST_TURN = 2000
_QUOTED = re.compile(r"`([^`\n]{4,80})`|\"([^\"\n]{6,80})\"|[“「『《]([^”」』》\n]{3,80})[”」』》]")
_WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./:@-]*")
# What sets a name apart from a word: it is a path, a file, an identifier, a code or a long number.
_DISTINCTIVE = re.compile(
    r"\w_\w|[a-z][A-Z]|\w\w\.[A-Za-z]|/\w{1,80}/|[A-Za-z][-_]?\d\d|\d[A-Za-z]{1,8}\d|\d{6}|\d[.:]\d{1,4}[.:]\d"
)


class OldItem(NamedTuple):
    holder: str
    """The session in whose archive it lies."""
    window: int
    number: int
    role: Role
    tool: str
    text: str


def _names_in(typed: str) -> list[str]:
    """Ids, paths, identifiers and quoted phrases. Ordinary words would match everywhere."""
    text = mask(typed[:_LONGEST_TURN])
    quoted = [match[match.lastindex or 0].strip() for match in _QUOTED.finditer(text)]
    words = [word.rstrip(".:-/") for word in _WORD.findall(text)]
    names = [word for word in words if 5 <= len(word) <= 120 and _DISTINCTIVE.search(word)]
    return list(dict.fromkeys([*names, *(phrase for phrase in quoted if len(phrase) > 2)]))[:MAX_NAMES]


def names_out_of_sight(session: Session, prompt: Prompt, view: RequestView) -> list[str]:
    """The names in the typed turn that stand neither in a pin nor in the rest of the request."""
    names, contract, shown = _names_in(view.typed), session.contract, session.windows.view
    if not names:
        return []
    items = prompt.items[max(shown.floor - view.offset, 0) :]
    texts = chain(
        (session.pins.by_number[anchor.pin].text for anchor in shown.anchors),
        (entry.text for entry in contract.in_force() if entry.turn < contract.turns),
        (item.text for item in reversed(items) if item.text is not view.typed),
    )
    left = MAX_CHARACTERS
    for text in texts:
        names = [name for name in names if text.find(name, 0, left) < 0]
        if (left := left - len(text)) <= 0 or not names:
            break
    return names


def point_at(session: Session, view: RequestView, names: list[str], latest_first: Iterable[OldItem]) -> None:
    """Tells the model where each name stands, unless that is in an item which it can still see."""
    names, visible = list(names), set(view.numbers[session.windows.view.floor :])
    lines: dict[str, str] = {}
    for item in latest_first:
        is_own = item.holder not in session.archive.taken_up
        for name, at in [(name, at) for name in names if (at := item.text.find(name)) >= 0]:
            if is_own and item.number in visible:
                names.remove(name)
                lines.pop(name, None)
            elif not is_echo(item.role, item.tool, item.text[:_OPENING], item.holder):
                where = pointer(session.id if is_own else item.holder, item.window, item.number)
                lines[name] = (
                    f'The user names "{name}", which has left your context. It is in '
                    f"{where} ({ROLE_NAMES[item.role]}, at character {at})."
                )
                # Any other item may only retell an older one, so the search goes on.
                if item.role in ("result", "user"):
                    names.remove(name)
        if not names:
            break
    if lines:
        advice = "Do not guess: read it with the read_history tool, or with `standfast history read POINTER`."
        session.emit(Noticed(" ".join([*list(lines.values())[:_MOST_POINTERS], advice])))
