"""Which hosts are decrypted, and the authority that signs for them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from proxy.addresses import host_and_port, origin_of
from proxy.home import SetupError
from proxy.relay.routing import Router
from proxy.settings import Settings

if TYPE_CHECKING:
    from certs import Authority

MODEL_HOSTS = ("api.openai.com", "chatgpt.com", "api.anthropic.com", "openrouter.ai", "*.openai.azure.com")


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


def model_hosts(settings: Settings, urls: Iterable[str] = ()) -> ModelHosts:
    """The upstreams and `urls`, with the listed hosts. A team's server relays to its upstreams alone."""
    known = [*urls, *(provider.url for provider in Router(settings).providers.values())]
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


@contextmanager
def certificate_errors() -> Iterator[None]:
    """`certs` stands alone, so its errors are not yet of the kind that commands print."""
    from certs import CertificateError

    try:
        yield
    except CertificateError as error:
        raise SetupError(str(error)) from error


def authority_for(home: Path, hosts: ModelHosts) -> "Authority":
    from certs import ensure_authority
    from proxy.home import make_home

    with certificate_errors():
        return ensure_authority(authority_folder(make_home(home)), hosts.names)
