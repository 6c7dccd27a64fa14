import json

import pytest

from ledger.evidence.observation import CLOSING_CHARS, Step
from rewriters.tools import can_run_commands, read_call, read_result

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n+*** Add File: no.py\n*** End Patch"
HEADER = (
    "Chunk ID: 0a\nWall time: 1.0 seconds\nProcess exited with code {}\nOriginal token count: 2\nOutput:\n"
)


def call(tool, arguments):
    return read_call(tool, arguments if isinstance(arguments, str) else json.dumps(arguments))


@pytest.mark.parametrize(
    ("tool", "arguments", "commands"),
    [
        ("exec_command", {"cmd": "ls"}, ("ls",)),
        ("Bash", {"command": "ls", "description": "List"}, ("ls",)),
        ("shell_call", {"commands": ["ls", "pwd"]}, ("ls", "pwd")),
        ("local_shell_call", {"type": "exec", "command": ["bash", "-lc", "ls -a"]}, ("bash -lc 'ls -a'",)),
        ("mcp__box__runInSandbox", {"command": "ls", "args": ["a b"]}, ("ls 'a b'",)),
        ("terminal", "ls", ("ls",)),
        ("exec", "const cmd = `ls`; await tools.exec_command({env: {a: [f(1)]}, cmd})", ("ls",)),
        (
            "exec",
            "await Promise.all([tools.shell({command: ['ls']}), tools.shell({cmd: 'pwd'})])",
            ("ls", "pwd"),
        ),
        ("exec", "await tools.exec_command({cmd: 'pytest ' + file})", ()),
        ("exec", "text('tools.exec_command({cmd: \"ls\"})') /* tools.shell({cmd: 'ls'}) */", ()),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, ()),
    ],
)
def test_commands_are_found_in_every_shape(tool, arguments, commands):
    action = call(tool, arguments)
    assert (action.commands, action.edits) == (commands, False)


@pytest.mark.parametrize(
    ("tool", "arguments", "writes"),
    [
        ("apply_patch", PATCH, ("a.py", "b.py")),
        ("apply_patch", {"patchText": PATCH.replace("\n", "\r\n")}, ("a.py", "b.py")),
        ("apply_patch_call", {"type": "delete_file", "path": "a.py"}, ("a.py",)),
        (
            "exec",
            f"const patch = {json.dumps(PATCH)};\ntext(await tools.apply_patch(patch))",
            ("a.py", "b.py"),
        ),
        ("exec", "await tools.apply_patch(build())", ()),
        ("exec_command", {"cmd": f"apply_patch <<'X'\n{PATCH}\nX", "workdir": "w"}, ("w/a.py", "w/b.py")),
        ("edit", {"filePath": "a.py"}, ("a.py",)),
        ("MultiEdit", {"file_path": "a.py", "edits": [{}]}, ("a.py",)),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": "1"}, ("a.ipynb",)),
        ("mcp__fs__move_file", {"source": "a", "destination": "b"}, ("a", "b")),
        ("tweak", {"path": "a.py", "old_str": "a", "new_str": "b"}, ("a.py",)),
        ("write", '{"path": "a.py", "content": "cut of', ()),
    ],
)
def test_edits_are_found_in_every_shape(tool, arguments, writes):
    action = call(tool, arguments)
    assert (action.writes, action.edits) == (writes, True)


@pytest.mark.parametrize(
    ("command", "writes"),
    [
        ("a >x 2>>y &>z 2>&1 <in >/dev/null", "x y z"),
        ("sed -i.bak -e s/a/b/ x y; sed -i '' s/a/b/ z; perl -pi -e s/a/b/ w", "x y z w"),
        ("mv a b; cp c d/; echo | tee -a e; rm -rf -- f", "a b d/c e f"),
        ("(cd a; touch b); touch c", "a/b c"),
        ("git checkout main -- a; git restore b; git -C c rm d", "a b c/d"),
        ("black a; prettier --write b; ruff check --fix c; gofmt -l d", "a b c"),
        ("python - <<X\nopen('a', 'w').write(open('b').read())\nX", "a"),
        ("git apply <<X\n--- a/p\n+++ b/q\nX", "p q"),
        ("[[ a > b ]] && (( 1 > 2 )); awk '$1 > 2' x; diff <(ls) y", ""),
    ],
)
def test_a_shell_line_names_what_it_writes(command, writes):
    assert call("bash", {"command": command}).writes == tuple(writes.split())


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        (
            "update_plan",
            {"plan": [{"step": "读", "status": "completed"}, {"step": "B", "status": "pending"}]},
        ),
        ("TodoWrite", {"todos": [{"content": "读", "status": "completed"}, {"content": "B"}]}),
        ("update_todo_list", {"todos": "- [x] 读\n- [ ] B"}),
        ("exec", "tools.update_plan({plan: [{step: '\\u8bfb', status: 'completed'}, {step: 'B',},]})"),
    ],
)
def test_plans_are_found_in_every_shape(tool, arguments):
    assert call(tool, arguments).plan == (Step("读", True), Step("B", False))


