"""What a page or a form is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from ledger.errors import NotAllowed
from proxy.operations.access import Access

Choice = TypeVar("Choice", bound=str)
_MOST_DIGITS = 15


@dataclass(frozen=True, slots=True)
class Visit:
    access: Access
    path: str
    values: Mapping[str, str]
    """From the path, the query and the form."""
    zone: str
    """The browser's time zone."""

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")

    def number(self, name: str) -> int:
        text = self[name].strip() or "0"
        if not text.isdecimal() or len(text) > _MOST_DIGITS:
            raise NotAllowed(f"`{name}` must be a whole number.")
        return int(text)

    def choice(self, name: str, choices: tuple[Choice, ...]) -> Choice:
        """The first choice is the default."""
        for choice in choices:
            if self[name] in (choice, ""):
                return choice
        raise NotAllowed(f"`{name}` must be one of {', '.join(choices)}.")
