"""Cline since its CLI 3 and its extension 4. `cline_classic.py` has the earlier ones, and the forks.

Its task id is no session's id, since its sub-agents send the same.
"""

import re
from typing import Any

from msgspec.structs import replace

from ledger.prompt import Item, Reply, RequestKind, Thread, item
from rewriters.harnesses.forms import envelopes, tags
from rewriters.harnesses.harness import Clues, Harness
from rewriters.values import mapping, objects, parsed, string
from rewriters.wrapper import without_pins

_AGENTS = ("You are Cline, an AI coding agent", "You are Cline, a careful and helpful coding agent")
_SUMMARISER = "Summarize the provided coding session"
_OWN_MESSAGE = re.compile(
    r"""(?x) \[SYSTEM\] | \[TASK\ RESUMPTION\] | <(?:SYSTEM_NOTICE>|hook_context\ |file_content\ )
      | Detected\ \d+\ consecutive\ identical\ calls | Stopped\ after\ \d+/\d+\ consecutive\ mistakes
      | System-delivered\ teammate | The\ user\ approved\ switching\ to\ act\ mode
      | Warning:\ this\ is\ a\ legacy\ conversation | <explicit_instructions\ type"""
)
_NO_ANSWER = ("[User dismissed the question]", "Tool execution was interrupted", "[migration] ")
_NOTICE = re.compile(r"<(mode_notice)>")
_INPUT = re.compile(r"\s*<(user_input|user_command) [^<>]{0,200}>")
# These wrap all output in JSON of their own, so a bare error comes from the client.
_WRAPPING = ("run_commands", "read_files", "search_codebase", "fetch_web_content", "editor", "apply_patch")
_EXIT_CODE = re.compile(r"Command exited with code (\d{1,3})")
_ASKS = {"ask_question": "question", "ask_followup_question": "question", "plan_mode_respond": "response"}
_FINISHES = {"submit_and_exit": "summary", "attempt_completion": "result"}
_SUGGESTION = re.compile(r"<suggest[^<>]{0,80}>([^<]*)")
_LOOKBACK = 128
_LONGEST_QUESTION = 300


class Cline(Harness):
    name = "cline"
    folder_labels: tuple[str, ...] = (". Working Directory: ",)

    def matches(self, clues: Clues) -> bool:
        if "run_commands" in clues.tools and "read_files" in clues.tools:
            return True
        return (
            clues.instructions.startswith((*_AGENTS, _SUMMARISER)) and "attempt_completion" not in clues.tools
        )

    def thread(self, clues: Clues) -> Thread:
        for label in self.folder_labels:
            if (start := clues.instructions.find(label)) >= 0:
                return Thread(project=clues.instructions[start + len(label) :].partition("\n")[0].strip())
        return Thread()

    def kind(self, clues: Clues, items: list[Item]) -> RequestKind:
        return "compaction" if clues.instructions.startswith(_SUMMARISER) else "turn"

    def read_user(self, parts: list[str], element: dict[str, Any]) -> list[Item]:
        """Each part stays an item, since on Messages the client joins neighbouring messages."""
        ends = [index + 1 for index, part in enumerate(parts) if part.startswith(envelopes.DETAILS)]
        end = ends[-1] if ends and not any(map(_INPUT.match, parts[: ends[-1]])) else 0
        read = [_from_classic(parts[:end])] if end else []
        read += [self.read_part(text) for text in map(without_pins, parts[end:]) if text.strip()]
        return [part for part in read if part.role != "context"] or super().read_user(parts, element)

    def read_part(self, text: str) -> Item:
        if text.startswith("Context summary:\n"):
            return item("summary", text)
        typed = envelopes.without_mentions(text)
        typed = typed if _OWN_MESSAGE.match(typed) else tags.without_blocks(typed, _NOTICE)
        if opening := _INPUT.match(typed):
            typed = typed[opening.end() :].partition(f"</{opening[1]}>")[0].lstrip()
        is_own = _OWN_MESSAGE.match(typed) or not typed.strip()
        return item("context", text) if is_own else item("user", typed)

    def read_after(self, found: list[Item], before: list[Item]) -> list[Item]:
        return [_result(one, call_of(one, before)) if one.role == "result" else one for one in found]

    def read_reply(self, reply: Reply) -> Reply:
        """A call that shows the user a result or a question ends the turn."""
        calls = [one for one in reply.items if one.role == "call"]
        if not calls:
            return reply
        last, given = calls[-1], arguments_of(calls[-1])
        key = _FINISHES.get(last.tool) or _ASKS.get(last.tool)
        if not key or reply.state != "complete" or given.get("needs_more_exploration") in (True, "true"):
            return replace(reply, ends_turn=False)
        finishes = last.tool in _FINISHES and given.get("verified") is not False
        return replace(reply, ends_turn=True, last_attempt=string(given.get(key)), finishes=finishes)


