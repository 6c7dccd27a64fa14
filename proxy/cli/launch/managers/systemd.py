"""A unit for the user's own systemd."""

import getpass
import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from proxy.cli.launch.managers.base import STOP_SECONDS, Manager, State, ask
from proxy.home import SetupError

_NAME = "standfast.service"
_FIRST_LINE = "# Written by `standfast service install`, which replaces any changes made here.\n"
_UNIT = """\
[Unit]
Description=standfast, which keeps your rules in front of your AI agents
StartLimitIntervalSec=60
StartLimitBurst=10

[Service]
ExecStart={command}
{variables}
StandardOutput=append:{log}
StandardError=inherit
Restart=always
RestartSec=1
TimeoutStopSec={stop_seconds}
UMask=0077
LimitCORE=0
LimitNOFILE=65536

[Install]
WantedBy=default.target
"""


class Systemd(Manager):
    def __init__(self) -> None:
        folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        self.file = Path(folder, "systemd", "user", _NAME).absolute()

    def describe(self, command: Sequence[str], variables: Mapping[str, str], log: Path) -> str:
        # systemd refuses these in a program's name, but takes them in an argument.
        command = ["/usr/bin/env"] * bool(re.search(r"""['"\\$]""", command[0])) + list(command)
        return _FIRST_LINE + _UNIT.format(
            command=" ".join(_quoted(word).replace("$", "$$") for word in command),
            variables="\n".join(f"Environment={_quoted(f'{k}={v}')}" for k, v in variables.items()),
            log=str(log).replace("%", "%%"),
            stop_seconds=STOP_SECONDS,
        )

    def variables(self) -> dict[str, str]:
        with suppress(OSError, ValueError):
            if (text := self.file.read_text("utf-8")).startswith(_FIRST_LINE):
                quoted = re.findall(r'^Environment=(".*")$', text, re.MULTILINE)
                found = dict(json.loads(pair.replace("%%", "%")).split("=", 1) for pair in quoted)
                return found if "STANDFAST_HOME" in found else {}
        return {}

    def check(self) -> None:
        try:
            _systemctl("show", "--property=Version")
        except SetupError as error:
            raise SetupError(
                f"There is no systemd for your user here, so the proxy cannot run as a service. {error}\n"
                "  On WSL, put `systemd=true` under `[boot]` in /etc/wsl.conf, and run `wsl --shutdown`.\n"
                "  After `su` or `sudo`, log in as this user instead.\n"
                "  In a container, use `standfast run`, which starts the proxy itself, or `standfast serve`."
            ) from error

    def state(self) -> State:
        said = _systemctl("show", _NAME, "--property=MainPID,Result")
        shown = dict(re.findall(r"^(\w+)=(.*)$", said, re.MULTILINE))
        return State(int(shown.get("MainPID", 0)), shown.get("Result", "success") != "success")

    def start(self) -> None:
        # By its path, since systemd may not know the XDG_CONFIG_HOME of this shell.
        _systemctl("enable", str(self.file))
        _systemctl("daemon-reload")
        self._forget_failure()
        _systemctl("start", _NAME)

    def stop(self) -> None:
        if self.state() != State(0, False):
            _systemctl("stop", _NAME)
            self._forget_failure()

    def remove(self) -> None:
        # The files go even where systemd cannot be reached any more.
        with suppress(SetupError):
            _systemctl("disable", _NAME)
        for file in (self.file.parent / "default.target.wants" / _NAME, self.file):
            file.unlink(missing_ok=True)
        with suppress(SetupError):
            _systemctl("daemon-reload")

    def lifetime(self) -> str:
        with suppress(OSError, KeyError):
            if Path("/var/lib/systemd/linger", getpass.getuser()).exists():
                return "It starts with the machine."
        return (
            "It starts when you log in, and stops when you log out. "
            "To keep it for agents that work on after that, as in tmux, run `loginctl enable-linger`."
        )

    def _forget_failure(self) -> None:
        with suppress(SetupError):  # it fails for a unit that is not loaded
            _systemctl("reset-failed", _NAME)


def _systemctl(*arguments: str) -> str:
    return ask("systemctl", "--user", *arguments)


def _quoted(text: str) -> str:
    """systemd reads each of JSON's escapes. A `%` would start one of its specifiers."""
    return json.dumps(text, ensure_ascii=False).replace("%", "%%")
