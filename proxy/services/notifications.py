"""Shows alerts to the person at this machine: on the desktop, in tmux's status line, and by the terminal's bell.

Nothing is printed, since the screen is the agent's.
"""

import asyncio
import html
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import to_builtins

from ledger.sessions.alerts import HEADLINES, alerts_in, gravity, headline
from ledger.sessions.events import Alerted, Event
from ledger.sessions.session import Session
from ledger.text import count
from proxy.terminal import one_line

ROUND_SECONDS = 0.5
_QUIET_SECONDS = 5
"""What comes this soon after a notification waits, and joins the next."""
_MOST_WAITING = 1000
_LONGEST_MESSAGE = 200
_PROGRAM_SECONDS = 5
_APPLE_SCRIPT = (
    "on run words_",
    "display notification (item 2 of words_) with title (item 1 of words_)",
    "end run",
)


class Alert(NamedTuple):
    session: str
    kind: str
    message: str
    entries: list[str]
    project: str


class Notifier:
    """Any thread may add alerts, while one other shows them."""

    def __init__(self, ways: Collection[str]) -> None:
        self._ways, self._quiet_until = ways, 0.0
        self._waiting = deque[Alert](maxlen=_MOST_WAITING)

    @property
    def due(self) -> bool:
        return bool(self._waiting) and time.monotonic() >= self._quiet_until

    def add(self, alert: Alert) -> None:
        if alert.kind in HEADLINES:
            self._waiting.append(alert)

    def show(self) -> None:
        """Make one notification of all that waits."""
        if not (alerts := [self._waiting.popleft() for _ in range(len(self._waiting))]):
            return
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        title, body = _words(alerts)
        if "osc" in self._ways:
            _to_terminal(f"\x1b]9;{title}. {body}\x07")
        if "bell" in self._ways:
            # Any escape sequence could cut one of the agent's in two. A terminal rings within one, and goes on.
            _to_terminal("\x07")
        if "tmux" in self._ways and "TMUX" in os.environ:
            # tmux expands these two, and no doubling keeps them whole in every version.
            _start(
                "tmux",
                "display-message",
                "-d",
                "4000",
                f"{title}. {body}".replace("#", "＃").replace("%", "％"),
            )
        if "desktop" in self._ways and sys.platform == "darwin":
            _start("osascript", *(word for line in _APPLE_SCRIPT for word in ("-e", line)), title, body)
        elif "desktop" in self._ways:
            # notify-send reads backslashes as C does, and then the desktop reads markup.
            _start(
                "notify-send",
                "--app-name=standfast",
                "--",
                title,
                html.escape(body, False).replace("\\", "\\\\"),
            )

    def committed(self, session: Session, events: Sequence[Event]) -> None:
        """The server's listener. An agent that `standfast run` started is left to that."""
        if any(isinstance(event, Alerted) for event in events) and not (session.modes and session.modes.run):
            for alert in alerts_in(to_builtins(events)):
                self.add(Alert(session.id, *alert, session.project))

    async def show_if_due(self) -> None:
        if self.due:
            await asyncio.to_thread(self.show)


def _words(alerts: Sequence[Alert]) -> tuple[str, str]:
    """A title with nobody's words in it, and a body that is one line, without controls or credentials."""
    gravest = max(alerts, key=lambda alert: gravity(alert.kind))
    more = f", and {count(len(alerts) - 1, 'more alert')}" if alerts[1:] else ""
    where = f"In {one_line(os.path.basename(gravest.project), 40)}: " if gravest.project else ""
    message = one_line(gravest.message, _LONGEST_MESSAGE)
    return (
        f"standfast: {headline(gravest.kind, gravest.entries)}{more}",
        f"{where}{message} (See standfast show {one_line(gravest.session[:8])})",
    )


def _to_terminal(text: str) -> None:
    """In one write, and never through a pipe that stands in for the terminal."""
    with suppress(OSError):
        terminal = os.open("/dev/tty", os.O_WRONLY)
        try:
            os.write(terminal, text.encode())
        finally:
            os.close(terminal)


def _start(*command: str) -> None:
    """A machine may have no desktop, which is no fault."""
    nowhere = subprocess.DEVNULL
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        subprocess.run(
            command,
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            timeout=_PROGRAM_SECONDS,
            start_new_session=True,
        )
