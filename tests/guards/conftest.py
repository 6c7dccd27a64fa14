import json

import pytest

from ledger.guards.matching import violations
from ledger.guards.rules import guard_for
from ledger.prompt import GuardModes
from rewriters.retries.blocking import check_for
from rewriters.tools import read_call
from tests.guards.clients import TASK
from tests.support.memory import Memory


def _call(said):
    """A shell line, `write PATH`, `edit PATH`, `read PATH`, `call TOOL`, or a tool's name and its arguments."""
    if isinstance(said, tuple):
        return read_call(said[0], said[1] if isinstance(said[1], str) else json.dumps(said[1]))
    verb, _, rest = said.partition(" ")
    if verb in ("write", "edit", "read"):
        return _call(
            (verb, {"filePath": rest} | ({"oldString": "a", "newString": "b"} if verb == "edit" else {}))
        )
    return _call((rest, {}) if verb == "call" else ("bash", {"command": said}))


@pytest.fixture
def call():
    return _call


@pytest.fixture
def stops():
    return lambda rule, said: bool((guard := guard_for(rule)) and violations(guard, _call(said)))


@pytest.fixture(scope="module")
def check():
    return check_for(Memory().says(TASK), GuardModes("block", "block"), fails_closed=False)
