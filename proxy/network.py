"""What this machine says about going out: which proxy to take, and which certificates to trust.

The answers follow curl and the agents, so that standfast reaches whatever the agent reached without it.
"""

import os
import re
import ssl
import sys
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.request import getproxies_environment

from proxy.addresses import host_and_port
from proxy.home import SetupError
from proxy.log import log

CONNECT_SECONDS = 15
CA_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "CODEX_CA_CERTIFICATE",
)
"""Those of certs/trust.py. Importing it would load cryptography into every server."""
_SOCKS = re.compile(r"socks(?:5h?)?://(.*?)(:[0-9]+)?/?")
_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):([0-9]{1,5})")


def proxy_for(url: str) -> str | None:
    """The proxy that the environment names for an http or https URL."""
    return proxy_to(url.partition(":")[0].lower(), *host_and_port(url))


def proxy_to(scheme: str, host: str, port: int) -> str | None:
    proxies = getproxies_environment()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or is_exempt(host, port, proxies.get("no", "")):
        return None
    if socks := _SOCKS.fullmatch(proxy):
        # httpx leaves names to the proxy and knows its usual port. websockets has to be told both.
        return f"socks5h://{socks[1]}{socks[2] or ':1080'}"
    return proxy if "://" in proxy else f"http://{proxy}"


def is_exempt(host: str, port: int, no_proxy: str) -> bool:
    """An entry is `*`, a domain with its subdomains, an address or a range, each with an optional port."""
    for entry in no_proxy.lower().replace(",", " ").split():
        place, only_port = found.groups() if (found := _WITH_PORT.fullmatch(entry)) else (entry, port)
        if int(only_port) == port and _covers(place.strip("[]"), host.lower().rstrip(".")):
            return True
    return False


def _covers(place: str, host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host) in ip_network(place, strict=False)
    return place == "*" or f".{host}".endswith("." + place.lstrip("*").strip("."))


def trust(ca: Path | str | None, *, role: str, alone: bool = False) -> ssl.SSLContext:
    """Trusts `ca` and, unless it stands `alone`, the system's store and what the agents' variables name.

    `ssl.create_default_context` is avoided: since Python 3.13 it refuses many companies' CAs as malformed.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if ca and alone else _machine_trust()
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if ca:
            context.load_verify_locations(ca)
    except OSError as error:
        raise SetupError(f"Cannot use {ca} as {role}: {_unusable(error)}.") from error
    return context


def _machine_trust() -> ssl.SSLContext:
    context = _system_store()
    for name in CA_VARIABLES:
        try:
            if path := os.environ.get(name):
                context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
        except OSError as error:
            log.warning("The certificates that %s names are not used: %s.", name, _unusable(error))
    return context


def _system_store() -> ssl.SSLContext:
    if sys.platform in ("darwin", "win32"):
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Elsewhere the store is OpenSSL's files, which truststore would parse again for every connection.
    context, paths = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.get_default_verify_paths()
    context.set_default_verify_paths()
    if not (paths.cafile or paths.capath):
        import certifi

        context.load_verify_locations(certifi.where())
    return context


def _unusable(error: OSError) -> str | None:
    return "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
