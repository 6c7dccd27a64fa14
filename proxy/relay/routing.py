"""Decides where a request goes. docs/reference.md gives the rules."""

import re
import time
from collections.abc import MutableMapping
from urllib.parse import SplitResult, unquote, urlsplit

from cachetools import LRUCache
from msgspec import Struct
from pydantic import SecretStr

from ledger.language.masking import MASK, mask
from proxy import addresses
from proxy.addresses import NAMED, TO, origin_of
from proxy.home import SetupError
from proxy.rejection import Rejection
from proxy.settings import Settings
from rewriters.dialects import DIALECTS, dialects_at
from rewriters.dialects.dialect import Carrier, Dialect
from rewriters.dialects.gemini import DIALECT as GEMINI
from rewriters.request import PROJECT_HEADER

DEFAULT = "default"
UPSTREAM_HEADER = "x-standfast-upstream"
_MOST_KNOWN, _LONGEST_KNOWN = 256, 1024
_OPAQUE = re.compile(r"[^/]{32}|[A-Za-z0-9]{12}")
_WITHOUT_GEMINI = ("api.openai.com", "api.anthropic.com")
_METHOD = re.compile(r":[A-Za-z]+\Z")
_SIGNS = frozenset(dialect.sign for dialect in DIALECTS.values() if dialect.sign)


class Target(Struct, frozen=True, gc=False):
    url: str
    """With the query, so it is never logged or stored."""
    host: str
    name: str
    """Host and port, for people."""
    carrier: Carrier | None = None
    """None leaves it to the dialect."""
    key: str = ""
    """The provider's key that the server holds for this upstream, and for no other."""

    def __repr__(self) -> str:
        return f"Target({self.name})"

    def carrier_for(self, dialect: Dialect) -> Carrier:
        return self.carrier or dialect.default_carrier(self.host)


def shown(url: str) -> str:
    """A URL without the parts that may hold a credential. Some gateways take their key in the path."""
    parts = urlsplit(url)
    segments = parts.path.split("/")
    path = "/".join(
        MASK if before == "t" or (before != "models" and _is_opaque(_METHOD.sub("", segment))) else segment
        for before, segment in zip(["", *segments], segments, strict=False)
    )
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{mask(path)}"


def _is_opaque(segment: str) -> bool:
    return bool(_OPAQUE.search(segment)) and not segment.replace("-", "").isalpha()


class Provider(Struct, frozen=True):
    base: SplitResult
    carrier: Carrier | None
    key: str = ""

    def __repr__(self) -> str:
        return f"Provider({shown(self.url)})"

    @property
    def url(self) -> str:
        return self.base.geturl()

    def target(self, path: str, query: str) -> Target:
        """`/v1/*`, or the version that ends the upstream's path, goes under that. Any other path goes to its origin."""
        base, version = self.base.path.rstrip("/"), "/" + path[1:].partition("/")[0]
        if version == "/v1" or (version.startswith("/v1") and base.endswith(version)):
            path = (base or version) + path.removeprefix(version)
        # Azure refuses a second `api-version`, so the client's own stands alone.
        given = {pair.partition("=")[0] for pair in query.split("&")}
        ours = [pair for pair in self.base.query.split("&") if pair.partition("=")[0] not in given]
        return self.exactly(path, "&".join(filter(None, (*ours, query))))

    def exactly(self, path: str, query: str) -> Target:
        base = self.base
        url = f"{base.scheme}://{base.netloc}{path}{'?' if query else ''}{query}"
        return Target(url, base.hostname or "", base.netloc.rpartition("@")[2], self.carrier, self.key)


