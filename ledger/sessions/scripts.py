"""Exchanges that a client writes both halves of, to hand the model a file, a listing or a command's output."""

import re
from collections.abc import Sequence

from ledger.language.cutting.cues import BINDING
from ledger.prompt import Item

_ACKNOWLEDGES = re.compile(
    r"(?i)\W{0,4}(?:ok(?:ay)?|got it|understood|acknowledged|noted|thanks|thank you|sure|alright|will do"
    r"|i understand|i see|好的|收到|明白)(?![a-z])"
)
_LONGEST_ACKNOWLEDGEMENT = 200
_REPORTS = re.compile(
    r"(?i)\s{0,8}(?:here (?:is|are)\b|i(?: have|'ve)? \W?(?:added|applied|committed|edited|ran|switched|updated)\b"
    r"|i am not sharing\b)"
)
_MOST_LINES = 3
_LONGEST_OPENING = 600


def is_acknowledged(items: Sequence[Item], index: int) -> bool:
    """Whether the item is a message that is answered with a bare nod. Only the ledger knows who nodded."""
    following = items[index + 1 : index + 3]
    return (
        items[index].role in ("user", "context", "summary", "result")
        and not items[index].call_id
        and [other.role for other in following[:1]] == ["assistant"]
        and not any(other.role == "call" for other in following)
        and len(following[0].text) <= _LONGEST_ACKNOWLEDGEMENT
        and bool(_ACKNOWLEDGES.match(following[0].text))
    )


def hands_over(text: str) -> bool:
    """Whether a scripted message holds material. Otherwise it may be something that the user once said."""
    opening, _, rest = text.lstrip().partition("\n\n")
    # A person's words above a paste, whose real answer went by while the proxy was not recording.
    typed = rest and len(opening) <= _LONGEST_OPENING and "```" not in text and not _REPORTS.match(text)
    if typed and BINDING.search(opening):
        return False
    lines = [line for line in text.splitlines() if line.strip()]
    listed = all(re.match(r"\s{0,8}(?:[-*•]|\d{1,2}[.)]) ", line) for line in lines[_MOST_LINES:])
    return "```" in text or bool(_REPORTS.match(text)) or not listed
