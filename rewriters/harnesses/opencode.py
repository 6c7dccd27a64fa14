"""opencode."""

import re
from typing import Any

from msgspec.structs import replace

from ledger.prompt import Item, RequestKind, Thread, item
from rewriters.harnesses.forms import tags
from rewriters.harnesses.forms.authorship import quoted_answers
from rewriters.harnesses.harness import Clues, Harness

_OWN_MESSAGES = (
    "What did we do so far?",
    "Continue if you have next steps",
    "Called the Read tool with",
    "Read tool failed to read",
    "Reading MCP resource:",
    "Failed to read MCP resource",
    "[Binary MCP resource",
    "[Attached ",
    "ERROR: Cannot read ",
    "ERROR: Image file is empty",
    "CRITICAL - MAXIMUM STEPS REACHED",
    "Shell command: ",
    "<path>",
    "<file>",
    "The following tool was executed by the user",
    "The previous request exceeded the provider's size limit",
    "Attached image(s) from tool result",
    "Attached media from tool result",
    "Summarize the task tool output above",
    " Use the above message and context to generate a prompt",
)
_PLAN_APPROVED = re.compile(r"The plan at [^\n]{1,1000} has been approved, you can now edit files")
# The contents follow these in a part with no mark of its own.
_ATTACHES = ("Called the Read tool with", "Reading MCP resource:")
_REMINDER = re.compile(r"<(system-reminder)>")
# A message typed while the agent works is handed over inside a reminder.
_STEERING = re.compile(
    r"\s*<system-reminder>\s*The user sent the following message:\n(.*)\n\nPlease address this", re.DOTALL
)
_FOLDER = re.compile(r"<env>\n *Working directory: (.+)")
_ANSWERED = "User has answered your questions: "


class Opencode(Harness):
    name = "opencode"

    def matches(self, clues: Clues) -> bool:
        return "x-opencode-session-id" in clues.headers or clues.headers.get("user-agent", "").startswith(
            "opencode/"
        )

    def thread(self, clues: Clues) -> Thread:
        headers = clues.headers
        own = ("x-opencode-session-id", "x-session-id", "x-opencode-session", "x-session-affinity")
        parent = headers.get("x-opencode-parent-session-id") or headers.get("x-parent-session-id", "")
        thread = next((headers[name] for name in own if name in headers), "")
        folder = _FOLDER.search(clues.instructions)
        return Thread(id=thread, parent=parent, project=folder[1] if folder else "")

    def kind(self, clues: Clues, items: list[Item]) -> RequestKind:
        if clues.tools:
            return "turn"
        if "context summarization" in clues.instructions[:400]:
            return "compaction"
        return super().kind(clues, items)

    def read_user(self, parts: list[str], element: dict[str, Any]) -> list[Item]:
        attached = {index + 1 for index, part in enumerate(parts) if part.startswith(_ATTACHES)}
        return super().read_user([part for i, part in enumerate(parts) if i not in attached], element)

    def read_part(self, text: str) -> Item:
        if text.startswith("<conversation-checkpoint>"):
            return item("summary", text)
        if steering := _STEERING.match(text):
            return item("user", steering[1])
        typed = tags.without_blocks(text, _REMINDER)
        if text.startswith(_OWN_MESSAGES) or _PLAN_APPROVED.match(text) or not typed.strip():
            return item("context", text)
        # `opencode run` quotes a message that has a space in it.
        inner = typed.strip()[1:-1]
        if typed.strip() == f'"{inner}"' and '"' not in inner.replace('\\"', ""):
            typed = inner.replace('\\"', '"')
        return item("user", typed)

    def read_result(self, result: Item) -> Item:
        if not result.text.startswith(_ANSWERED):
            return result
        question, answer = quoted_answers(result.text)
        return replace(result, tool="question", answer=answer, question=question)


HARNESS = Opencode()
