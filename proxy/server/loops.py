"""Finds an upstream that is the proxy itself, which would relay each request for ever."""

import ipaddress
import socket
from contextlib import suppress

from proxy import addresses
from proxy.home import SetupError
from proxy.relay.routing import Router, shown


def refuse_loops(router: Router, host: str, port: int) -> None:
    for provider in router.providers.values():
        if leads_to(provider.url, host, port):
            raise looping(provider.url)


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
