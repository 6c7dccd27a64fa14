"""The Pi coding agent. It sends its session's id only on some APIs, and never with a compaction."""

import re

from ledger.prompt import Item, RequestKind, Thread, item
from rewriters.harnesses.forms import authorship, tags
from rewriters.harnesses.harness import Clues, Harness

_AGENT = re.compile(r"(?:operating|running) inside pi,")
_SUMMARISER = "You are a context summarization assistant"
_SUMMARIES = ("The conversation history before this point", "The following is a summary of a branch")
_ID_HEADERS = ("session_id", "session-id", "x-session-id", "x-session-affinity")
_OWN_MESSAGES = ("Attached image(s) from tool result", "Tool result image:", "(image omitted: ")
_FOLDER_LABELS = ("\n<cwd>\n", "\nCurrent working directory: ")
_FOLDER = re.compile(f"(?:{'|'.join(_FOLDER_LABELS)})(.+)")
_IMAGE_HINTS = re.compile(r"\n(?:\n\[Image(?: converted from|:| omitted:) [^\n]{1,300}\])+\Z")
_ATTACHED = re.compile(r'<(file|skill) name="')


class Pi(Harness):
    name = "pi"

    def matches(self, clues: Clues) -> bool:
        # With an Anthropic login, a line that claims to be Claude Code comes first.
        opening = clues.instructions[:400]
        return bool(_AGENT.search(opening)) or _SUMMARISER in opening

    def thread(self, clues: Clues) -> Thread:
        if _SUMMARISER in clues.instructions[:400]:
            return Thread()  # any id here was made up for this one request
        # A project's own files stand earlier in the prompt, and may hold the same label.
        start = max(map(clues.instructions.rfind, _FOLDER_LABELS))
        folder = _FOLDER.match(clues.instructions, max(start, 0))
        return Thread(
            id=next((clues.headers[name] for name in _ID_HEADERS if name in clues.headers), ""),
            project=folder[1] if folder else "",
        )

    def kind(self, clues: Clues, items: list[Item]) -> RequestKind:
        return "compaction" if _SUMMARISER in clues.instructions[:400] else "turn"

    def read_part(self, text: str) -> Item:
        if text.startswith(_SUMMARIES):
            return item("summary", text)
        typed = _IMAGE_HINTS.sub("", tags.without_blocks(text, _ATTACHED))
        if authorship.SHELL_ESCAPE.match(text) or text.startswith(_OWN_MESSAGES) or not typed.strip():
            return item("context", text)
        return item("user", typed)


HARNESS = Pi()
