"""Notices when a policy or an adopted file changes, at the price of one `stat` while it does not."""

import os
import stat
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.contract.bindings import digest
from ledger.contract.declared import Declared
from ledger.errors import StandfastError
from proxy.home import SetupError, read_text
from proxy.log import log
from proxy.terminal import inert

if TYPE_CHECKING:
    from proxy.settings import Settings

POLICY = "policy.toml"
Stamp = tuple[int, int, int, int]


def own_home_folder() -> str:
    return os.path.expanduser("~")


def stamp(path: str) -> Stamp | None:
    """None unless it is an ordinary file: reading a pipe would never end."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    marks = (found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino)
    return marks if stat.S_ISREG(found.st_mode) else None


def current_digest(path: str) -> str:
    """Empty if the file is gone or cannot be read."""
    try:
        return digest(read_text(Path(path))) if stamp(path) else ""
    except SetupError:
        return ""


class PolicyFile:
    """The user's own policy. A broken one is refused at first; later, the last good one stays."""

    def __init__(self, settings: "Settings") -> None:
        self._path, self._required = str(settings.policy or settings.home / POLICY), bool(settings.policy)
        self._stamp = stamp(self._path)
        self.rules = self._read()
        self.problem = ""

    def refresh(self) -> bool:
        """Whether the rules have changed."""
        seen, before = stamp(self._path), self.rules
        if seen == self._stamp:
            return False
        self._stamp = seen
        try:
            self.rules, self.problem = self._read(), ""
            log.info("Read the policy again: %s", inert(self._path))
        except StandfastError as error:
            self.problem = f"{error} The last good policy stays in force."
            log.error("ALERT policy: %s", inert(self.problem))
        return self.rules != before

    def _read(self) -> tuple[Declared, ...]:
        if not self._stamp:
            if self._required or os.path.lexists(self._path):
                raise SetupError(f"The policy {self._path} is missing, or is not a file.")
            return ()
        from ledger.contract.policy import parse

        return parse(read_text(Path(self._path)), self._path, home_folder=own_home_folder())
