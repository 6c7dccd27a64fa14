"""Real programs that some tests need. `make test` installs them under .tools."""

import os
import shutil
import sys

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


def python_with_mitmproxy():
    """An interpreter that has standfast installed and is new enough to intercept."""
    other = TOOLS / "py312" / "bin" / "python"
    return (
        sys.executable
        if sys.version_info >= (3, 12)
        else str(other)
        if other.exists()
        else missing("Python 3.12")
    )


def vocabulary():
    """A folder for TIKTOKEN_CACHE_DIR."""
    return str(TOOLS / "tiktoken") if (TOOLS / "tiktoken").exists() else missing("tiktoken's vocabulary")
