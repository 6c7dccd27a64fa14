"""The mitmproxy addon. It reads no body: it sends model traffic to the listener and tunnels the rest."""

import base64
from dataclasses import dataclass, field
from functools import lru_cache
from hmac import compare_digest
from typing import Any
from urllib.parse import unquote, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from mitmproxy import http
from mitmproxy.proxy import layers
from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy
from msgspec import json
from OpenSSL import SSL

from ledger.errors import StandfastError
from proxy.addresses import INTERCEPTED, host_and_port, netloc, origin_of, origin_prefix
from proxy.intercept.scope import Handover
from proxy.network import proxy_to
from rewriters.dialects import error_body

_TOKEN_HEADER = "x-standfast-token"
_LENGTH_DIGITS = 6
"""A refused body is read only if it is under a megabyte."""


@dataclass(slots=True)
class _Tunnel:
    host: str
    port: int
    decrypted: bool
    token: str = field(default="", repr=False)
    offered: bool = False
    """The client was shown our certificate."""


class Addon:
    def __init__(self, handover: Handover) -> None:
        self._handover = handover
        self._listener = urlsplit(handover.base)
        self._tunnels: dict[str, _Tunnel] = {}
        self._served: set[str] = set()

    async def http_connect(self, flow: Any) -> None:
        request = flow.request
        decrypted, token = self._handover.hosts.covers(request.host, request.port), _token(request.headers)
        if await self._lets_in(flow, token, decrypted):
            self._tunnels[flow.client_conn.id] = _Tunnel(request.host, request.port, decrypted, token)

    def next_layer(self, data: Any) -> None:
        context = data.context
        tunnel = self._tunnels.get(context.client.id)
        if tunnel is None or tunnel.decrypted:
            return
        if via := _outer_proxy("https", tunnel.host, tunnel.port):
            context.server.via = via
            stack = HttpUpstreamProxy.make(context, True)
            stack /= layers.TCPLayer(context, ignore=True)
            data.layer = stack[0]
        else:
            data.layer = layers.TCPLayer(context, ignore=True)

    def http_connect_upstream(self, flow: Any) -> None:
        for scheme in ("https", "http"):
            url = proxy_to(scheme, flow.request.host, flow.request.port)
            if url and host_and_port(url) == flow.server_conn.address and (outer := urlsplit(url)).username:
                login = f"{unquote(outer.username or '')}:{unquote(outer.password or '')}".encode()
                flow.request.headers["proxy-authorization"] = f"Basic {base64.b64encode(login).decode()}"
                return

    def tls_clienthello(self, data: Any) -> None:
        if tunnel := self._tunnels.get(data.context.client.id):
            # The certificate names the host that was asked for, and nothing else that the CA may not sign.
            data.context.client.sni, tunnel.offered = tunnel.host, True

    def tls_start_client(self, data: Any) -> None:
        """TLS before any tunnel is meant for the proxy itself, and hides the token that comes next."""
        if self._handover.certificate and data.context.client.id not in self._tunnels:
            data.ssl_conn = SSL.Connection(_own_tls(self._handover.certificate()))
            data.ssl_conn.set_accept_state()

    async def requestheaders(self, flow: Any) -> None:
        await self._direct(flow)
        # mitmproxy reads a whole body into memory before it sends a refusal.
        if flow.response and _may_be_large(flow.request.headers):
            flow.kill()

    async def _direct(self, flow: Any) -> None:
        request, tunnel = flow.request, self._tunnels.get(flow.client_conn.id)
        token = (tunnel.token if tunnel else "") or _token(request.headers)
        host, port = (tunnel.host, tunnel.port) if tunnel else (request.host, request.port)
        for_model = self._handover.hosts.covers(host, port)
        # The listener checks a tunnel's token again with each request.
        if not tunnel and not await self._lets_in(flow, token, for_model):
            return
        for name in ("proxy-authorization", "proxy-connection"):
            request.headers.pop(name, None)
        if not for_model:
            flow.server_conn.via = _outer_proxy(request.scheme, host, port)
            request.stream = True
            return
        origin = origin_of(f"{request.scheme}://{netloc(host, port)}")
        try:
            self._handover.admit(origin)
        except StandfastError as error:
            _refuse(flow, 500, "intercept_failed", str(error))
            return
        self._served.add(host)
        request.stream = True
        request.path = self._listener.path + origin_prefix(origin) + request.path
        request.scheme = self._listener.scheme
        request.host, request.port = host_and_port(self._handover.base)
        request.headers[INTERCEPTED] = "1"
        if self._handover.check_token:
            request.headers[_TOKEN_HEADER] = token

    def server_connect(self, data: Any) -> None:
        if data.server.address == host_and_port(self._handover.base):
            data.server.sni = self._listener.hostname

    def responseheaders(self, flow: Any) -> None:
        flow.response.stream = True

    def tcp_message(self, flow: Any) -> None:
        del flow.messages[:-1]  # a WebSocket passes as plain bytes, which mitmproxy would keep

    def client_disconnected(self, client: Any) -> None:
        # Some clients send an alert, and others finish the handshake and just leave.
        tunnel = self._tunnels.pop(client.id, None)
        if tunnel and tunnel.offered and not (client.tls_established and tunnel.host in self._served):
            self._handover.distrusted(tunnel.host)

    async def _lets_in(self, flow: Any, token: str, for_model: bool) -> bool:
        password = self._handover.password
        if not self._handover.check_token:
            if password and not compare_digest(token.encode(errors="replace"), password.encode()):
                _ask_for_login(flow, "This proxy serves one agent, with the password in its HTTPS_PROXY.")
            return not flow.response
        # mitmproxy goes on after a hook that raises, so the refusal comes first and success takes it back.
        _ask_for_login(
            flow, "This proxy needs your standfast token, as in HTTPS_PROXY=http://you:TOKEN@HOST:PORT."
        )
        try:
            await self._handover.check_token(token)
        except StandfastError:
            return False
        if not for_model:
            _refuse(
                flow,
                403,
                "unknown_upstream",
                "A team's server relays only to its upstreams. List this host in NO_PROXY, "
                "or use `standfast run --intercept`.",
            )
            return False
        flow.response = None
        return True


