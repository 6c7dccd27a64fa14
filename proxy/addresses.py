"""Base URLs that tell the proxy a request's project and provider, since not every client can add a header.

    /_project/FOLDER    optional, first; the folder is in URL-safe base64
    /_guard/MODE        optional, next; it stands for the header x-standfast-guard
    /_gate/MODE         optional, likewise
    /_to/SCHEME/HOST    the provider's origin, followed by its own path
    /u/NAME             or else a named upstream

The proxy relays to an origin only if it is configured, or was admitted by someone who can write to the home.
"""

import base64
import os
import re
from pathlib import Path
from urllib.parse import quote, urlsplit

from proxy.home import SetupError, make_home

PROJECT, TO, NAMED = "/_project/", "/_to/", "/u/"
PREFIX = "/_standfast"
"""Starts the path of each of standfast's own routes."""
IN_PATH = "/t/"
"""Starts a path that holds a team member's token."""
INTERCEPTED = "x-standfast-intercepted"
"""The header that the forward proxy sets. A web page cannot send it, because its preflight is refused."""
ORIGINS = "origins"
_HOST = re.compile(r"[a-z0-9._-]{1,200}|[0-9a-f:.]{2,45}")
_MODE = re.compile(r"/_(guard|gate)/([^/]*)")
_PORTS = {"http": 80, "https": 443}


def origin_of(url: str) -> str:
    """Scheme, host and port in one spelling, or nothing if this is no http(s) URL."""
    try:
        parts = urlsplit(url.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        return ""
    if parts.scheme not in _PORTS or not _HOST.fullmatch(host):
        return ""
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _PORTS[parts.scheme]) else f":{port}")


def host_and_port(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or _PORTS[parts.scheme]


def project_prefix(folder: Path) -> str:
    return PROJECT + base64.urlsafe_b64encode(os.fsencode(folder)).decode().rstrip("=")


def split_project(path: str) -> tuple[str, str]:
    """The project that a path names, if any, and the rest of the path."""
    if not path.startswith(PROJECT):
        return "", path
    encoded, _, rest = path.removeprefix(PROJECT).partition("/")
    try:
        return base64.urlsafe_b64decode(f"{encoded}==").decode(errors="replace"), f"/{rest}"
    except ValueError:
        return "", f"/{rest}"


def modes_prefix(*, guard: str = "", gate: str = "") -> str:
    return "".join(f"/_{name}/{mode}" for name, mode in (("guard", guard), ("gate", gate)) if mode)


def split_modes(path: str) -> tuple[dict[str, str], str]:
    """The modes that a path names, by their settings' names, and the rest of the path.

    The first of two holds, since `standfast run` puts its own before whatever the agent's base URL has.
    """
    modes: dict[str, str] = {}
    while found := _MODE.match(path):
        modes.setdefault(found[1], found[2])
        path = path[found.end() :]
    return modes, path


def origin_prefix(origin: str) -> str:
    return TO + quote(origin.replace("://", "/"), safe="/:")


def admit(home: Path, origin: str) -> None:
    """Let the proxy on this home relay to an origin."""
    mark = _mark(home, origin)
    try:
        if not mark.exists():
            make_home(mark.parent)
            mark.touch(0o600)
    except OSError as error:
        raise SetupError(
            f"Cannot write {mark}: {error.strerror}. Set STANDFAST_HOME to another folder."
        ) from error


def is_admitted(home: Path, origin: str) -> bool:
    return os.path.exists(_mark(home, origin))


def _mark(home: Path, origin: str) -> Path:
    # redirect.mjs spells these names too.
    return home / ORIGINS / quote(origin, safe="")
