"""Measures the shell reader on the test corpus of Dicklesworthstone/destructive_command_guard. Nothing is run.

python -m tests.benchmarks.shell_corpus CLONE/tests/corpus
"""

import json
import re
import sys
import tomllib
from collections import Counter
from pathlib import Path

from ledger.guards.guard import Guard
from ledger.guards.matching import violations
from rewriters.tools import read_call

GIT = ("reset --hard", "clean -f", "push --force", "branch -D", "stash drop", "stash clear")
GUARD = Guard(commands=("rm -rf", *(f"git {words}" for words in GIT)))
SHARED = re.compile(
    r"reset\s+--hard|clean\s+-|push.*(-f\b|--force)|branch -D|stash (drop|clear)|rm\s+-", re.S
)
# That tool allows these by policy, whatever their syntax.
TEMPORARY = re.compile(r'rm (-\S+ )+"?(/tmp|/var/tmp|\$\{?TMPDIR)')


def main(folder):
    counts = Counter()
    for path in sorted(Path(folder).rglob("*.toml")):
        for case in tomllib.loads(path.read_text(encoding="utf-8")).get("case", []):
            line, expected = case.get("command"), case.get("expected") or case.get("expected_decision")
            if line is None:
                continue
            is_shared = SHARED.search(re.sub(r"""['"\\\[\],]""", "", line))
            if is_shared if expected == "deny" else not TEMPORARY.search(line):
                stopped = violations(GUARD, read_call("bash", json.dumps({"command": line})))
                counts[expected, "stopped" if stopped else "let through"] += 1
    print(dict(counts))


if __name__ == "__main__":
    main(sys.argv[1])