_Asked = tuple[str, str, str, frozenset[str]]
"""A request's path and query, the upstream that it names, and the headers that show its API."""
_Routed = tuple[str, dict[str, str], Target]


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
                if dialect not in DIALECTS:
                    raise SetupError(
                        f"Bad setting `upstreams.{name}.dialects`: there is no dialect {dialect[:80]!r}. "
                        f"Use any of: {', '.join(DIALECTS)}."
                    )
                if (first := self._by_dialect.setdefault(dialect, name.lower())) != name.lower():
                    raise SetupError(
                        f"The upstreams `{first}` and `{name}` both list the dialect `{dialect}`. "
                        f"Keep it in one, and reach the other at {NAMED}NAME/v1."
                    )
        self._at_home: dict[str, Dialect] = {}
        """The upstreams that no setting names, each with its API."""
        for api in DIALECTS.values() if "upstream" not in settings.model_fields_set else ():
            if api.home and api.name not in self._by_dialect:
                self._by_dialect[api.name] = api.provider
                if api.provider not in self.providers:
                    self.providers[api.provider] = Provider(urlsplit(api.home), self._carrier)
                    self._at_home[api.provider] = api
        self._known: LRUCache[_Asked, _Routed] = LRUCache(_MOST_KNOWN)
        """The routes of recent requests, since a client asks for the same few again and again."""
        self.last_unlaunched: float | None = None
        """When a request last came from a client that `standfast run` did not launch, by the monotonic clock."""

    def _add(self, name: str) -> None:
        named = self._settings.upstreams[name]
        if not (name.isascii() and name.replace("-", "").replace("_", "").isalnum()):
            raise SetupError(f"An upstream cannot be called {name!r}. Use letters, digits, - and _.")
        if name.lower() in self.providers:
            raise SetupError(f"The upstream name `{name}` is taken. Give [upstreams.{name}] another.")
        carrier = self._carrier if named.carrier == "auto" else named.carrier
        self.providers[name.lower()] = Provider(urlsplit(named.url), carrier, _key(named.key))

    def is_optional(self, name: str) -> bool:
        """No setting names Google, so nothing but a request in Gemini's dialect may depend on it."""
        return self._at_home.get(name) is GEMINI

    def route(self, path: str, query: str, headers: MutableMapping[str, str]) -> Target:
        """The project and modes in the path are put in `headers`. A destination not on offer is rejected."""
        asked = (
            path,
            query,
            headers.get(UPSTREAM_HEADER, ""),
            frozenset(filter(headers.__contains__, _SIGNS)),
        )
        project, modes, target = self._known.get(asked) or self._learn(asked)
        for setting, mode in modes.items():
            headers.setdefault(f"x-standfast-{setting}", mode)
        if project:
            headers.setdefault(PROJECT_HEADER, project)
        else:
            self.last_unlaunched = time.monotonic()
        return target

    def _learn(self, asked: _Asked) -> _Routed:
        path, query, name, signs = asked
        project, rest = addresses.split_project(path)
        modes, rest = addresses.split_modes(rest)
        found = project, modes, self._target(rest, query, name.strip(), signs)
        if len(path) + len(query) + len(name) <= _LONGEST_KNOWN:
            self._known[asked] = found
        return found

    def _target(self, path: str, query: str, name: str, signs: frozenset[str]) -> Target:
        signs |= {GEMINI.key_header} if "&key=" in f"&{query}" else set()
        if path.startswith(TO):
            scheme, host, rest, *_ = [*path.removeprefix(TO).split("/", 2), "", ""]
            target = self._at(origin_of(f"{scheme}://{unquote(host)}"), f"/{rest}").exactly(f"/{rest}", query)
            return _checked(target, dialects_at(f"/{rest}", signs))
        if path.startswith(NAMED):
            name, _, rest = path.removeprefix(NAMED).partition("/")
            path = f"/{rest}"
        # The requests around a model call carry the same key, so they must go to the same place.
        apis = dialects_at(path, signs)
        name = name or next(filter(None, (self._by_dialect.get(api.name) for api in apis)), DEFAULT)
        if name.lower() not in self.providers:
            names = ", ".join(self.providers)
            raise Rejection(
                404,
                "unknown_upstream",
                f"standfast has no upstream called {name[:80]!r}. Use one of: {names}.",
            )
        if (api := self._at_home.get(name.lower())) and (elsewhere := api.home_of(path)):
            return Provider(urlsplit(elsewhere), self._carrier).exactly(path, query)
        return _checked(self.providers[name.lower()].target(path, query), apis)

    def _at(self, origin: str, path: str) -> Provider:
        """The upstream at the origin that the client asked for. Among several, the path decides."""
        if there := [provider for provider in self.providers.values() if origin_of(provider.url) == origin]:
            return max(
                there, key=lambda p: f"{path}/".startswith(base := f"{p.base.path.rstrip('/')}/") * len(base)
            )
        if self._settings.team:
            names = ", ".join(f"{name} ({origin_of(p.url)})" for name, p in self.providers.items())
            raise Rejection(
                403,
                "unknown_upstream",
                f"This team's server does not relay to {origin or 'that address'}. Ask an admin to add it, "
                f"or pick an upstream with `standfast run --upstream NAME`: {names}.",
            )
        if not (origin and addresses.is_admitted(self._settings.home, origin)):
            raise Rejection(
                403,
                "unknown_upstream",
                f"standfast does not relay to {origin or 'that address'}. Launch the agent with `standfast run`, "
                "or add the address under [upstreams] in config.toml.",
            )
        return Provider(urlsplit(origin), self._carrier)


def _checked(target: Target, apis: list[Dialect]) -> Target:
    if apis[:1] == [GEMINI] and target.host in _WITHOUT_GEMINI:
        raise Rejection(
            404,
            "unknown_upstream",
            f"{target.host} does not speak Gemini's API, so standfast has not sent it this request or its key. "
            f'Add [upstreams.google] to config.toml, with url = "{GEMINI.home}" and dialects = ["gemini"].',
        )
    return target


def _key(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
