"""Roo Code, Kilo Code's extension, and Cline up to its CLI 2 and its extension 3.

After the task, whatever the user types comes in an envelope, mostly inside a tool's result. Calls are the API's
own, or XML in the model's text; the result of such a call is a part of a user message, under a header.
"""

import re
from collections import deque
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from ledger.prompt import FROM_MODEL, Item, Reply, RequestKind, fingerprint, item
from rewriters.harnesses.cline import Cline, answered, arguments_of, call_of
from rewriters.harnesses.forms import authorship, envelopes, purposes
from rewriters.harnesses.forms.envelopes import DETAILS
from rewriters.harnesses.forms.written_calls import TOOLS, split_calls
from rewriters.harnesses.harness import Clues
from rewriters.values import string
from rewriters.wrapper import without_pins

_AGENTS = ("You are Cline,", "You are Roo,", "You are Kilo Code,")
_PROGRAMS = ("Cline/", "RooCode/", "Kilo-Code/")
_SUMMARISER = "CRITICAL: This is a summarization-only request"
_ASKS_SUMMARY = ('<explicit_instructions type="summarize_task">', '<explicit_instructions type="condense">')
_SUMMARISING = ("summarize_task", "condense")
_SUMMARIES = ("## Conversation Summary\n", "This session is being continued from")
_TRUNCATED = "[NOTE] Some previous conversation history"
_CONTINUE = "[Continue assisting the user!]"
# How the first message starts and ends, as JSON: in parts, or joined to the system prompt.
_IN_PARTS = re.compile(rb'": ?"(?:<task>\\n|<user_message>\\n|\[Continue assisting)')
_JOINED = re.compile(rb"\\n(?:<task>\\n|<user_message>\\n|\[Continue assisting)")
_TASK = re.compile(r"\n(?=<(?:task|user_message)>\n)")
_OWN_PARTS = (
    *(DETAILS, _CONTINUE, "[Sliding window truncation", "[ERROR]", "[TASK RESUMPTION]"),
    *("<explicit_instructions", "<mcp_prompt", "<hook_context", "<system-reminder>"),
    "Please continue from the following summary",
)
_REPEATING = "Tool repetition limit reached. User feedback: "
_ASKING = {"attempt_completion", "ask_followup_question", "plan_mode_respond", "condense", "report_bug"}
_EDITING = {"write_to_file", "replace_in_file", "apply_diff", "apply_patch", "insert_content"}
_EDITING |= {"search_and_replace", "search_replace", "edit", "edit_file", "delete_file", "new_rule"}
# The client writes the first words of their results. Others may start with a file, a page or an MCP server's text.
_FRAMED = {*_ASKING, *_EDITING, "execute_command", "switch_mode", "update_todo_list"}
_HEADER = re.compile(r"\[([\w.:-]{1,64})(?=[ \]])")
_HEADER_END = "] Result:"
_EXIT_CODE = re.compile(
    r"Command (?:executed successfully \(exit code |failed with exit code "
    r"|executed in terminal[^\n]{0,1000}?'\. (?:Command execution was not successful[^\n]*\n)?Exit code: )(-?\d{1,10})"
)
_REFUSED = ("The user denied", "The tool execution failed", '{"status":"denied"', '{"status":"error"')
_STAND_IN = "result missing"
"""With some providers Cline answers the API's call with this, and gives the result as for a call in XML."""
_LOOKBACK = 128
_APPROVED = "The user approved this operation"
_MAY_END_IN_WORDS = ("Command is still running", "Task was interrupted")


