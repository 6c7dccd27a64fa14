"""The Pi coding agent. It sends an id only on some APIs, and never with a compaction."""

import re

from ledger.prompt import Item, RequestKind, Thread, item
from rewriters.harnesses import authorship
from rewriters.harnesses.harness import Clues, Harness

_AGENT = "operating inside pi,"
_SUMMARISER = "You are a context summarization assistant"
_SUMMARIES = ("The conversation history before this point", "The following is a summary of a branch")
_SHELL_ESCAPE = re.compile(r"Ran `.{1,4000}?`\n(?:```|\(no output\))", re.DOTALL)
_ATTACHED = re.compile(r'<(file|skill) name="')


class Pi(Harness):
    name = "pi"

    def matches(self, clues: Clues) -> bool:
        return _AGENT in clues.instructions[:400] or clues.instructions.startswith(_SUMMARISER)

    def thread(self, clues: Clues) -> Thread:
        return Thread(id=clues.headers.get("session_id", ""))

    def kind(self, clues: Clues, items: list[Item]) -> RequestKind:
        return "compaction" if clues.instructions.startswith(_SUMMARISER) else "turn"

    def read_part(self, text: str) -> Item:
        if text.startswith(_SUMMARIES):
            return item("summary", text)
        typed = authorship.without_blocks(text, _ATTACHED)
        if (
            _SHELL_ESCAPE.match(text)
            or text.startswith("Attached image(s) from tool result")
            or not typed.strip()
        ):
            return item("context", text)
        return item("user", typed)


HARNESS = Pi()