@lru_cache(maxsize=1)
def _own_tls(pem: bytes) -> Any:
    context = SSL.Context(SSL.TLS_SERVER_METHOD)
    context.set_min_proto_version(SSL.TLS1_2_VERSION)
    own, *issuers = x509.load_pem_x509_certificates(pem)
    context.use_certificate(own)
    for issuer in issuers:
        context.add_extra_chain_cert(issuer)
    context.use_privatekey(load_pem_private_key(pem, None))
    return context


def _refuse(flow: Any, status: int, code: str, message: str) -> None:
    body = json.encode(error_body(flow.request.path.partition("?")[0], status, code, message))
    flow.response = http.Response.make(status, body, {"content-type": "application/json"})


def _ask_for_login(flow: Any, message: str) -> None:
    _refuse(flow, 407, "unauthenticated", message)
    flow.response.headers["proxy-authenticate"] = 'Basic realm="standfast"'


def _may_be_large(headers: Any) -> bool:
    length = headers.get("content-length", "0")
    return "transfer-encoding" in headers or not length.isdecimal() or len(length) > _LENGTH_DIGITS


def _token(headers: Any) -> str:
    """From the proxy's URL, where it may be the password or stand alone, or from standfast's own header."""
    scheme, _, value = str(headers.get("proxy-authorization", "")).partition(" ")
    if scheme.lower() != "basic":
        return value.strip() or str(headers.get(_TOKEN_HEADER, ""))
    try:
        user, _, password = base64.b64decode(value).decode().partition(":")
    except ValueError:
        return ""
    return password or user


def _outer_proxy(scheme: str, host: str, port: int) -> Any:
    """The proxy that this machine itself must use, as mitmproxy spells it."""
    url = proxy_to(scheme, host, port)
    return (urlsplit(url).scheme, host_and_port(url)) if url and origin_of(url) else None
