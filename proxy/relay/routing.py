"""Decides where a request goes. docs/upstreams.md gives the rules."""

import ipaddress
import socket
import time
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import SecretStr

from proxy.home import SetupError
from proxy.launch import addresses
from proxy.launch.addresses import NAMED, TO, origin_of
from proxy.settings import Settings
from rewriters.dialects import dialect_for
from rewriters.dialects.dialect import Carrier, Dialect
from rewriters.request import PROJECT_HEADER

DEFAULT = "default"
ANTHROPIC = "https://api.anthropic.com/v1"
UPSTREAM_HEADER = "x-standfast-upstream"


@dataclass(frozen=True, slots=True)
class Target:
    url: str
    """With the query, so it is never logged or stored."""
    host: str
    name: str
    """Host and port, for people."""
    carrier: Carrier | None = None
    """None leaves it to the dialect."""
    key: str = field(default="", repr=False)
    """The provider's key that the server holds for this upstream, and for no other."""

    def carrier_for(self, dialect: Dialect) -> Carrier:
        return self.carrier or dialect.default_carrier(self.host)


def shown(url: str) -> str:
    """A URL without the parts that may hold a credential."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


@dataclass(frozen=True, slots=True)
class Provider:
    base: SplitResult
    carrier: Carrier | None
    key: str = field(default="", repr=False)

    @property
    def url(self) -> str:
        return self.base.geturl()

    def target(self, path: str, query: str) -> Target:
        """`/v1/*` goes under the upstream's path; any other path goes to its origin as it is."""
        if path == "/v1" or path.startswith("/v1/"):
            path = (self.base.path.rstrip("/") or "/v1") + path.removeprefix("/v1")
        # Azure refuses a second `api-version`, so the client's own stands alone.
        given = {pair.partition("=")[0] for pair in query.split("&")}
        ours = [pair for pair in self.base.query.split("&") if pair.partition("=")[0] not in given]
        return self.exactly(path, "&".join(filter(None, (*ours, query))))

    def exactly(self, path: str, query: str) -> Target:
        base = self.base
        url = f"{base.scheme}://{base.netloc}{path}{'?' if query else ''}{query}"
        return Target(url, base.hostname or "", base.netloc.rpartition("@")[2], self.carrier, self.key)


