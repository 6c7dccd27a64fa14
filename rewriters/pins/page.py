"""The page on which a pin is laid out: it takes lines for as long as they fit."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

Counter = Callable[[str], int]

# It errs on the high side, so that a pin counted this way stays within its budget.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|\d{1,3}|\n|\S")
_RARE = re.compile("[\u0700-\u08ff\u0f00-\u1dff\u2190-\u2fff\u3100-\u4dff\ua000-\uabff\ue000-\ufeff]")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_JUMBLE = re.compile(r"(?<![a-z])[b-df-hj-np-tv-xz]{3}|[a-z]\d|\d[a-z]| \d")


def estimate(text: str) -> int:
    """Rare characters are spelled byte by byte, and hashes a letter or two at a time."""
    extra = 2 * len(_RARE.findall(text)) + 3 * len(_ASTRAL.findall(text)) + len(_JUMBLE.findall(text))
    return len(_PIECE.findall(text)) + extra


class Line(NamedTuple):
    words: str
    label: str = "-"
    lead: str = ""
    """What the words follow on from. Lines of one turn that share it stand under one copy."""
    order: tuple[int, int] = (0, 0)


class Page:
    def __init__(self, headings: Mapping[str, str], tokens: int, characters: int, count: Counter) -> None:
        self.tokens, self.characters = tokens, characters
        """The room that is left."""
        self._headings, self._count = headings, count
        self._sections: dict[str, list[Line]] = {}
        self._leads: set[tuple[str, int, str]] = set()

    def __bool__(self) -> bool:
        return bool(self._sections)

    def __contains__(self, section: str) -> bool:
        return section in self._sections

    def add(self, section: str, line: Line, *, floor: int = 0, binding: bool = False) -> bool:
        """Add the line if that leaves `floor` tokens. Only a `binding` one may go past the characters."""
        lead = (section, line.order[0], line.lead)
        added = "".join(
            (
                "" if section in self._sections else f"\n{self._headings[section]}\n",
                f"- {line.lead}\n" if line.lead and lead not in self._leads else "",
                f"{'  ' if line.lead else ''}{line.label} {line.words}\n",
            )
        )
        if len(added) > 8 * (self.tokens - floor) or (len(added) > self.characters and not binding):
            return False
        cost = self._count(added)
        if self.tokens - cost < floor:
            return False
        self.tokens, self.characters = self.tokens - cost, self.characters - len(added)
        self._sections.setdefault(section, []).append(line)
        self._leads.add(lead)
        return True

    def spend(self, text: str) -> bool:
        """Take the room for text that will be `put` later, if there is that much."""
        if len(text) > self.characters or (cost := self._count(text)) > self.tokens:
            return False
        self.tokens, self.characters = self.tokens - cost, self.characters - len(text)
        return True

    def put(self, section: str, line: Line) -> None:
        self._sections.setdefault(section, []).append(line)

    def has_as_lead(self, line: Line, section: str) -> bool:
        """Whether the line's words already lead into others of its turn."""
        return not line.lead and (section, line.order[0], line.words) in self._leads

    def lines(self) -> Iterator[str]:
        for section, heading in self._headings.items():
            if section not in self._sections:
                continue
            yield from ("", heading)
            groups: dict[object, list[Line]] = {}
            for number, line in enumerate(sorted(self._sections[section], key=lambda line: line.order)):
                groups.setdefault((line.order[0], line.lead) if line.lead else number, []).append(line)
            for first, *rest in groups.values():
                if rest:
                    yield f"- {first.lead}"
                    yield from (f"  {line.label} {line.words}" for line in (first, *rest))
                else:
                    yield " ".join(filter(None, (first.label, first.lead, first.words)))
