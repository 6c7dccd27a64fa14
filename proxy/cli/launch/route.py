"""The base URLs that lead one agent, through the proxy, to its own provider."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ledger.errors import NotFound, StandfastError
from proxy import addresses
from proxy.addresses import IN_PATH, LOOPBACK, NAMED, TO, origin_of
from proxy.cli.calling import call
from proxy.home import SetupError
from proxy.operations.rules import list_rules
from proxy.operations.users import upstream_origins
from proxy.projects import project_of
from proxy.relay.routing import shown
from proxy.server.listening import leads_to

_ENDS_IN_TOKEN = re.compile(rf"{IN_PATH}[^/]+$")


@dataclass(frozen=True, slots=True)
class Route:
    home: Path
    root: str = field(repr=False)
    """The proxy's URL, with the token on a team's server."""
    project: Path | None
    """A permanent set-up serves every project, so it names none."""
    team: bool = False
    upstream: str = ""
    """A URL or a name that the user chose in place of the agent's own provider."""
    modes: Mapping[str, str] = field(default_factory=dict)
    """The guard and the gate for this agent, where it has its own."""
    run: str = ""
    """Tells this agent's alerts from those of others."""

    @property
    def base(self) -> str:
        project = addresses.project_prefix(_named(self.project, self.team)) if self.project else ""
        return self.root + project + addresses.modes_prefix(**self.modes, run=self.run)

    def without_token(self) -> tuple["Route", str]:
        """The route and its token apart, for an agent that can send a team's token in a header."""
        root, _, token = self.root.rpartition(IN_PATH)
        return replace(self, root=root), token

    def admit(self, origin: str) -> None:
        if not self.team:
            addresses.admit(self.home, origin)

    @property
    def relayed(self) -> tuple[str, ...] | None:
        """The origins to which a team's server takes Gemini's requests. A proxy on this machine takes them anywhere."""
        return _team_origins() if self.team else None

    def takes_gemini_to(self, provider: str) -> bool:
        origin = origin_of(provider_behind(provider))
        return self.relayed is None or origin in (*self.relayed, origin_of(self.root))

    def to(self, provider: str, *, versioned: bool = True) -> str:
        """The base URL that stands for the agent's own. Anthropic's clients add the /v1 themselves."""
        if self.upstream and "://" not in self.upstream:
            return f"{self.base}{NAMED}{self.upstream}{'/v1' * versioned}"
        if self.upstream:
            provider = self.upstream if versioned else self.upstream.rstrip("/").removesuffix("/v1")
        provider = provider_behind(provider)
        if not (origin := origin_of(provider)):
            raise SetupError(
                f"The agent's base URL, {shown(provider)[:200]!r}, is not an http:// or https:// URL. "
                "Mend it in the agent's own settings, or pass --upstream URL."
            )
        parts = urlsplit(provider.strip())
        rest = parts.path.rstrip("/") + (f"?{parts.query}" if parts.query else "")
        if leads_to(origin, *addresses.host_and_port(self.root)):
            # It points here already, by `standfast setup` or from inside another `standfast run`.
            _, rest = addresses.split_token(rest)
            return self.base + addresses.split_project(rest)[1].rstrip("/")
        self.admit(origin)
        login = "".join(parts.netloc.rpartition("@")[:2])
        return self.base.replace("://", f"://{login}", 1) + addresses.origin_prefix(origin) + rest


def gone_past(origin: str) -> str:
    return (
        f"The team's server does not relay to {origin}, so Gemini's requests to that host go past it and get "
        "no pins. An admin can add the host as an upstream."
    )


@cache
def _team_origins() -> tuple[str, ...]:
    try:
        return tuple(call(upstream_origins))
    except NotFound:  # its release cannot read Gemini's requests either
        return ()


@cache
def _named(folder: Path, team: bool) -> Path | str:
    """A team's server opens no client's folder, so it is told the project, unless its release keeps no rules."""
    if team:
        project = project_of(str(folder))
        with suppress(StandfastError):
            call(list_rules, *project)
            return project.packed()
    return folder


def provider_behind(url: str) -> str:
    """The provider's own URL, where `standfast setup --write` has put a proxy or a team's server in front of it."""
    if not origin_of(url):
        return url
    parts = urlsplit(url.strip())
    front, found, behind = parts.path.partition(TO)
    ours = _ENDS_IN_TOKEN.search(front) if front else parts.hostname in LOOPBACK
    if not (found and ours):
        return url
    scheme, host, path, *_ = [*behind.split("/", 2), "", ""]
    login = "".join(parts.netloc.rpartition("@")[:2])
    return parts._replace(scheme=scheme, netloc=login + unquote(host), path=path).geturl()
