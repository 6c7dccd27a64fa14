"""Read how a tool call ended.

A command can print anything, so an exit code is read only from the place where that tool's harness puts it.
"""

import re
from typing import NamedTuple

from ledger.evidence.observation import CLOSING_CHARS, NO_OUTPUT, Action, Outcome, Result
from ledger.text import unescaped
from rewriters.tools.decoding import MAX_DECODED, decode, storable
from rewriters.tools.names import job_of, plain_name

_HEAD = 600
_CODE = r"(-?\d{1,10})"
_CODEX_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Original token count|Total output lines): [^\n]*+\n"
    rf"|(?:Process exited with code|Exit code:) {_CODE}\n"
    r"|Process running with session ID (\d+)\n){1,8}Output:\n?"
)
_SCRIPT_HEADER = re.compile(
    r"Script (completed|failed|terminated|running with cell ID (\S+))\n(?:Wall time[^\n]*\n)?(?:Output:\n*)?"
)
_SCRIPT_RESULT = re.compile(
    r'\{\s{0,8}"(?:chunk_id|wall_time_seconds)":(?:[^"{}\\]++|"(?:[^"\\]++|\\.)*+")*+\}'
)
_BACKGROUND = re.compile(
    r"Command (?:running in background with|[^\n]{0,120} (?:the background|backgrounded)[^\n]{0,30}?)"
    r" ?\(?ID: ([\w-]+)"
)
_TASK_STATUS = re.compile(r"(?:<(?!output|stdout|stderr)(\w+)>[^<]*</\1>\s*)+")
# Claude Code and Pi state only failures, so output that imitates them can never pass a check.
_LEADING_FAILURE = re.compile(r"(?:Error: )?Exit code ([1-9]\d{0,9})(?:\n|$)")
_TRAILING_FAILURE = re.compile(r"\n\nCommand exited with code ([1-9]\d{0,9})\s*\Z")
_CUT_SHORT = re.compile(
    r"\n\nCommand (?:timed out after \d+ seconds|aborted)\s*\Z"
    r"|<(?:bash|shell)_metadata>\s*[^<]{0,100}(?:terminated|aborted)"
)
_LEADING_CODE = re.compile(
    rf"(?:<returncode>|\[?(?:exit|return)[ _]?(?:code|status)[:=]? ?"
    rf"|Command executed[^\n]*Exit code: ){_CODE}",
    re.IGNORECASE,
)
_TRAILING_CODES = {
    "run_shell_command": re.compile(
        rf"\nExit Code: {_CODE}(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*\s*\Z"
    ),
    **dict.fromkeys(
        ("execute_bash", "terminal"), re.compile(rf"\n\[Command finished with exit code {_CODE}\]\s*\Z")
    ),
}
_REFUSAL = re.compile(
    r"\s*(?:<tool_use_error>|error\b|failed\b|apply_patch verification failed|invalid patch|patch rejected"
    r"|could not find|oldString (?:not found|and newString)|found (?:multiple|\d+) (?:matches|occurrences)"
    r"|no changes (?:made|to apply)|file [^\n]{0,300}not found|you must read|permission denied|E[A-Z]{4,6}: "
    r"|the user (?:rejected|doesn't want)|unsupported call|validation failed)",
    re.IGNORECASE,
)
_EDITED = re.compile(
    r"\s*(?:success|edit applied|edited |wrote |file (?:created|written)"
    r"|the file [^\n]{0,300} has been (?:updated|edited))",
    re.IGNORECASE,
)
_ONE_COMMAND = re.compile(r"(?:cd [\w./~-]{1,300} && )?(?!\s*+(?:cat|echo|printf)\b)[^;&|<>`$\n]++")
_CODE_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "exit_status")
_STREAM_KEYS = ("stderr", "stdout", "output", "result")
_CODEX_TOOLS = frozenset(
    {
        "exec_command",
        "write_stdin",
        "shell",
        "shell_command",
        "local_shell",
        "local_shell_call",
        "apply_patch",
    }
)
_SILENCES = (NO_OUTPUT, "(Bash completed with no output)")


class _Reading(NamedTuple):
    text: str
    code: int | None = None
    running: str = ""
    outcome: Outcome | None = None


def read_result(
    action: Action, output: str, *, is_error: bool | None, exit_code: int | None = None
) -> Result:
    """`is_error` and `exit_code` are what the wire format states. Of several codes, pass the worst."""
    job = job_of(action.tool)
    if action.calls or plain_name(action.tool) == "wait":
        reading = _script(action, output)
    elif action.commands or action.resumes or job == "shell":
        reading = _command(action, output, is_error, stated=exit_code is not None)
    else:
        reading = _other(action, output)
    code = reading.code if exit_code is None else exit_code
    outcome: Outcome
    if reading.running or (action.detached and not is_error):
        outcome, code = "unknown", None
    elif is_error:
        outcome, code = "failed", code or None
    elif code is not None:
        outcome = "failed" if code else "ok"
    else:
        outcome = reading.outcome or ("ok" if is_error is False else "unknown")
    closing = storable(reading.text[-CLOSING_CHARS:]) if action.commands or action.resumes else ""
    return Result(outcome, code, closing, storable(reading.running))


def _other(action: Action, output: str) -> _Reading:
    if not action.edits:
        return _Reading("")
    if (
        plain_name(action.tool) in _CODEX_TOOLS
        and (header := _CODEX_HEADER.match(output, 0, _HEAD))
        and header[1]
    ):
        return _Reading("", int(header[1]))
    if _REFUSAL.match(output, 0, _HEAD):
        return _Reading("", outcome="failed")
    return _Reading("", outcome="ok" if _EDITED.match(output, 0, _HEAD) else None)


