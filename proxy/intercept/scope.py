"""What the forward proxy is told: which hosts to decrypt, the CA that signs for them, and the listener."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from proxy.addresses import host_and_port, origin_of
from proxy.home import SetupError, certificate_errors, make_home
from proxy.relay.routing import Router
from proxy.settings import Settings

if TYPE_CHECKING:
    from certs import Authority

MODEL_HOSTS = ("api.openai.com", "chatgpt.com", "api.anthropic.com", "openrouter.ai", "*.openai.azure.com")
"""A new host here would break the clients that trust a copy of the CA, which cannot sign for it."""


@dataclass(frozen=True, slots=True)
class ModelHosts:
    places: frozenset[tuple[str, int | None]]
    """Host and port. A host may start with `*.`, and no port means any."""

    @property
    def names(self) -> list[str]:
        return sorted({host for host, _ in self.places})

    def covers(self, host: str, port: int) -> bool:
        host = host.lower().removesuffix(".")
        return any(
            its_port in (None, port) and (host == name or (name.startswith("*.") and host.endswith(name[1:])))
            for name, its_port in self.places
        )


@dataclass(frozen=True, slots=True)
class Handover:
    """How the forward proxy hands requests to the listener."""

    hosts: ModelHosts
    base: str = field(repr=False)
    """The listener's URL, with any prefix for a token and a project."""
    admit: Callable[[str], None]
    """It makes the listener accept an origin."""
    distrusted: Callable[[str], None]
    """It is called with a host whose certificate a client rejected."""
    check_token: Callable[[str], Awaitable[object]] | None = None
    """A team's server sets it. It raises unless the token is a user's."""
    password: str = field(default="", repr=False)
    """A client must give it where the port serves one agent."""
    ca: Path | None = None
    """The CA to trust for a listener on another machine."""
    certificate: Callable[[], bytes] | None = None
    """The server's own chain and key as PEM, for a client that speaks TLS to the forward proxy itself."""


def model_hosts(settings: Settings, urls: Iterable[str] = ()) -> ModelHosts:
    """The upstreams and `urls`, with the listed hosts. A team's server relays to its upstreams alone."""
    router = Router(settings)
    known = [*urls, *(one.url for name, one in router.providers.items() if not router.is_optional(name))]
    listed = [] if settings.team else [_place(entry) for entry in settings.intercept_hosts or MODEL_HOSTS]
    return ModelHosts(frozenset([*listed, *(host_and_port(o) for url in known if (o := origin_of(url)))]))


def _place(entry: str) -> tuple[str, int | None]:
    """People write a host, a host and port, or a whole URL."""
    entry = entry.strip()
    wild = "*." if entry.startswith("*.") else ""
    url = entry if "://" in entry else f"https://{entry.removeprefix(wild)}"
    if not (origin := origin_of(url)):
        raise SetupError(
            f"Bad setting `intercept_hosts`: {entry[:80]!r} is not a host. "
            "Write it as api.example.com, api.example.com:8443 or *.example.com."
        )
    return wild + host_and_port(origin)[0].removesuffix("."), urlsplit(url).port


def authority_folder(home: Path) -> Path:
    return home / "certs"


def authority_for(home: Path, hosts: ModelHosts) -> "Authority":
    from certs import ensure_authority

    with certificate_errors():
        return ensure_authority(authority_folder(make_home(home)), hosts.names)


def distrust_message(host: str) -> str:
    return (
        f"A client broke off its connection to {host} on seeing standfast's certificate, so it probably does not "
        "trust the CA. `standfast certs trust` prints the steps; restart the client after them. "
        "A client that pins certificates cannot be intercepted: give it the base URL instead."
    )