class Router:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._carrier = None if settings.carrier == "auto" else settings.carrier
        self.providers = {
            DEFAULT: Provider(urlsplit(settings.upstream), self._carrier, _key(settings.upstream_key))
        }
        self._by_dialect: dict[str, str] = {}
        for name, named in settings.upstreams.items():
            self._add(name)
            for dialect in named.dialects:
                if (first := self._by_dialect.setdefault(dialect, name.lower())) != name.lower():
                    raise SetupError(
                        f"The upstreams `{first}` and `{name}` both list the dialect `{dialect}`. "
                        f"Keep it in one, and reach the other at {NAMED}NAME/v1."
                    )
        if "upstream" not in settings.model_fields_set and "messages" not in self._by_dialect:
            self.providers.setdefault("anthropic", Provider(urlsplit(ANTHROPIC), self._carrier))
            self._by_dialect["messages"] = "anthropic"
        self._admitted: set[str] = set()
        self.last_walk_in: float | None = None
        """When a request last came from a client that `standfast run` did not launch, by the monotonic clock."""

    def _add(self, name: str) -> None:
        named = self._settings.upstreams[name]
        if not (name.isascii() and name.replace("-", "").replace("_", "").isalnum()):
            raise SetupError(f"An upstream cannot be called {name!r}. Use letters, digits, - and _.")
        if name.lower() in self.providers:
            raise SetupError(f"The upstream name `{name}` is taken. Give [upstreams.{name}] another.")
        carrier = self._carrier if named.carrier == "auto" else named.carrier
        self.providers[name.lower()] = Provider(urlsplit(named.url), carrier, _key(named.key))

    def refuse_loops(self, host: str, port: int) -> None:
        """An upstream that is the proxy itself, listening here, would relay each request for ever."""
        for provider in self.providers.values():
            if leads_to(provider.url, host, port):
                raise looping(provider.url)

    def route(self, path: str, query: str, headers: MutableMapping[str, str]) -> Target:
        """A project that the path names is put in `headers`. A destination that is not on offer is rejected."""
        project, path = addresses.split_project(path)
        if project:
            headers.setdefault(PROJECT_HEADER, project)
        else:
            self.last_walk_in = time.monotonic()
        if path.startswith(TO):
            scheme, host, rest, *_ = [*path.removeprefix(TO).split("/", 2), "", ""]
            return self._at(origin_of(f"{scheme}://{unquote(host)}"), f"/{rest}").exactly(f"/{rest}", query)
        name = headers.get(UPSTREAM_HEADER, "").strip()
        if path.startswith(NAMED):
            name, _, rest = path.removeprefix(NAMED).partition("/")
            path = f"/{rest}"
        name = name or (self._by_dialect and self._by_dialect.get(_dialect(path, headers))) or DEFAULT
        if name.lower() not in self.providers:
            names = ", ".join(self.providers)
            raise _rejection(404, f"standfast has no upstream called {name[:80]!r}. Use one of: {names}.")
        return self.providers[name.lower()].target(path, query)

    def _at(self, origin: str, path: str) -> Provider:
        """The upstream at the origin that the client asked for. Among several, the path decides."""
        if there := [provider for provider in self.providers.values() if origin_of(provider.url) == origin]:
            return max(
                there, key=lambda p: f"{path}/".startswith(base := f"{p.base.path.rstrip('/')}/") * len(base)
            )
        if self._settings.team:
            names = ", ".join(f"{name} ({origin_of(p.url)})" for name, p in self.providers.items())
            raise _rejection(
                403,
                f"This team's server does not relay to {origin or 'that address'}. Ask an admin to add it, "
                f"or pick an upstream with `standfast run --upstream NAME`: {names}.",
            )
        if origin not in self._admitted and not (
            origin and addresses.is_admitted(self._settings.home, origin)
        ):
            raise _rejection(
                403,
                f"standfast does not relay to {origin or 'that address'}. Launch the agent with `standfast run`, "
                "or add the address under [upstreams] in config.toml.",
            )
        self._admitted.add(origin)
        return Provider(urlsplit(origin), self._carrier)


def _key(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


def _dialect(path: str, headers: MutableMapping[str, str]) -> str:
    """Also for the requests around a model call, which carry the same key and must go to the same place."""
    if dialect := dialect_for(path.removesuffix("/count_tokens")):
        return dialect.name
    if "anthropic-version" in headers or path == "/api/hello":
        return "messages"
    if "/responses/" in path or path.startswith("/v1/conversations"):
        return "responses"
    return "chat" if "/chat/completions/" in path else ""


def _rejection(status: int, message: str) -> Exception:
    from proxy.relay.inbound import Rejection  # which imports this module

    return Rejection(status, "unknown_upstream", message)


def looping(url: str) -> SetupError:
    return SetupError(
        f"The upstream {shown(url)} is this proxy itself. Set --upstream, or the `url` of the named upstream, "
        "to the model API, such as https://api.openai.com/v1."
    )


def leads_to(url: str, host: str, port: int) -> bool:
    """Whether a URL reaches the socket that listens on this address."""
    name, its_port = addresses.host_and_port(url)
    if its_port != port:
        return False
    with suppress(OSError):
        ours = {ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, port)}
        everywhere = any(address.is_unspecified for address in ours)
        for family, _, _, _, address in socket.getaddrinfo(name, port, type=socket.SOCK_STREAM):
            found = ipaddress.ip_address(address[0])
            if found in ours or found.is_unspecified or (everywhere and _is_local(family, str(found))):
                return True
    return False


def _is_local(family: int, address: str) -> bool:
    with suppress(OSError), socket.socket(family) as probe:
        probe.bind((address, 0))
        return True
    return False
