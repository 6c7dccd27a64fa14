"""Tool calls that a model writes into its text as XML, for Cline and its forks to run."""

import re
from typing import NamedTuple

from msgspec import json

_NAMES = """access_mcp_resource act_mode_respond apply_diff apply_patch ask_followup_question attempt_completion
    browser_action codebase_search condense delete_file edit_file execute_command fetch_instructions
    generate_explanation generate_image insert_content list_code_definition_names list_files
    load_mcp_documentation new_rule new_task plan_mode_respond read_file replace_in_file report_bug
    run_slash_command search_and_replace search_files summarize_task switch_mode update_todo_list use_mcp_tool
    use_skill use_subagents web_fetch web_search write_to_file"""
TOOLS = _NAMES.split()
_CALL = re.compile(f"<({'|'.join(TOOLS)})>")
_ARGUMENT = re.compile(r"<(\w{1,40})>")
_PATH = re.compile(r"<path>([^<]{1,1024})</path>")
_MOST = 64


class Written(NamedTuple):
    tool: str
    arguments: str
    """As JSON, like those of any other call."""


def split_calls(text: str) -> tuple[str, list[Written]]:
    """The words ahead of the first call, and the calls. A client may cut off what follows them."""
    opening = _CALL.search(text)
    prose, calls = text[: opening.start()] if opening else text, list[Written]()
    while opening and len(calls) < _MOST:
        end = _end(text, opening)
        calls.append(Written(opening[1], json.encode(_arguments(text[opening.end() : end])).decode()))
        opening = _CALL.search(text, end)
    return prose, calls


def _end(text: str, opening: re.Match[str]) -> int:
    """The client closes a tag that is left open."""
    end = text.find(f"</{opening[1]}>", opening.end())
    return len(text) if end < 0 else end


def _arguments(text: str) -> dict[str, object]:
    found: dict[str, object] = {}
    position = 0
    for _ in range(_MOST):
        if not (opening := _ARGUMENT.search(text, position)):
            break
        # A file's content may hold tags of any name, its own too.
        last = text.rfind("</content>") if opening[1] == "content" else -1
        position = max(last, _end(text, opening))
        value = text[opening.end() : position].strip()
        # Roo Code nests several files in one argument.
        found |= {"paths": _PATH.findall(value)} if opening[1] == "args" else {opening[1]: value}
    return found