class ClassicCline(Cline):
    folder_labels = ("\nCurrent Working Directory: ", "\nCurrent Workspace Directory: ")

    def matches(self, clues: Clues) -> bool:
        if clues.tools:
            return "attempt_completion" in clues.tools or clues.instructions.startswith(_AGENTS)
        return (
            clues.instructions.startswith(_AGENTS)
            or clues.headers.get("user-agent", "").startswith(_PROGRAMS)
            or _SUMMARISER in clues.instructions[:400]
            or "<attempt_completion>" in clues.instructions
            or _has_its_form(clues)
        )

    def kind(self, clues: Clues, items: list[Item]) -> RequestKind:
        asks = any(one.role == "context" and one.text.startswith(_ASKS_SUMMARY) for one in items[-1:])
        if asks or _SUMMARISER in clues.instructions[:400]:
            return "compaction"
        if clues.tools or "attempt_completion" in clues.instructions or _has_its_form(clues):
            return "turn"
        return purposes.guess(clues.instructions, False, items)

    def read_user(self, parts: list[str], element: dict[str, Any]) -> list[Item]:
        """Who wrote a part depends on the calls before it, so `read_after` decides."""
        return [Item("user", 0, without_pins(part)) for part in parts if not part or without_pins(part)]

    def read_after(self, found: list[Item], before: list[Item]) -> list[Item]:
        if any(one.role in FROM_MODEL for one in found):
            return _from_model(found)
        items: list[Item] = []
        for one in (one for one in found if one.role != "user"):
            call = call_of(one, before) if one.role == "result" else None
            items.append(_result(one, call) if one.role == "result" else one)
            items += _asking_summary(one.text) if call and call.tool in _FRAMED else []
        parts = [one.text for one in found if one.role == "user"]
        return items + _message(parts, before[-_LOOKBACK:] + items) if parts else items

    def read_reply(self, reply: Reply) -> Reply:
        return super().read_reply(replace(reply, items=tuple(_from_model(list(reply.items)))))


def _has_its_form(clues: Clues) -> bool:
    """The first message shows the client, whatever the user has made of its system prompt."""
    scan = clues.scan
    opening = scan.body[scan.starts[0] : scan.ends[:2][-1]] if scan.ends else b""
    if f'"{DETAILS}'.encode() in opening:
        return bool(_IN_PARTS.search(opening))
    return not clues.instructions and f"\\n{DETAILS}".encode() in opening and bool(_JOINED.search(opening))


def _from_model(found: list[Item]) -> list[Item]:
    """The same items for a reply as for its copy in a later request."""
    items = []
    for one in found:
        if one.role == "assistant" and one.text.startswith(_TRUNCATED):
            items.append(item("context", one.text))
        elif one.role == "assistant":
            prose, calls = split_calls(one.text)
            items += [item("assistant", prose)] if prose.strip() else []
            for tool, arguments in calls:
                # The id is short, so that two conversations are never joined by making the same call.
                call_id = f"<{fingerprint(prose.strip() + tool + arguments) >> 15:x}>"
                items.append(item("call", arguments, call_id=call_id, tool=tool))
        else:
            items.append(one)
    # The next window is traced by a summary's sentences, which are looked for only in a message.
    summaries = [string(arguments_of(one).get("context")) for one in items if one.tool in _SUMMARISING]
    return [item("assistant", summary) for summary in summaries if summary] + items


def _asking_summary(text: str) -> list[Item]:
    return [item("context", text)] if text.startswith(_ASKS_SUMMARY) else []


def _unanswered(before: list[Item]) -> list[Item]:
    """The calls in the model's last message whose results are still to come."""
    results = [one.call_id for one in takewhile(lambda one: one.role == "result", reversed(before))]
    calls = takewhile(lambda one: one.role == "call", reversed(before[: len(before) - len(results)]))
    return [call for call in calls if call.call_id not in results][::-1]


