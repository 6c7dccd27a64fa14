"""A typed turn as it is committed, before the reader has cut it into entries."""

from msgspec import Struct


class Part(Struct, frozen=True, omit_defaults=True):
    """A verbatim stretch of the turn."""

    text: str
    pasted: bool = False
    cut: int = 0
    """How many characters before it are left to the archive."""


class Turn(Struct, frozen=True, omit_defaults=True):
    parts: tuple[Part, ...]
    at: float
    number: int = 0
    item: int = 0
    since: int = 0
    window: int = 0
    request: int = 0
    question: str = ""
    """What the agent had just asked."""
    doubtful: bool = False
    """The client may have written it."""

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts)
