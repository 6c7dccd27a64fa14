import json
import random
import shutil
import subprocess

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.evidence.conditions import checks_for, describe
from ledger.evidence.observation import Observation
from ledger.evidence.proof import check_run, weigh
from ledger.evidence.runners.outcome import Transcript
from ledger.evidence.shell.commands import parse
from ledger.evidence.stored import Proof
from ledger.guards.guard import Guard
from ledger.guards.matching import violations
from ledger.guards.rules import guard_for
from rewriters.tools import read_call, read_result

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)

PIECES = (
    *"'\"`\\(){}[]<>|&;$#!=,:\n\0\ud800",
    *(
        "pytest",
        "bash -c",
        "git",
        "rm",
        "cd",
        "-",
        "--",
        "<<",
        "X",
        "make",
        "npm",
        "set -e",
        "uv run",
        "find",
    ),
    *("tools.exec_command({cmd:", "tools.apply_patch(", "const a =", "String.raw", "Script completed\n"),
    *("don't", "edit", "run", "a/", "tests", "pass", "不要", "改", "测试", "and", "1 passed in 1s"),
)
texts = st.lists(st.sampled_from(PIECES), max_size=12).flatmap(
    lambda p: st.sampled_from([" ".join(p), "".join(p)])
)
keys = st.sampled_from(
    ["cmd", "command", "commands", "path", "todos", "plan", "step", "status", "stdout", "edits"]
)
values = st.recursive(
    texts | st.none() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner),
    max_leaves=5,
)
payloads = texts | values.map(json.dumps) | texts.map(lambda text: json.dumps({"command": text}))
tools = st.sampled_from(["bash", "exec", "exec_command", "shell_call", "edit", "todowrite", "wait", "\ud800"])


@quick
@given(tools, payloads, payloads, st.sampled_from([None, True, False]))
def test_any_call_and_result_can_be_read_weighed_and_stored(tool, arguments, output, is_error):
    action = read_call(tool, arguments)
    observation = Observation(1, action, read_result(action, output, is_error=is_error))
    proof = weigh(checks_for("pytest and the linter pass"), Proof(), Transcript(observation))
    found = (
        observation,
        proof,
        check_run(Transcript(observation)),
        violations(Guard(("a/",), ("rm",)), action),
    )
    assert msgspec.json.decode(msgspec.json.encode(found[:2]), type=tuple[Observation, Proof]) == found[:2]
    assert msgspec.json.encode(found)


@quick
@given(texts)
def test_any_words_can_be_read_as_a_condition_and_as_a_rule(text):
    checks = checks_for(text)
    assert bool(describe(checks)) == bool(checks)
    assert guard_for(text) != Guard()


def random_line(rng, names, depth=0):
    if depth > 2 or rng.random() < 0.25:
        if rng.random() < 0.2:
            return rng.choice(
                ["true", "false", "exit 1", "exit 0", "exit", "set -e", "set +e", "set -o pipefail"]
            )
        return f"step {next(names)} {rng.choice('001')}"
    left, right = random_line(rng, names, depth + 1), random_line(rng, names, depth + 1)
    forms = [
        "A && B",
        "A || B",
        "A; B",
        "A\nB",
        "A | { B; }",
        "( A ) && B",
        "{ A; } || B",
        "( A ); B",
        "! { A; }; B",
    ]
    forms += [
        "if A; then B; fi",
        "set -e; A; B",
        "A && { B; }",
        "x=$( A ); B",
        "set -o pipefail; ( A ) | ( B )",
    ]
    return rng.choice(forms).replace("A", left).replace("B", right)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_agrees_with_what_an_exit_code_is_said_to_prove(tmp_path, cases=400):
    rng = random.Random(7)
    lines = [random_line(rng, iter(range(99))) for _ in range(cases)]
    script = 'exec 3>&1; step() { printf "%s:%s " "$1" "$2" >&3; return "$2"; }\n'
    script += "".join(f'( {line}\n); echo "$?"\n' for line in lines)
    ran = subprocess.run(["bash"], input=script, cwd=tmp_path, capture_output=True, text=True, check=True)
    vouched = 0
    for line, report in zip(lines, ran.stdout.splitlines(), strict=True):
        *steps, code = report.split()
        for command in parse(line):
            if command.program == "step" and command.vouched and code == "0":
                vouched += 1
                assert f"{command.argv[1]}:0" in steps, line
    assert vouched > cases / 10
