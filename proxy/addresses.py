"""Base URLs that tell the proxy a request's project and provider, since not every client can add a header.

    /_project/FOLDER    optional, first; the folder, or a packed `Project`, is in URL-safe base64
    /_guard/MODE        optional, next; it stands for the header x-standfast-guard
    /_gate/MODE         optional, likewise
    /_run/ID            optional, likewise; it says which `standfast run` shows the agent's alerts
    /_to/SCHEME/HOST    the provider's origin, followed by its own path
    /u/NAME             or else a named upstream
    /_unversioned       optional, last; it stands for /v1 where an SDK of Anthropic's API leaves that out

The proxy relays to an origin only if it is configured, or was admitted by someone who can write to the home.
"""

import base64
import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from proxy.home import make_home, writing_in

PROJECT, TO, NAMED = "/_project/", "/_to/", "/u/"
UNVERSIONED = "/_unversioned"
PREFIX = "/_standfast"
"""Starts the path of each of standfast's own routes."""
IN_PATH = "/t/"
"""Starts a path that holds a team member's token."""
INTERCEPTED = "x-standfast-intercepted"
"""The header that the forward proxy sets. A web page cannot send it, because its preflight is refused."""
ORIGINS = "origins"
LOOPBACK = ("127.0.0.1", "::1", "localhost")
_HOST = re.compile(r"[a-z0-9._-]{1,200}|[0-9a-f:.]{2,45}")
_MODE = re.compile(r"/_(guard|gate|run)/([^/]*)")
_UNVERSIONED = re.compile(
    UNVERSIONED.encode() + rb"(?:(?=(/(?:messages|models|files|skills)(?:/|$)))|(?=/|$))"
)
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
    usual = _PORTS[parts.scheme]
    return f"{parts.scheme}://{netloc(host, usual if port is None else port)}".removesuffix(f":{usual}")


def netloc(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def host_and_port(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or _PORTS[parts.scheme]


def split_token(path: str) -> tuple[str, str]:
    """The token of a /t/TOKEN/… path, and the rest."""
    if not path.startswith(IN_PATH):
        return "", path
    token, _, rest = path.removeprefix(IN_PATH).partition("/")
    return unquote(token), f"/{rest}"


def project_prefix(folder: Path | str) -> str:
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


def modes_prefix(*, guard: str = "", gate: str = "", run: str = "") -> str:
    modes = {"guard": guard, "gate": gate, "run": run}
    return "".join(f"/_{name}/{mode}" for name, mode in modes.items() if mode)


def split_modes(path: str) -> tuple[dict[str, str], str]:
    """The modes that a path names, by their settings' names, and the rest of the path.

    The first of two holds, since `standfast run` puts its own before whatever the agent's base URL has.
    """
    modes: dict[str, str] = {}
    while found := _MODE.match(path):
        modes.setdefault(found[1], found[2])
        path = path[found.end() :]
    return modes, path


def with_version(path: bytes) -> bytes:
    """Anthropic's own SDKs add /v1 to ANTHROPIC_BASE_URL, and the Vercel AI SDK expects to find it there."""
    return _UNVERSIONED.sub(lambda found: b"/v1" if found[1] else b"", path, count=1)


def origin_prefix(origin: str) -> str:
    return TO + quote(origin.replace("://", "/"), safe="/:")


def admit(home: Path, origin: str) -> None:
    """Let the proxy on this home relay to an origin."""
    mark = _mark(home, origin)
    with writing_in(mark.parent):
        if not mark.exists():
            make_home(mark.parent)
            mark.touch(0o600)


def is_admitted(home: Path, origin: str) -> bool:
    return os.path.exists(_mark(home, origin))


def _mark(home: Path, origin: str) -> Path:
    # redirect.mjs spells these names too.
    return home / ORIGINS / quote(origin, safe="")
