"""Reads what a person typed out of SpecStory, aider, Claude Code and Codex transcripts.

Labels are offsets into these turns, so a change to what `turns` returns invalidates them.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

REPLY_LENGTH = 600

HEADER = re.compile(
    r"^(?:_\*\*(User|Assistant|Agent)\b([^\n]*)\*\*_|## _?(user|assistant)_?)[ \t]*$", re.M | re.I
)
CLIENT_TAGS = (
    "system[-_]reminder|system_notification|ide_\\w+|local-command-[\\w-]+|bash-(?:input|stdout|stderr)"
    "|environment_context|environment_details|user_instructions|user_info|additional_data|attached_files"
    "|task-notification|subagent_notification|teammate-message|turn_aborted|user_action|user_shell_command"
    "|user-prompt-submit-hook|tool_result|tool-use|timestamp|image_files|image|skill|recommended_plugins"
    "|manually_attached_skills|cursor_commands|external_links|open_and_recently_viewed_files"
    "|system[-_]instructions?"
)
CLIENT_BLOCK = re.compile(rf"<({CLIENT_TAGS})(?: [^>\n]*)?>.*?</\1>", re.S)
CLIENT_TURN = re.compile(
    r"<command-(?:name|message)>|\[Request interrupted|This session is being continued from"
    r"|Caveat: The messages below|# AGENTS\.md instructions|Base directory for this skill"
    r"|Your task is to create a detailed summary|Stop hook feedback|Warmup$|Tool loaded\.$"
    r"|Continue from where you left off\.$|@agent (?:Continue|Try Again|Pause|Enable|Start)"
    r"|Continue: \"Continue to iterate|Implement the following plan:|PLEASE IMPLEMENT THIS PLAN"
    r"|[^\n]*\s*Implement the plan as specified, it is attached|Start implementation$"
    r"|\[Terminal \S+ notification|\[Image: (?:source|original)|Unknown (?:slash command|skill):"
    r"|The user (?:doesn't want to proceed|interrupted the previous)|Briefly inform the user about"
    r"|For the code present, we get this error:|Implement the plan\.$|## Context\n\n- Current "
    r"|@agent (?:重试|继续|再試行|続行|Erneut|Weiter|Réessayer|Continuer|Continuar|Повтор|Продолж)"
    r"|The following is the Codex agent history|/[\w:-]+$"
)
AGENT_BLOCK = re.compile(r"<(tool-use|think|thinking|details)\b[^>\n]*>.*?</\1>", re.S)
FENCE = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n.*?^[ \t]*\1`*[ \t]*$", re.S | re.M)
EDIT = re.compile(r"^<{5,} SEARCH.*?^>{5,} REPLACE", re.S | re.M)
TOOL_LINE = re.compile(
    r"^(?:Cancelled$|API Error:|No response requested|"
    r"Tool use:|Read file:|Edit file:|</?[\w-]+[^>\n]*>$|<!--|_\*\*.*\*\*_$|```)"
)

AIDER_SPOKEN = re.compile(r"/(?:ask|code|architect)\b\s*")
AIDER_COMMAND = re.compile(r"/[\w-]*(?:\s|$)|!")
AIDER_AUTOMATIC = re.compile(
    r"<blank>$|#+ Fix any errors below|I ran this command:|# \d+ SEARCH/REPLACE block"
    r"|I added these files to the chat|What's wrong\? Fix|I've written your instructions in comments"
    r"|The \"AI\" comments below|Find the \"AI\" comments below|Here is the content of http"
    r"|Add \w+ to the chat\? \(Y\)es"
)


class Turn(NamedTuple):
    user: str
    reply: str


def turns(path: str, text: str) -> list[Turn]:
    """Each typed turn, with the end of the agent's last prose after it."""
    text = text.replace("\r\n", "\n")
    read = _log if path.endswith(".jsonl") else _aider if path.endswith(".chat.history.md") else _specstory
    found: list[Turn] = []
    for user, reply in read(text):
        if user and not (found and found[-1].user == user):
            found.append(Turn(user, ""))
        if reply and found:
            found[-1] = Turn(found[-1].user, reply[-REPLY_LENGTH:])
    return found


def _specstory(text: str) -> Iterator[tuple[str, str]]:
    headers = list(HEADER.finditer(text))
    ends = [header.start() for header in headers[1:]] + [len(text)]
    for header, end in zip(headers, ends, strict=False):
        if "sidechain" in (header[2] or "").lower():
            continue
        body = re.sub(r"(?:\n+---[ \t]*)+$", "", text[header.end() : end].rstrip())
        if (header[1] or header[3]).lower() == "user":
            yield _typed(body), ""
        else:
            parts = (_prose(part) for part in reversed(_without_markup(body).split("\n---\n")))
            yield "", next(filter(None, parts), "")


def _log(text: str) -> Iterator[tuple[str, str]]:
    """The session log of Claude Code or Codex."""
    for line in text.split("\n"):
        with suppress(ValueError, AttributeError, TypeError):
            row = json.loads(line)
            if any(row.get(flag) for flag in ("isSidechain", "isMeta", "isCompactSummary")):
                continue
            message = row.get("message") or row.get("payload")
            content = message.get("content")
            blocks = [content] if isinstance(content, str) else [block.get("text", "") for block in content]
            if message.get("role") == "user":
                yield _typed("\n".join(filter(None, blocks))), ""
            elif message.get("role") == "assistant":
                yield "", _prose(_without_markup("\n".join(blocks)))


def _typed(body: str) -> str:
    body = CLIENT_BLOCK.sub("", body).strip()
    if body.startswith(("# Context from my IDE", "# Files mentioned by the user", "# In app browser")):
        body = body.partition("## My request for Codex:")[2]
    body = re.sub(r"</?user_query>", "", body).strip()
    return "" if CLIENT_TURN.match(body) or "<command-name>" in body else body


def _aider(text: str) -> Iterator[tuple[str, str]]:
    # Aider ends each line of its own, typed or printed, with two spaces; the model's headings have none.
    padded = re.search(r"^(?:####|>) .*  $", text, re.M) is not None
    line = r"^#### .*  (?:\n|\Z)" if padded else r"^####(?: .*)?(?:\n|\Z)"
    pieces = re.split(rf"((?:{line})+)", text, flags=re.M)
    for typed, answer in zip(pieces[1::2], pieces[2::2], strict=True):
        user = "\n".join(row[5:].removesuffix("  ") for row in typed.split("\n")).strip()
        if spoken := AIDER_SPOKEN.match(user):
            user = user[spoken.end() :]
        elif AIDER_COMMAND.match(user) or AIDER_AUTOMATIC.match(user):
            continue
        answer = answer.partition("\n# aider chat started at")[0]
        answer = re.sub(r"<(thinking-content-\w+)>.*?</\1>", "", answer, flags=re.S)
        answer = _without_markup(answer.rpartition("► **ANSWER**")[2])
        # Drop aider's own output, and the file name that stands before each edit.
        answer = re.sub(r"^(?:>(?: .*)?|.*\S  |[\w./\\-]+\.\w+)$", "", answer, flags=re.M)
        yield user, _prose(answer)


def _without_markup(body: str) -> str:
    return EDIT.sub("", FENCE.sub("", AGENT_BLOCK.sub("", body)))


def _prose(part: str) -> str:
    lines = [line for line in part.split("\n") if line != "---" and not TOOL_LINE.match(line.strip())]
    return re.sub(r"\n\s*\n", "\n\n", "\n".join(lines)).strip()
