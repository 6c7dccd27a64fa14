"""What a tool does, going by its name."""

import re
from functools import lru_cache
from typing import Literal

Job = Literal["shell", "script", "poll", "edit", "read", "plan", "other"]

_NAMES: dict[Job, str] = {
    "shell": "bash sh shell zsh powershell cmd terminal command run execute exec_command run_command "
    "run_commands run_cmd execute_command launch_process start_process",
    "script": "exec",
    "poll": "write_stdin wait bash_output task_output",
    "edit": "edit multi_edit multiedit write notebook_edit patch apply_patch apply_patch_call apply_diff "
    "replace str_replace search_replace str_replace_editor str_replace_based_edit_tool text_editor "
    "file_editor editor insert_content search_and_replace",
    "read": "read view cat grep open_file view_file read_file read_files read_text_file read_many_files "
    "read_multiple_files notebook_read",
    "plan": "update_plan todo_write todowrite write_todos update_todo_list update_todos todo todos set_plan",
}
_JOBS = {name: job for job, names in _NAMES.items() for name in names.split()}
_CHANGING = frozenset(
    {"write", "edit", "create", "delete", "remove", "move", "rename", "replace", "append", "save", "update"}
    | {"patch", "insert", "modify", "overwrite", "put", "copy"}
)
_FILES = frozenset({"file", "files", "fs", "filesystem", "path", "directory", "folder"})
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|-")


@lru_cache(maxsize=512)
def _read(name: str) -> tuple[str, Job]:
    plain = _HUMP.sub("_", name.rpartition("__")[2].rpartition(".")[2]).lower()
    if plain in _JOBS:
        return plain, _JOBS[plain]
    words = set(plain.split("_"))
    if words & _FILES and words & _CHANGING:
        return plain, "edit"
    runs = words & {"bash", "shell", "terminal"} and not words & {
        "kill",
        "read",
        "get",
        "list",
        "stop",
        "view",
    }
    return plain, "shell" if runs else "other"


def plain_name(name: str) -> str:
    """`mcp__box__RunShell` is `run_shell`."""
    return _read(name[-200:])[0]


def job_of(name: str) -> Job:
    return _read(name[-200:])[1]


def changes_files(name: str, operation: str) -> bool:
    """Whether a tool for all work on files, such as `filesystem`, is asked for a change."""
    asked = plain_name(operation).split("_")
    return not _FILES.isdisjoint(plain_name(name).split("_")) and not _CHANGING.isdisjoint(asked)
