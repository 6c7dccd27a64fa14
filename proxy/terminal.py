"""Makes recorded text safe to print, formats times, and tells whether a person can be asked."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime

from ledger.language.masking import mask
from ledger.text import shortened

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Text that cannot move the cursor, retitle the window or turn itself around."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def one_line(text: str, most: int | None = None) -> str:
    line = inert(" ".join(mask(text).split()))
    return line if most is None else shortened(line, most)


def short_path(path: str) -> str:
    """A path on one line, with `~` for the home folder."""
    home = os.path.expanduser("~").rstrip("/")
    return one_line(f"~{path.removeprefix(home)}" if home and f"{path}/".startswith(f"{home}/") else path)


def cut_front(path: str, most: int) -> str:
    """Paths differ at their ends, so a long one loses its start, at a folder's edge if it can."""
    if len(path) <= most:
        return path
    end = path[1 - most :]
    return f"…{end[max(end.find('/'), 0) :]}"


def is_attended() -> bool:
    """A person's shell makes each command the leader of the terminal's foreground job. A script does not."""
    with suppress(OSError):
        return all(map(os.isatty, (0, 1, 2))) and os.tcgetpgrp(0) == os.getpid()
    return False


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def ago(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{int(seconds // size)} {unit} ago"
    return "just now"
