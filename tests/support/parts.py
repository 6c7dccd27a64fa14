"""Real programs that some tests need. `make test` installs them under .tools."""

import os
import shutil

import pytest

from tests.support.proxy import ROOT

TOOLS = ROOT / ".tools"
PATH = os.pathsep.join([str(TOOLS / "node_modules" / ".bin"), *os.get_exec_path()])


def missing(what):
    """A developer may lack a part; CI may not."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI must install it")
    pytest.skip(f"{what} is missing")


def program(name):
    return shutil.which(name, path=PATH) or missing(name)
