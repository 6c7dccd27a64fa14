"""`standfast statusline`. It runs at each redraw, so it imports little and waits for nothing.

The line holds only counts, ids and fixed words. So there is no credential in it, and nothing to expand.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from ledger.project import Project
from ledger.sessions.alerts import headline
from ledger.store import recent
from ledger.store.database import Database
from ledger.text import count
from proxy.api.login import is_logged_in
from proxy.home import LEDGER, database_url, home_path
from proxy.presence import find_server
from proxy.projects import project_of

_INPUT_SECONDS = 0.2
_ANSWER_SECONDS = 1
_LARGEST_INPUT = 1 << 20

Look = Callable[[str, Project], Mapping[str, Any]]


def statusline(folder: str = "") -> None:
    """Print one short line for Claude Code's status line, tmux or a prompt.

    It is about the session that Claude Code names on standard input. Otherwise it
    is about the latest session in the project of --folder, or of this folder.
    """
    try:
        line = _line(folder)
    except Exception:
        line = "cannot be read, try standfast doctor"
    with suppress(OSError):
        os.write(1, f"standfast: {line}\n".encode())
    os._exit(0)  # a thread may still wait for its input or its answer


def _line(folder: str) -> str:
    given = {} if os.isatty(0) else _within(_INPUT_SECONDS, _input) or {}
    thread, folder = str(given.get("session_id") or ""), folder or str(given.get("cwd") or "")
    home, facts = home_path(), list[str]()
    if team := is_logged_in(home):
        look = _through_operation()
    elif not (server := _within(_ANSWER_SECONDS, lambda: find_server(home) or False)):
        return "proxy not running" if server is False else "proxy not answering"
    else:
        look = _through_operation() if database_url(home) else partial(_in_file, home / LEDGER)
        facts += ["NOT RECORDING"] * (server.health != "ok") + ["only observing"] * (server.mode == "observe")
    found = _within(_ANSWER_SECONDS, lambda: look(thread, project_of(os.path.abspath(folder))))
    if found is None:
        facts += ["team server not answering" if team else "cannot read the ledger"]
    elif "session" not in found:
        facts += [f"{count(found['kept'], 'rule')} kept for this project"]
        facts += ["no request from this session yet" if thread else "no session yet"]
    else:
        facts += _facts(found)
    return " | ".join(facts)


def _facts(found: Mapping[str, Any]) -> list[str]:
    conditions = f", {count(found['conditions'], 'finish condition')}" if found["conditions"] else ""
    facts = [count(found["rules"], "rule") + conditions] + ["pins off"] * (not found["pins_on"])
    if found["alert"]:
        return [*facts, f"ALERT: {headline(found['alert'], found['entries'])}"]
    return facts + [count(found["alerts"], "earlier alert")] * bool(found["alerts"])


def _input() -> dict[str, Any]:
    """Claude Code's JSON, as soon as it is whole: a pipe may never be closed."""
    data = b""
    while len(data) < _LARGEST_INPUT and (more := os.read(0, _LARGEST_INPUT)):
        data += more
        with suppress(ValueError):
            return dict(json.loads(data))
    return {}


def _in_file(ledger: Path, thread: str, project: Project) -> Mapping[str, Any]:
    """The store's own connection would create the file, and upgrade it."""
    connection = sqlite3.connect(f"{ledger.absolute().as_uri()}?mode=ro", uri=True)
    database = SimpleNamespace(rows=lambda *query: connection.execute(*query).fetchall())
    return recent.glance(cast(Database, database), "", thread, project)


def _through_operation() -> Look:
    from proxy.cli.calling import call
    from proxy.operations.alerts import glance

    return lambda thread, project: call(glance, thread, *project)


def _within(seconds: float, work: Callable[[], Any]) -> Any:
    """What the work gives, or None if it fails or takes longer."""
    result = [None]

    def keep() -> None:
        with suppress(Exception):
            result[0] = work()

    (thread := threading.Thread(target=keep, daemon=True)).start()
    thread.join(seconds)
    return result[0]
