"""The proxy as a service of the user's own, which starts at each login."""

import os
import sys
from pathlib import Path

from proxy.cli.launch.managers.base import Manager
from proxy.cli.launch.managers.launchd import Launchd
from proxy.cli.launch.managers.systemd import Systemd


def manager() -> Manager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def service_variables(home: Path) -> dict[str, str]:
    """The environment that the service was installed with. It is empty unless there is one for this home."""
    saved = manager().variables()
    return saved if saved and Path(saved["STANDFAST_HOME"]).resolve() == home.resolve() else {}


def adopt_service_settings(home: Path) -> None:
    """Lets this command see the settings that the service was installed with, unless it has its own."""
    for name, value in service_variables(home).items():
        if name.startswith("STANDFAST_"):
            os.environ.setdefault(name, value)


def start_command(home: Path) -> str:
    """How the user gets a proxy that stays, in the words of a remedy."""
    if service_variables(home):
        return "`standfast service start`"
    return "`standfast service install`, or `standfast serve` in another terminal"