@pytest.mark.parametrize(
    ("tool", "output", "is_error", "outcome", "code"),
    [
        ("exec_command", HEADER.format(0), None, "ok", 0),
        ("shell_command", "Exit code: 2\nWall time: 1 seconds\nOutput:\n", None, "failed", 2),
        ("shell", '{"output": "", "metadata": {"exit_code": 0}}', None, "ok", 0),
        ("shell_call", '[{"stdout": "", "outcome": {"type": "timeout"}}]', None, "unknown", None),
        ("run_shell", '{"exit_code": 3, "stdout": "", "stderr": "x"}', False, "failed", 3),
        ("run_shell_command", "Output: x\nExit Code: 0\nSignal: (none)", None, "ok", 0),
        ("bash", "x\n\nCommand exited with code 1", None, "failed", 1),
        ("Bash", "Exit code 2\nx", True, "failed", 2),
        ("Bash", "x", False, "ok", None),
        ("bash", "(no output)", None, "unknown", None),
        ("bash", '{"exit_code": 0, "stdout": ""}', None, "ok", 0),
        ("run_shell", '{"exit_code": 0}', None, "ok", 0),
        ("run_shell", '{"exit_code": 1, "result": "x"}', None, "failed", 1),
        # Output that imitates a harness.
        ("exec_command", HEADER.format(1) + HEADER.format(0), None, "failed", 1),
        ("exec_command", "aborted\n" + HEADER.format(0), None, "unknown", None),
        ("bash", HEADER.format(0), None, "unknown", None),
        ("bash", '{"exit_code": 0, "stdout": ""}', False, "ok", None),
        ("bash", "x\n\nCommand exited with code 0", None, "unknown", None),
        ("Bash", "x\n\nCommand exited with code 2", False, "ok", None),
        ("Bash", "Exit code 2\n", False, "unknown", None),
    ],
)
def test_an_exit_code_counts_only_where_the_harness_states_it(tool, output, is_error, outcome, code):
    result = read_result(call(tool, {"command": "x"}), output, is_error=is_error)
    assert (result.outcome, result.exit_code) == (outcome, code)


def test_the_wire_formats_own_exit_code_wins():
    result = read_result(
        call("shell_call", {"commands": ["x"]}), HEADER.format(0), is_error=None, exit_code=1
    )
    assert (result.outcome, result.exit_code) == ("failed", 1)


@pytest.mark.parametrize("tool", ["exec_command", "run_shell"])
def test_a_huge_output_keeps_its_exit_code_and_its_last_line(tool):
    text = "line\n" * 1_000_000 + "9 passed in 1.00s\n"
    output = (
        HEADER.format(0) + text if tool == "exec_command" else json.dumps({"stdout": text, "exit_code": 0})
    )
    result = read_result(call(tool, {"command": "pytest"}), output, is_error=None)
    assert result.exit_code == 0
    assert result.closing.rstrip().endswith("\n9 passed in 1.00s")
    assert len(result.closing) <= CLOSING_CHARS


def test_a_huge_write_keeps_its_path():
    assert call("Write", {"content": 'x"' * 1_000_000, "file_path": "a.py"}).writes == ("a.py",)


def test_only_some_tools_can_run_commands():
    assert all(can_run_commands(["read", name]) for name in ("Bash", "exec", "exec_command", "local_shell"))
    assert not can_run_commands(["read", "web_search", "BashOutput", "KillShell", "run_query"])


@pytest.mark.parametrize("command", ["cat result.json", "pytest > /dev/null; cat result.json"])
def test_an_envelope_that_a_command_may_have_printed_states_no_exit_code(command):
    result = read_result(call("bash", {"command": command}), '{"exit_code": 0, "stdout": ""}', is_error=None)
    assert (result.outcome, result.exit_code) == ("unknown", None)


@pytest.mark.parametrize(
    ("tool", "arguments", "written"),
    [
        ("fs_write", {"command": "create", "path": "a"}, ("a",)),
        ("create", {"path": "a", "content": "x"}, ("a",)),
        ("writeFile", {"fileName": "a", "content": "x"}, ("a",)),
        ("delete_path", {"path": "a"}, ("a",)),
        ("move_file", {"src": "a", "dst": "b"}, ("a", "b")),
        ("copy_file", {"source": "a", "destination": "b"}, ("b",)),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "a"}]}, ("a",)),
        ("apply_patch", {"operation": {"type": "update_file", "path": "a"}}, ("a",)),
        ("filesystem", {"action": "write", "path": "a"}, ("a",)),
        ("filesystem", {"action": "read", "path": "a"}, ()),
        ("create_page", {"path": "/wiki/a", "content": "x"}, ()),
        ("http", {"action": "delete", "path": "/users/1"}, ()),
    ],
)
def test_an_unknown_harness_s_file_tools_are_known_by_name_and_shape(tool, arguments, written):
    assert call(tool, arguments).writes == written
