import asyncio
import json
import os
import sys

import pytest


class Desktop:
    """Takes the place of `notify-send` on the PATH, and keeps what it is asked to show."""

    def __init__(self, folder):
        folder.mkdir()
        self._log, program = folder / "shown", folder / "notify-send"
        self._log.touch()
        keeps = f"print(json.dumps(sys.argv[-2:]), file=open({str(self._log)!r}, 'a'))"
        program.write_text(f"#!{sys.executable} -S\nimport json, sys\n{keeps}\n")
        program.chmod(0o755)
        self.env = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "STANDFAST_NOTIFY": "desktop"}

    @property
    def shown(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()]

    async def shows(self, number=1):
        async with asyncio.timeout(60):
            while len(self.shown) < number:
                await asyncio.sleep(0.05)
        return self.shown[number - 1]


@pytest.fixture
def desktop(tmp_path):
    return Desktop(tmp_path / "desktop")
