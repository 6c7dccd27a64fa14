"""Brings shorthand, swearing and slips of the finger down to the words that the tables know."""

from collections.abc import Collection
from difflib import get_close_matches

from ledger.guards.patterns import table

_SPELLINGS = {
    "you": "u",
    "are": "r(?= not)",
    "you're": "youre",
    "your": "ur",
    "don't": "dont|dnt|don;t|do'nt|dont't|donot",
    "never": "nvr",
    "without": "w/o",
    "with": "w/",
    "before": "b4|befor|beofre",
    "until": "till?|untill",
    "i'll": "ill(?= [a-z])|i'?m (gonna|going to)",
    "": r"u[mh]+|(the )?fuck|(fuck|frigg|freak|eff)in[g']?|f\*+(ing)?|(god ?)?damn(ed)?|bloody|the hell",
}
_SHORTEST_SLIP = 4
_ALIKE = 0.88


def respelt(text: str) -> str:
    for word, others in _SPELLINGS.items():
        text = table(others, before=r"(?<![\w./`'-])", after=r"(?![\w/`'-]|\.\w)").sub(word, text)
    return text


def corrected(word: str, known: Collection[str]) -> str:
    """The known word that this is a slip for, if there is one. A change of ending is no slip."""
    if len(word) < _SHORTEST_SLIP or not word.isalpha():
        return ""
    swaps = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(1, len(word) - 1))
    if swapped := next((swap for swap in swaps if swap in known), ""):
        return swapped
    near = [one for one in known if one[:2] == word[:2] and one[-1] == word[-1] and len(one) > 5]
    return next(iter(get_close_matches(word, near, 1, _ALIKE)), "")
