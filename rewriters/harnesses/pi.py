"""The Pi coding agent. It sends an id only on some APIs, and never with a compaction."""

import re

from ledger.prompt import Item, RequestKind, Thread, item
from rewriters.harnesses.forms import authorship, tags
from rewriters.harnesses.harness import Clues, Harness

_AGENT = "operating inside pi,"
_SUMMARISER = "You are a context summarization assistant"
_SUMMARIES = ("The conversation history before this point", "The following is a summary of a branch")
_ATTACHED = re.compile(r'<(file|skill) name="')


class Pi(Harness):
    name = "pi"

    def matches(self, clues: Clues) -> bool:
        # With an Anthropic login, a line that claims to be Claude Code comes first.
        opening = clues.instructions[:400]
        return _AGENT in opening or _SUMMARISER in opening

    def thread(self, clues: Clues) -> Thread:
        return Thread(id=clues.headers.get("session_id", ""))

    def kind(self, clues: Clues, items: list[Item]) -> RequestKind:
        return "compaction" if _SUMMARISER in clues.instructions[:400] else "turn"

    def read_part(self, text: str) -> Item:
        if text.startswith(_SUMMARIES):
            return item("summary", text)
        typed = tags.without_blocks(text, _ATTACHED)
        if (
            authorship.SHELL_ESCAPE.match(text)
            or text.startswith("Attached image(s) from tool result")
            or not typed.strip()
        ):
            return item("context", text)
        return item("user", typed)


HARNESS = Pi()
