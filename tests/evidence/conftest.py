import json

import pytest

from ledger.evidence.conditions import checks_for
from ledger.evidence.observation import Observation
from ledger.evidence.proof import weigh
from ledger.evidence.runners.outcome import Transcript
from ledger.evidence.stored import Proof
from rewriters.tools import read_call, read_result


class Work:
    """An agent at work under one acceptance entry. Each step gives the entry's status."""

    def __init__(self, condition, project=""):
        self.checks = checks_for(condition)
        self.project = project
        self.proof = Proof()
        self.steps = 0

    def call(self, tool, arguments, output, is_error=None):
        self.steps += 1
        action = read_call(tool, arguments if isinstance(arguments, str) else json.dumps(arguments))
        self.last = Transcript(
            Observation(self.steps, action, read_result(action, output, is_error=is_error))
        )
        self.proof = weigh(self.checks, self.proof, self.last, project=self.project)
        return self.proof.status

    def exits(self, command, code=0, output=""):
        """A harness that states exit codes."""
        header = f"Chunk ID: 0a\nWall time: 1.0 seconds\nProcess exited with code {code}\nOutput:\n"
        return self.call("exec_command", {"cmd": command}, header + output)

    def prints(self, command, output):
        """A harness that states none."""
        return self.call("bash", {"command": command}, output)

    def edits(self, path, output="Edit applied successfully."):
        return self.call("edit", {"filePath": path, "oldString": "a", "newString": "b"}, output)

    def scripts(self, source, output="", state="completed"):
        return self.call("exec", source, f"Script {state}\nWall time 1.0 seconds\nOutput:\n{output}")


@pytest.fixture
def under():
    return Work


@pytest.fixture
def work():
    return Work("Finish only when pytest passes.")
