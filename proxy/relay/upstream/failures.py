"""Says why an upstream could not be reached."""

import os
import socket
import ssl
from urllib.parse import urlsplit

from proxy.relay.routing import Target, shown
from proxy.relay.upstream.dialling import CONNECT_SECONDS, proxy_for
from proxy.relay.upstream.response import Broken

_REMEDIES = {
    ssl.SSLCertVerificationError: "If it has a private CA, set `upstream_ca` to that CA's certificate.",
    ssl.SSLError: "Check whether it speaks https or http.",
    socket.gaierror: "Check `upstream` and the network.",
    Exception: "Check that it is running and that `upstream` names it.",
}


def cause_of(error: Exception) -> str:
    """A library's own text is never used: it may hold the URL, and so a key."""
    if isinstance(error, Broken):
        return str(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})"
    if isinstance(error, ssl.SSLError):
        return "the TLS handshake failed"
    if isinstance(error, socket.gaierror):
        return "its name was not found"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    if isinstance(error, TimeoutError):
        return f"it did not accept a connection in {CONNECT_SECONDS} seconds"
    return "the connection failed before there was a valid reply"


def explain(error: Exception, target: Target) -> str:
    """Cause and remedy."""
    remedy = next(remedy for kind, remedy in _REMEDIES.items() if isinstance(error, kind))
    if proxy := proxy_for(urlsplit(target.url).scheme, target.name):
        remedy += f" The request went through the proxy {shown(proxy)} (see HTTPS_PROXY and NO_PROXY)."
    return f"standfast could not reach the upstream {target.name}: {cause_of(error)}. {remedy}"
