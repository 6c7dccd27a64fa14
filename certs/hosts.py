"""Host names and addresses, in the forms that certificates hold."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from cryptography import x509

from certs.errors import CertificateError

MAX_HOSTS = 200
_NAME = re.compile(r"(?:\*\.)?(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_NO_NAME = "invalid"
"""A reserved domain. Permitting only this one rules out every real name."""


def normalise(hosts: Iterable[str]) -> tuple[str, ...]:
    """Sorted and distinct: names in lower-case ASCII, addresses in their short form."""
    found = sorted({_normalise(host) for host in hosts if host.strip()})
    if not 0 < len(found) <= MAX_HOSTS:
        raise CertificateError(
            f"A certificate needs 1 to {MAX_HOSTS} hosts, and {len(found)} were given. "
            "Name each host, such as api.openai.com, or a domain that covers several."
        )
    return tuple(found)


def _normalise(host: str) -> str:
    text = host.strip().removesuffix(".")
    if address := _address(text.removeprefix("[").removesuffix("]").partition("%")[0]):
        return str(address)
    try:
        name = text.encode("idna").decode().lower()
    except UnicodeError:
        name = ""
    if len(name) > 253 or not _NAME.fullmatch(name) or name.rpartition(".")[2].isdigit():
        raise CertificateError(
            f"{host[:300]!r} is not a host name or an IP address. "
            "Give the host alone, without scheme, port or path, such as api.openai.com."
        )
    return name


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def is_within(host: str, permitted: Iterable[str]) -> bool:
    """As clients read a name constraint: a name permits its subdomains too."""
    return any(host == name or host.endswith(f".{name}") for name in permitted)


def alternative_names(hosts: Iterable[str]) -> x509.SubjectAlternativeName:
    return x509.SubjectAlternativeName(
        x509.IPAddress(address) if (address := _address(host)) else x509.DNSName(host) for host in hosts
    )


def name_constraints(hosts: tuple[str, ...]) -> x509.NameConstraints:
    """Names and addresses are constrained apart, and a kind that is left out would be free."""
    networks = [x509.IPAddress(ip_network(host)) for host in hosts if _address(host)]
    # mitmproxy puts an IPv4 address in a leaf's common name too, which OpenSSL then reads as a host name.
    names = [x509.DNSName(host) for host in hosts if ":" not in host] or [x509.DNSName(_NO_NAME)]
    everywhere = [x509.IPAddress(ip_network(network)) for network in ("0.0.0.0/0", "::/0")]
    return x509.NameConstraints([*names, *networks], None if networks else everywhere)


def permitted_by(certificate: x509.Certificate) -> tuple[str, ...]:
    constraints = certificate.extensions.get_extension_for_class(x509.NameConstraints).value
    hosts = {str(subtree.value).partition("/")[0] for subtree in constraints.permitted_subtrees or ()}
    return tuple(sorted(hosts - {_NO_NAME}))
