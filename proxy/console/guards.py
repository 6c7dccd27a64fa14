"""Keeps other web pages out: which names the console answers to, who may ask, and what a page may load."""

from urllib.parse import urlsplit

from starlette.requests import Request

from proxy.operations.access import Forbidden
from proxy.settings import Settings

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
KEY_HEADER = "x-console-key"
"""No form or link can send a header, and no other origin gets leave to."""

_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})


def check_host(request: Request, settings: Settings, public_url: str) -> None:
    """Anybody can point a name of their own at this machine, and would then share the console's origin."""
    names = set(_LOOPBACK)
    if settings.team:
        names |= {urlsplit(public_url).hostname or "localhost"}
        names |= {name.lower().strip("[]") for name in settings.tls_hosts}
    try:
        name = urlsplit(f"//{request.headers.get('host', '')}").hostname
    except ValueError:
        name = None
    if name not in names:
        raise Forbidden(
            "The console does not answer to this host name. Use localhost, "
            "or on a team's server name it in the setting `public_url` or `tls_hosts`."
        )


def check_sender(request: Request, settings: Settings) -> None:
    """Only the console's own script may ask for data or send a change. Another port is another origin."""
    headers = request.headers
    own = {f"{scheme}://{headers['host']}".lower() for scheme in ("http", "https")}
    if settings.team and settings.public_url:
        public = urlsplit(settings.public_url.lower())
        default_port = ":443" if public.scheme == "https" else ":80"
        own.add(f"{public.scheme}://{public.netloc.removesuffix(default_port)}")
    origin = headers.get("origin")
    from_here = origin.lower() in own if origin else request.method != "POST"
    if (
        not from_here
        or headers.get("sec-fetch-site", "same-origin") != "same-origin"
        or KEY_HEADER not in headers
    ):
        raise Forbidden("This did not come from the console's own page. Programs use /_standfast/api.")