def _message(parts: list[str], before: list[Item]) -> list[Item]:
    """The results and the user's words in a user message. An image is an empty part."""
    waiting = _unanswered(before)
    first = envelopes.without_expansion(parts[0])
    opens = all(one.role == "system" for one in before)
    if opens and f"\n{DETAILS}" in first and envelopes.opened(first) is None:
        return _after_prompt(first)
    details = next((part for part in parts if part.startswith(DETAILS)), "")
    framed = bool(waiting) or any(
        part.startswith(_OWN_PARTS) or envelopes.opened(part) is not None or f"\n{DETAILS}" in part
        for part in parts
    )
    # A truncation takes calls away, and a fork has tools that `split_calls` does not know.
    calls_hidden = any(
        one.text.startswith(_TRUNCATED) or (one.role == "assistant" and "</" in one.text)
        for one in before[-1:]
        if one.role in ("assistant", "context")
    )
    uncalled = not calls_hidden and all(one.role in ("assistant", "system") for one in before[-1:])
    # Cline puts no header on a result that has an image, so then a tool may have begun any part.
    headed = "" not in parts or (not calls_hidden and all(call.tool in _FRAMED for call in waiting))
    items: list[Item] = []
    asking: list[Item] = []
    rest = deque(filter(None, parts))
    while rest:
        part = rest.popleft()
        text = envelopes.without_expansion(part)
        header = _HEADER.match(text) if _HEADER_END in text else None
        asking += _asking_summary(part) if headed else []
        if headed and not header:
            unwrapped = uncalled and part == parts[0] and not text.startswith(_OWN_PARTS)
            items += _part(text, framed=framed and not unwrapped)
            continue
        if text.endswith(_HEADER_END) and rest:  # Roo Code gives the output a part of its own
            text += f"\n{envelopes.without_expansion(rest.popleft())}"
        call = next((one for one in waiting if header and one.tool == header[1]), None) if headed else None
        result = _result(Item("result", 0, text, call.call_id if call else ""), call)
        if result.answer and _APPROVED in text.partition("<")[0]:  # the call's real result follows
            items.append(item("user", result.answer))
        elif header or result.doubtful or not items:
            waiting = [one for one in waiting if one is not call]
            # The client prunes old output, and a truncation may take the call away. The details hold the time.
            items.append(replace(result, key=fingerprint(f"result {len(items)} {details or text}")))
    return items + asking or [item("context", "\n".join(parts))]


def _after_prompt(text: str) -> list[Item]:
    """The task, where it is joined to the system prompt. A project's files stand on both sides of it."""
    _, *tasks = _TASK.split(text, maxsplit=2)
    summarised = any(mark in text for mark in _SUMMARIES)
    if not tasks:
        return [item("summary" if summarised else "context", text)]
    alone = len(tasks) == 1 and not summarised and _CONTINUE not in text
    task = envelopes.opened(tasks[0]) if alone else None
    return [item("user", task) if task else item("result", text, doubtful=True)]


def _part(text: str, *, framed: bool) -> list[Item]:
    """A part that the client began. In a message of its usual form, only an envelope is the user's."""
    if (words := envelopes.opened(text)) is not None:
        return [item("user", words)] if words else []
    if text.startswith(_REPEATING):
        return [item("user", text.removeprefix(_REPEATING))]
    if text.startswith(_SUMMARIES):
        return [item("summary", text)]
    if text.startswith((DETAILS, "<system-reminder>")) or not text.strip():
        return []
    if envelopes.announces(text) or (text.startswith(_OWN_PARTS) and envelopes.has_tag(text)):
        return [item("result", text, doubtful=True)]
    return [] if framed else authorship.read(text)


def _result(result: Item, call: Item | None) -> Item:
    if result.text == _STAND_IN:
        return replace(result, call_id="")
    text = envelopes.without_expansion(result.text)
    header = _HEADER.match(text)
    body = text.partition(_HEADER_END)[2].lstrip() if header and _HEADER_END in text else text
    given, tool = arguments_of(call) if call else {}, call.tool if call else ""
    if header and header[1] == "summarize_task" and body.startswith(_SUMMARIES) and tool in ("", header[1]):
        return replace(result, role="summary")
    # The header repeats the call's arguments, and `attempt_completion` may run a command.
    plain = bool(given) and not any(_HEADER_END in str(value) for value in given.values())
    if call and tool in _FRAMED and plain and not (tool in _ASKING and given.get("command")):
        code = _EXIT_CODE.match(
            body.partition('"}\n\n')[2] if body.startswith('{"status":"approved"') else body
        )
        result = replace(
            result,
            exit_code=int(code[1]) if code and tool == "execute_command" else None,
            is_error=True if tool in _EDITING and body.startswith(_REFUSED) else None,
        )
        if (words := envelopes.opened(body)) is not None:
            return answered(result, call, words) if words else result
    # Words that are typed while a command runs follow its output.
    expected = (tool or (header[1] if header else "")) in _ASKING or body.startswith(_MAY_END_IN_WORDS)
    expected |= envelopes.opened(body) is not None and tool not in TOOLS
    return replace(result, doubtful=envelopes.announces(text) or (expected and envelopes.has_tag(text)))


HARNESS = ClassicCline()