def _command(action: Action, output: str, is_error: bool | None, *, stated: bool) -> _Reading:
    tool, head, tail = plain_name(action.tool), output[:_HEAD], output[-CLOSING_CHARS:]
    if tool in _CODEX_TOOLS and (header := _CODEX_HEADER.match(head)):
        text = output[max(header.end(), len(output) - CLOSING_CHARS) :]
        return _Reading(text, int(header[1]) if header[1] else None, header[2] or "")
    if tool == "exec_command" and head.startswith("apply_patch verification failed"):
        return _Reading(tail, outcome="failed")
    if background := _BACKGROUND.match(head):
        return _Reading("", running=background[1])
    if action.resumes:
        return _polled(action, head, tail)
    # The common harnesses' `bash` returns bare output, where another command on the line could print an envelope.
    alone = len(action.commands) == 1 and _ONE_COMMAND.fullmatch(action.commands[0]) and is_error is None
    bare = stated or (tool == "bash" and not alone)
    if head.lstrip()[:1] in ("{", "[") and (envelope := _envelope(output, len(action.commands))):
        return (
            envelope._replace(code=None, outcome="unknown" if envelope.code else None) if bare else envelope
        )
    if is_error is not False:
        if failure := (is_error and _LEADING_FAILURE.match(head)) or _TRAILING_FAILURE.search(tail[-60:]):
            return _Reading(tail, int(failure[1]))
        if _CUT_SHORT.search(tail[-_HEAD:]):
            return _Reading("", outcome="unknown")
    trailer = _TRAILING_CODES.get(tool)
    if found := trailer.search(tail[-_HEAD:]) if trailer else _LEADING_CODE.match(head):
        if not bare:
            return _Reading(tail, int(found[1]))
        return _Reading(tail, outcome="unknown" if int(found[1]) else None)
    return _Reading(NO_OUTPUT if head.strip() in _SILENCES else tail)


def _polled(action: Action, head: str, tail: str) -> _Reading:
    """Claude Code puts a background command's state in tags before its output."""
    tags = found[0] if (found := _TASK_STATUS.match(head)) else ""
    if "<status>running<" in tags:
        return _Reading(tail, running=action.resumes)
    code = re.search(rf"<exit_code>{_CODE}<", tags)
    return _Reading(tail, int(code[1]) if code else None, outcome="unknown")


def _envelope(output: str, commands: int) -> _Reading | None:
    """A JSON object that holds a command's streams and exit code, or a list with one for each command."""
    value = decode(output)
    codes: list[int | None] = []
    streams: list[str] = []
    for member in value[:64] if isinstance(value, list) else [value]:
        if not isinstance(member, dict):
            return None
        places = [p for p in (member, member.get("outcome"), member.get("metadata")) if isinstance(p, dict)]
        codes.append(next((p[key] for p in places for key in _CODE_KEYS if type(p.get(key)) is int), None))
        streams += [text for key in _STREAM_KEYS if isinstance(text := member.get(key), str)]
    if not streams and all(code is None for code in codes):
        return None
    if len(output) > MAX_DECODED:
        streams = [unescaped(output[-CLOSING_CHARS:].partition("\\n")[2].rpartition("\\n")[0])]
    streams = [text for text in streams if text]
    share = CLOSING_CHARS // max(len(streams), 1)
    return _Reading(
        "\n".join(text[-share:] for text in streams), _joint_code(codes, commands), outcome="unknown"
    )


def _joint_code(codes: list[int | None], commands: int) -> int | None:
    """The first failure, or 0 if every command is known to have succeeded."""
    if len(codes) != max(commands, 1):
        return None
    code = next(filter(None, codes), None if None in codes else 0)
    return code if code is None or abs(code) < 1 << 32 else None


def _script(action: Action, output: str) -> _Reading:
    """Codex's code mode. "Script completed" is about the script: a command in it may well have failed."""
    header = _SCRIPT_HEADER.match(output, 0, _HEAD)
    if not header:
        return _Reading(output[-CLOSING_CHARS:], outcome="unknown")
    body = output[max(header.end(), len(output) - MAX_DECODED) :]
    if not (action.commands or action.resumes or header[2]):
        if header[1] == "completed":
            return _Reading("", outcome="unknown" if "shell" in map(job_of, action.calls) else "ok")
        # With several calls, an edit may have been made before the script failed.
        refused = len(action.calls) == 1 and (not action.edits or "verification failed" in body[:_HEAD])
        return _Reading("", outcome="failed" if refused else "unknown")
    results: list[dict[str, object]] = []

    def unwrap(found: re.Match[str]) -> str:
        if not isinstance(result := decode(found[0]), dict):
            return found[0]
        results.append(result)
        text = str(result.get("output", ""))
        return text if "session_id" in result else f"{text}\n"

    text = _SCRIPT_RESULT.sub(unwrap, body, count=64)
    if header[2]:
        return _Reading(text, running=f"cell {header[2][:64]}")
    if action.retells:
        return _Reading(text, outcome="unknown")
    if live := next((r for r in results if "session_id" in r and r.get("exit_code") is None), None):
        return _Reading(text, running=str(live["session_id"])[:64])
    codes = [code if type(code := result.get("exit_code")) is int else None for result in results]
    expected = sum(job_of(tool) in ("shell", "poll") for tool in action.calls)
    return _Reading(text, _joint_code(codes, expected), outcome="unknown")
