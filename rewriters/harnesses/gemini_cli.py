"""Gemini CLI.

It sends no id with an API key, so its sessions and sub-agents are linked by content. It merges all that happens
between two replies into one message, so each part is an item of its own.
"""

import re
from typing import Any

from msgspec.structs import replace

from ledger.prompt import Item, RequestKind, Thread, item
from rewriters.harnesses.harness import Clues, Harness
from rewriters.values import mapping, objects, parsed, string
from rewriters.wrapper import without_pins

_OPENING = re.compile(rb'"text": ?"(?:<session_context>\\n)?This is the Gemini CLI\. ')
_FOLDER = re.compile(rb'\\n- \*\*Workspace Directories:\*\*\\n  - ((?:[^"\\]|\\[^n]){1,1000})')
_OWN_TOOLS = frozenset({"run_shell_command", "list_directory", "get_internal_docs", "complete_task"})
_HOSTED_TOOLS = frozenset({"googleSearch", "urlContext"})
_COMPACTS = re.compile(r"<state_snapshot>|^### State Update: Agent Continuity")

_LEARNS = "\n\nAnalyze the session index above."
"""An agent that it runs in the background, to learn from old sessions."""

_SNAPSHOT = re.compile(r"</(?:state_snapshot|intent_summary)>[\s`]*\Z")
_TRUNCATED = "### [System Note: Conversation History Truncated]"
_OWN_MESSAGES = (
    *("<session_context>", "<loaded_context>", "<hook_context>", "<system_note>"),
    "- **Workspace Directories:**",
    "[Binary content omitted",
    "[Continuing from previous AI thoughts",
    "[System: You ",
    "A previous <state_snapshot> exists",
    "Background execution update:\n",
    "Critically evaluate the <state_snapshot>",
    "Generate a new <state_snapshot>",
    "Here is a summary of changes in the user's editor context",
    "Here is the user's editor context",
    "I ran the following shell command:\n",
    "System: Please continue.",
    "System: Potential loop detected.",
    "This is the Gemini CLI. ",
    "You are an AI agent that brings the power of Gemini",
)
_CONTINUE = "Please continue."
_FILES_START, _FILES_END = "--- Content from referenced files ---", "--- End of content ---"
_STEERING = re.compile(r"User steering update:\n<user_input>\n(.*)\n</user_input>\n")
# A built-in sub-agent gets its caller's words inside a prompt of its own.
_DELEGATED = re.compile(r"Your task is[^<]{1,400}<(objective|question|task)>\n(.*)\n</\1>", re.DOTALL)

# It states only a failure. A command's output stands before this, and so can never hide one.
_ENDING = re.compile(
    r"(?:\nExit Code: (.*))?(?:\nSignal: (.*))?(?:\nBackground PIDs: .*)?\nProcess Group PGID: \d+"
    r"(?:\n</untrusted_context>)?\Z"
)
_CUT_SHORT = re.compile(r"(?:<untrusted_context[^>]*>\n)?Command was ")
_PLAN_FEEDBACK = re.compile(r"Plan rejected\. User feedback: (.*)\n\nThe plan is stored at: ", re.DOTALL)
_WORKFLOW_FILE = re.compile(r"^--- Context from: ([^\n]{1,1000}) ---$", re.MULTILINE)
_EDGE = 1500


class GeminiCli(Harness):
    name = "gemini-cli"

    def matches(self, clues: Clues) -> bool:
        if "contents" not in clues.scan.fields:
            return False
        # Other clients borrow the user agent to use a subscription, and bring tools of their own.
        if "geminicli" in clues.headers.get("user-agent", "").lower() and (
            _HOSTED_TOOLS.issuperset(clues.tools) or not _OWN_TOOLS.isdisjoint(clues.tools)
        ):
            return True
        return bool(_in_opening(_OPENING, clues))

    def thread(self, clues: Clues) -> Thread:
        folder = _in_opening(_FOLDER, clues)
        return Thread(project=string(parsed(f'"{folder[1].decode(errors="replace")}"')) if folder else "")

    def kind(self, clues: Clues, items: list[Item]) -> RequestKind:
        if "complete_task" in clues.tools and any(_LEARNS in found.text for found in items[:2]):
            return "side"
        # A turn has the field even with every tool switched off. Routing, the checks and searches offer no function.
        if "tools" in clues.scan.fields and not (clues.tools and _HOSTED_TOOLS.issuperset(clues.tools)):
            return "turn"
        return "compaction" if items and _COMPACTS.search(items[-1].text[:100]) else "side"

    def read_user(self, parts: list[str], element: dict[str, Any]) -> list[Item]:
        texts = [text for text in map(without_pins, parts) if text.strip()]
        responses = objects([part.get("functionResponse") for part in objects(element.get("content"))])
        # Text beside a result is the tool's, unless the calls were cancelled and the user has gone on.
        if not all("error" in mapping(response.get("response")) for response in responses):
            steers = parts[0].strip() and texts and _STEERING.match(texts[0])
            return [item("user", steers[1])] if steers else [item("context", "\n".join(texts))] * bool(texts)
        marks = [text.strip() for text in texts]
        if _FILES_START not in marks:
            return list(map(self.read_part, texts)) or super().read_user(parts, element)
        # A file may hold the closing mark too, so only the last one counts.
        start = marks.index(_FILES_START)
        end = max((at + 1 for at in range(start, len(marks)) if marks[at] == _FILES_END), default=len(marks))
        files = item("context", "".join(texts[start:end]))
        return [*map(self.read_part, texts[:start]), files, *map(self.read_part, texts[end:])]

    def read_part(self, text: str) -> Item:
        bare = text.strip()
        if bare.startswith(_OWN_MESSAGES) or bare == _CONTINUE:
            return item("context", text)
        if bare.startswith(_TRUNCATED) or _SNAPSHOT.search(bare[-100:]):
            return item("summary", text)
        if steering := _STEERING.match(bare):
            return item("user", steering[1])
        delegated = _DELEGATED.match(bare)
        return item("user", delegated[2] if delegated else text)

    def read_result(self, result: Item) -> Item:
        text = result.text
        if text.startswith('{"answers":'):
            answers = mapping(mapping(parsed(text)).get("answers")).values()
            return replace(result, tool="ask_user", answer="\n".join(filter(None, map(string, answers))))
        if feedback := _PLAN_FEEDBACK.match(text):
            return replace(result, tool="exit_plan_mode", answer=feedback[1])
        if not (ending := _ENDING.search(text[-_EDGE:])) or _CUT_SHORT.match(text):
            return result
        code, signal = ending[1] or "0", ending[2] or "(none)"
        if signal not in ("(none)", "0") or not re.fullmatch(r"-?\d{1,10}", code):
            return replace(result, is_error=True)
        return replace(result, exit_code=int(code))

    def workflow_files(self, opening: list[Item]) -> dict[str, str]:
        files: dict[str, str] = {}
        for found in opening[:1]:
            _, *pieces = _WORKFLOW_FILE.split(found.text if found.role == "context" else "")
            for path, text in zip(pieces[::2], pieces[1::2], strict=True):
                name = re.split(r"[/\\]", path)[-1]
                files[name] = files.get(name, "") + text.partition("--- End of Context from: ")[0].strip()
        return files


def _in_opening(pattern: re.Pattern[bytes], clues: Clues) -> re.Match[bytes] | None:
    """Search the start of the first message, in which it describes its surroundings."""
    scan = clues.scan
    if not scan.ends:
        return None
    return pattern.search(scan.body, scan.starts[0], min(scan.starts[0] + _EDGE, scan.ends[0]))


HARNESS = GeminiCli()