def _from_classic(parts: list[str]) -> Item:
    """A message of a task that began before an upgrade. It is mostly a tool's output, and an image may be one too."""
    if parts[0].startswith("<task>") and all(parts) and (task := envelopes.opened(parts[0])):
        return item("user", task)
    return item("result", "\n".join(parts), doubtful=any(map(envelopes.has_tag, parts)))


def call_of(result: Item, before: list[Item]) -> Item | None:
    recent = reversed(before[-_LOOKBACK:])
    return next((one for one in recent if one.role == "call" and one.call_id == result.call_id), None)


def arguments_of(call: Item) -> dict[str, Any]:
    return mapping(parsed(call.text))


def answered(result: Item, call: Item, words: str) -> Item:
    """The result with the user's words. With nobody there, the client itself answers with the model's first option."""
    given = arguments_of(call)
    options = _options(given.get("options") or given.get("follow_up"))
    return replace(
        result,
        tool=call.tool,
        answer=words,
        question=string(given.get("question"))[:_LONGEST_QUESTION],
        doubtful=words.strip() in options[:1],
        typed=words.strip() not in options,
    )


def _options(offered: object) -> list[str]:
    if isinstance(offered, str):
        offered = parsed(offered) or _SUGGESTION.findall(offered)
    listed = offered if isinstance(offered, list) else []
    return [string(mapping(one).get("text", one)).partition("\n</")[0].strip() for one in listed]


def _result(result: Item, call: Item | None) -> Item:
    text, tool = result.text, call.tool if call else ""
    value = parsed(text) if tool in (*_WRAPPING, "ask_question") and text.startswith(("[", "{")) else None
    if call and (error := string(mapping(value).get("error"))) and "query" not in mapping(value):
        words = envelopes.opened(error)
        refused = replace(result, is_error=True if tool in ("editor", "apply_patch") else None)
        return (
            answered(refused, call, words) if words else replace(refused, doubtful=envelopes.announces(error))
        )
    if call and tool == "ask_question":
        return result if text.startswith(_NO_ANSWER) else answered(result, call, text)
    if tool == "run_commands":
        return replace(result, exit_code=_exit_code(objects(value)))
    if tool in ("editor", "apply_patch") and isinstance(done := mapping(value).get("success"), bool):
        return replace(result, is_error=not done)
    # An MCP server can give any text, and so the client's own words for a refusal too.
    doubtful = tool not in _WRAPPING and envelopes.may_hold_words(text)
    return replace(result, doubtful=True) if doubtful else result


def _exit_code(runs: list[dict[str, Any]]) -> int | None:
    for run in runs:
        if run.get("success") is not True:
            stated = _EXIT_CODE.search(string(run.get("error")))
            return int(stated[1]) if stated else None
    # A command that the user has left running counts as a success too.
    return 0 if runs and not any("still running" in string(run.get("result")) for run in runs) else None


HARNESS = Cline()
