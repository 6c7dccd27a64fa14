"""What standfast needs of the system's manager of services."""

import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from proxy.home import SetupError

STOP_SECONDS = 45
"""Longer than `drain_seconds`, for which open streams may go on after a stop."""


class State(NamedTuple):
    pid: int
    """It is 0 if no process runs."""
    failed: bool


class Manager(ABC):
    file: Path

    @abstractmethod
    def describe(self, command: Sequence[str], variables: Mapping[str, str], log: Path) -> str:
        """The text of the file."""

    @abstractmethod
    def variables(self) -> dict[str, str]:
        """Those in the file. There are none unless standfast wrote it."""

    @abstractmethod
    def check(self) -> None:
        """Raises if this machine cannot run a service for the user."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def start(self) -> None:
        """Starts it from the file as it is now, and has it start at each login."""

    @abstractmethod
    def stop(self) -> None:
        """Returns when its process has ended."""

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def lifetime(self) -> str:
        """When it runs, for the user."""


def ask(*command: str) -> str:
    """Runs one of the manager's own commands, and gives what it printed."""
    try:
        ran = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=2 * STOP_SECONDS,
        )
    except OSError as error:
        raise SetupError(f"`{command[0]}` cannot be run: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise SetupError(f"`{' '.join(command)}` did not answer.") from error
    if ran.returncode:
        cause = " ".join(ran.stderr.split()).removesuffix(".") or f"exit code {ran.returncode}"
        raise SetupError(f"`{' '.join(command)}` failed: {cause}.")
    return ran.stdout
