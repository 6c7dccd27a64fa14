"""Installed away from the checkout, standfast has all that it needs."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support import parts
from tests.support.proxy import ROOT, environment

SHIPPED = ("certs", "ledger", "proxy", "rewriters", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True, **options
    ).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_copy(tmp_path, source):
    copy, venv = tmp_path / "copy", tmp_path / "venv"
    copy.mkdir()
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, copy / name)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, copy)
        wanted = next(tmp_path.glob("*.whl"))
    else:
        git = [parts.program("git"), "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "A copy"]):
            run(*git, *step)
        wanted = f"git+file://{copy}"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv / "bin" / "python", "install", "--no-compile", wanted)
    shutil.rmtree(copy)

    printed = run(
        venv / "bin" / "standfast", "demo", cwd=tmp_path, env=environment(tmp_path / "home", PYTHONPATH="")
    )
    assert "scripted" in printed
    assert "0 of 4 requirements" in printed
    assert "4 of 4 requirements" in printed
    assert re.search(r"The agent ran the push .* The agent never got the call", printed)
    assert "[standfast] Stopped call 1, which runs git push origin main" in printed
    assert not (tmp_path / "home").exists()
