"""Read what a tool call sets out to do."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from ledger.caching import memoised
from ledger.evidence.observation import MAX_EXCERPT, Action, FileChange, How, Step
from ledger.evidence.shell.commands import MAX_LINE, parse
from ledger.evidence.shell.writes import ANYWHERE, MAX_PATHS, patch_changes, patched_paths, written_by
from rewriters.tools.decoding import MAX_DECODED, decode, storable
from rewriters.tools.names import changes_files, job_of, plain_name
from rewriters.tools.scripts import Script
from rewriters.values import mapping, objects, parsed, string

Arguments = Mapping[str, Any]

_LONGEST_QUESTION = 300
_MAX_ITEMS = 64
_MAX_TEXT = 1024
_COMMAND_KEYS = (
    "cmd",
    "command",
    "commands",
    "command_line",
    "commandLine",
    "CommandLine",
    "script",
    "input",
    "code",
)
_FOLDER_KEYS = ("workdir", "cwd", "working_directory", "directory", "dir_path")
_BACKGROUND_KEYS = ("run_in_background", "is_background", "isBackground", "background")
_PATH_KEYS = (
    *("path", "file_path", "filePath", "filepath", "notebook_path", "target_file", "TargetFile", "filename"),
    *(
        "file_name",
        "fileName",
        "file",
        "relative_path",
        "absolute_path",
        "absolutePath",
        "old_path",
        "new_path",
        "move_to",
    ),
    *("source", "src", "source_path", "destination", "dst", "dest", "destination_path"),
)
_SOURCE_KEYS = ("source", "src", "source_path")
_OPERATION_KEYS = ("action", "operation", "op", "command")
_PATCH_KEYS = ("input", "patch", "patchText", "patch_text", "diff")
_NEW_TEXT_KEYS = frozenset(
    {"new_string", "newString", "new_str", "newText", "new_text", "file_text", "edits"}
)
_OLD_KEYS = ("old_string", "oldString", "old_str", "oldText", "old_text", "old")
_NEW_KEYS = ("new_string", "newString", "new_str", "newText", "new_text", "new")
_HOWS: dict[str, How] = {
    "delete": "delete",
    "remove": "delete",
    "move": "move",
    "rename": "move",
    "create": "create",
}
_DATABASE_WORDS = frozenset({"sql", "query", "db", "database"})
_STEP_KEYS = ("step", "content", "description", "title", "text", "task")
_CLOSED = ("completed", "complete", "done", "cancelled", "canceled", "skipped")
_HANDLE_KEYS = ("session_id", "bash_id", "shell_id", "task_id")


@memoised(1 << 19, weight=8)
def read_call(name: str, arguments: str) -> Action:
    """`arguments` is JSON text, or the raw input of a custom tool."""
    name = _bounded(name)
    value = decode(arguments) if arguments[:64].lstrip("\ufeff \t\r\n")[:1] in ("{", '"') else None
    if job_of(name) == "script" and not isinstance(value, dict):
        return _script(name, arguments)
    return _call(name, arguments if value is None else value, whole=len(arguments) <= MAX_DECODED)


def can_run_commands(tool_names: Iterable[str]) -> bool:
    return any(job_of(name) in ("shell", "script") for name in tool_names)


def _call(name: str, value: object, *, whole: bool = True) -> Action:
    job = job_of(name)
    arguments: Arguments = value if isinstance(value, dict) else {"input": value}
    if name == "use_mcp_tool" and (inner := _bounded(_text(arguments, ("tool_name",)))) not in ("", name):
        given = arguments.get("arguments")
        return _call(inner, decode(given) if isinstance(given, str) else given, whole=whole)
    if job == "other":
        job = "shell" if _looks_like_shell(name, arguments) else job
        job = "edit" if _looks_like_edit(name, arguments) else job
    match job:
        case "script" if "tools." in (code := _text(arguments, ("input", "code"))):
            return _script(name, code)
        case "shell" | "script":
            return _shell(name, arguments, whole)
        case "edit":
            return _edit(name, arguments)
        case "read":
            listed = arguments.get("paths") or arguments.get("files")
            paths = [arguments, *(listed[:MAX_PATHS] if isinstance(listed, list) else ())]
            paths = [_text(path, _PATH_KEYS) if isinstance(path, dict) else path for path in paths]
            return Action(name, reads=_distinct(path for path in paths if isinstance(path, str)))
        case "other" if not _DATABASE_WORDS.isdisjoint(plain_name(name).split("_")):
            return Action(name, query=_bounded(_text(arguments, ("sql", "query", "statement"))))
        case "plan":
            return Action(name, plan=_plan(arguments))
        case "poll":
            if cell := _text(arguments, ("cell_id",)):
                return Action(name, resumes=f"cell {storable(cell[:64])}")
            return Action(name, resumes=storable(_text(arguments, _HANDLE_KEYS)[:64]))
    return Action(name)


def _looks_like_shell(name: str, arguments: Arguments) -> bool:
    runs = not {"run", "exec", "execute", "command"}.isdisjoint(plain_name(name).split("_"))
    return runs and ("cmd" in arguments or "command" in arguments)


def _looks_like_edit(name: str, arguments: Arguments) -> bool:
    creates = plain_name(name) in ("create", "save", "append") and "content" in arguments
    changes = not _NEW_TEXT_KEYS.isdisjoint(arguments) or changes_files(
        name, _text(arguments, _OPERATION_KEYS)
    )
    return (creates or changes) and bool(_text(arguments, _PATH_KEYS))


def _text(arguments: Arguments, keys: Iterable[str]) -> str:
    for key in keys:
        if (value := arguments.get(key)) not in (None, "") and type(value) in (str, int):
            return str(value)
    return ""


def _shell(name: str, arguments: Arguments, whole: bool) -> Action:
    key = next((key for key in _COMMAND_KEYS if arguments.get(key)), "")
    value, lines = arguments.get(key), []
    if isinstance(value, str):
        lines = [_line(arguments, key)]
    elif isinstance(value, list):
        value = [_line(one) if isinstance(one, dict) else one for one in value]
        words = [word for word in value if isinstance(word, str)]
        lines = words[:_MAX_ITEMS] if key == "commands" else [shlex.join(words)]
    commands = tuple(storable(line[: MAX_LINE + 1]) for line in lines)
    folder = _bounded(_text(arguments, _FOLDER_KEYS))
    paths = [path for line in commands for command in parse(line, folder) for path in written_by(command)]
    return Action(
        name,
        commands,
        _distinct(paths),
        edits=bool(paths),
        folder=folder,
        # The exit code of a line that was read in part says nothing of that part.
        detached=not whole or any(arguments.get(key) is True for key in _BACKGROUND_KEYS),
    )


def _line(arguments: Arguments, key: str = "command") -> str:
    program, extra = string(arguments.get(key)), arguments.get("args")
    return f"{program} {shlex.join(map(str, extra))}" if extra and isinstance(extra, list) else program


def _edit(name: str, arguments: Arguments) -> Action:
    if arguments.get("command") in ("view", "read") or arguments.get("dryRun") is True:
        return Action(name, reads=_distinct([_text(arguments, _PATH_KEYS)]))
    copies = "copy" in plain_name(f"{name}_{_text(arguments, _OPERATION_KEYS)}").split("_")
    keys = [key for key in _PATH_KEYS if not (copies and key in (*_SOURCE_KEYS, "path"))]
    paths = [path for key in keys if isinstance(path := arguments.get(key), str)]
    changes = _changes(name, arguments)
    if not paths:
        patch = _text(arguments, _PATCH_KEYS)
        changes += patch_changes(storable(patch[:MAX_LINE]))
        paths = patched_paths(patch if len(patch) <= MAX_LINE else patch[:MAX_LINE] + patch[-MAX_LINE:])
    for key in ("edits", "replacements", "operation", "files", "paths"):
        listed = [value] if isinstance(value := arguments.get(key), dict) else value
        for item in listed[:MAX_PATHS] if isinstance(listed, list) else ():
            if isinstance(item, dict):
                paths.append(_text(item, _PATH_KEYS))
            elif isinstance(item, str) and key in ("files", "paths"):
                paths.append(item)
    return Action(name, writes=_distinct(paths), edits=True, changes=tuple(changes))


def _changes(name: str, arguments: Arguments) -> list[FileChange]:
    if isinstance(operation := arguments.get("operation"), dict):
        name, arguments = _text(operation, ("type",)), operation
    if not (path := _bounded(_text(arguments, _PATH_KEYS))):
        return []
    words = plain_name(f"{plain_name(name)}_{_text(arguments, _OPERATION_KEYS)}").split("_")
    content = storable(_text(arguments, ("content", "contents", "file_text"))[:MAX_EXCERPT])
    if how := next((_HOWS[word] for word in words if word in _HOWS), None):
        return [FileChange(how, path, new=content)]
    edits = listed[:_MAX_ITEMS] if isinstance(listed := arguments.get("edits"), list) else [arguments]
    pairs = [(_text(edit, _OLD_KEYS), _text(edit, _NEW_KEYS)) for edit in edits if isinstance(edit, dict)]
    changes = [
        FileChange("edit", path, *(storable(text[:MAX_EXCERPT]) for text in pair))
        for pair in pairs
        if pair[0]
    ]
    return changes or [FileChange("write" if "write" in words or content else "edit", path, new=content)]


def _distinct(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_bounded(path) for path in paths if path and path != ANYWHERE))[:MAX_PATHS]


def _bounded(text: str) -> str:
    return storable(text[:_MAX_TEXT])


def _plan(arguments: Arguments) -> tuple[Step, ...] | None:
    items = next((arguments[key] for key in ("plan", "todos", "steps", "tasks") if key in arguments), None)
    if isinstance(items, str):
        boxes = [line.strip().removeprefix("- ") for line in items[:MAX_DECODED].splitlines()]
        items = decode(items) or [
            {"step": b[3:].strip(), "done": b[1:2] in "xX"} for b in boxes if b[:1] == "["
        ]
    if not isinstance(items, list):
        return None
    steps = [item if isinstance(item, dict) else {"step": item} for item in items[:_MAX_ITEMS]]
    return tuple(
        Step(_bounded(text), step.get("status") in _CLOSED or step.get("done") is True)
        for step in steps
        if (text := _text(step, _STEP_KEYS))
    )


def _script(name: str, source: str) -> Action:
    script = Script(source)
    calls = [
        (tool, _call(tool, argument) if job_of(tool) != "script" else Action(tool))
        for _, (tool, argument) in zip(range(_MAX_ITEMS), script.calls(), strict=False)
    ]
    commands: list[str] = []
    edits_after = 0
    for tool, action in calls:
        commands += action.commands
        if job_of(tool) == "edit":
            edits_after = len(commands)
    actions = [action for _, action in calls]
    folders = {action.folder for action in actions if action.commands}
    return Action(
        name,
        tuple(commands),
        _distinct(path for action in actions for path in action.writes),
        edits=any(action.edits for action in actions),
        plan=next((action.plan for action in reversed(actions) if action.plan is not None), None),
        resumes=next((action.resumes for action in actions if action.resumes), ""),
        calls=tuple(tool[:200] for tool, _ in calls),
        folder=folders.pop() if len(folders) == 1 else "",
        edits_after=edits_after,
        retells=script.retells,
        reads=_distinct(path for action in actions for path in action.reads),
        changes=tuple(change for action in actions for change in action.changes)[:MAX_PATHS],
    )


def read_question(arguments: str) -> str:
    """What a call to a question tool asks."""
    asked = objects(mapping(parsed(arguments)).get("questions"))
    return " ".join(string(one.get("question")) for one in asked)[:_LONGEST_QUESTION]
