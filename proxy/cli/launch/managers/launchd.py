"""A launchd agent, for macOS."""

import os
import plistlib
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from xml.parsers.expat import ExpatError

from proxy.cli.launch.managers.base import STOP_SECONDS, Manager, State, ask
from proxy.home import SetupError

_LABEL = "standfast"


class Launchd(Manager):
    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{_LABEL}"

    def describe(self, command: Sequence[str], variables: Mapping[str, str], log: Path) -> str:
        agent = {
            "Label": _LABEL,
            "ProgramArguments": list(command),
            "EnvironmentVariables": dict(variables),
            "StandardOutPath": str(log),
            "StandardErrorPath": str(log),
            "RunAtLoad": True,
            "KeepAlive": True,
            "ExitTimeOut": STOP_SECONDS,
            "Umask": 0o077,
            # By default launchd slows an agent's work, and lets it open 256 files.
            "ProcessType": "Interactive",
            "SoftResourceLimits": {"NumberOfFiles": 10240},
        }
        return plistlib.dumps(agent).decode()

    def variables(self) -> dict[str, str]:
        with suppress(OSError, ValueError, ExpatError, KeyError, TypeError):
            found = dict(plistlib.loads(self.file.read_bytes())["EnvironmentVariables"])
            return found if "STANDFAST_SERVICE" in found else {}
        return {}

    def check(self) -> None:
        try:
            ask("launchctl", "print", self._domain)
        except SetupError as error:
            raise SetupError(
                f"launchd runs an agent only for a user who is logged in at the screen. {error} "
                "Log in there, or use `standfast run`, which starts the proxy itself."
            ) from error

    def state(self) -> State:
        said = self._loaded()
        pid = re.search(r"^\s*pid = (\d+)", said, re.MULTILINE)
        return State(int(pid[1]) if pid else 0, not pid and bool(re.search(r"last exit code = [1-9]", said)))

    def start(self) -> None:
        self.stop()  # launchd reads the file only when it loads it
        ask("launchctl", "enable", self._target)
        ask("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        if not self._loaded():
            return
        # `bootout` may return, or fail as "in progress", while the process is still ending.
        with suppress(SetupError):
            ask("launchctl", "bootout", self._target)
        deadline = time.monotonic() + 2 * STOP_SECONDS
        while self._loaded():
            if time.monotonic() > deadline:
                raise SetupError(f"The service did not stop. Try `launchctl bootout {self._target}`.")
            time.sleep(0.1)

    def remove(self) -> None:
        self.file.unlink(missing_ok=True)

    def lifetime(self) -> str:
        return "It starts when you log in, and stops when you log out."

    def _loaded(self) -> str:
        with suppress(SetupError):
            return ask("launchctl", "print", self._target)
        return ""
