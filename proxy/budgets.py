"""The limits on a pin's size, as a command must know them to preview the pin that the server would make."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from proxy.home import config, write_private

_FILE = "budget.json"
_KEYS = ("pin_budget", "context_window")


@contextmanager
def published(home: Path, pin_budget: int, context_window: int | None) -> Iterator[None]:
    """A server's flags and variables are its own, so it leaves word of them for as long as it runs."""
    write_private(home / _FILE, json.dumps([pin_budget, context_window]))
    try:
        yield
    finally:
        with suppress(OSError):
            (home / _FILE).unlink()


def in_force(home: Path) -> tuple[int, int | None]:
    """The pin budget and the context window: the server's, or else those that a new server would have."""
    with suppress(OSError, ValueError, TypeError):
        budget, window = json.loads((home / _FILE).read_text())
        return int(budget), int(window) if window else None
    from proxy.settings import Settings

    in_file = config(home)
    keys = [key for key in _KEYS if key in in_file and not os.environ.get(f"STANDFAST_{key.upper()}")]
    settings = Settings(**{key: in_file[key] for key in keys})
    return settings.pin_budget, settings.context_window
