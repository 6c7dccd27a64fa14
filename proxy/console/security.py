"""Who may use the console: the host names that it answers to, the origin that may ask, and the sign-in.

A sign-in is two secrets, and neither is of use alone. Browsers send a cookie to every port of a host, so any
other server on localhost could collect it. The key is kept in the page's own storage, which is bound to the
port, and travels in a header. The cookie, in turn, is out of reach of scripts.
"""

import secrets
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ledger.store.team import sign_ins
from proxy.addresses import LOOPBACK, PREFIX
from proxy.api.backend import Backend
from proxy.operations.access import Forbidden
from proxy.settings import Settings
from proxy.team.identity import Identity, Unauthenticated, hash_of

SIGN_IN_SECONDS = 12 * 3600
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
"""A form or a link cannot send a header, and the console allows no other origin to send one."""


def check_host(request: Request, settings: Settings, public_url: str) -> None:
    """Anybody can point a name of their own at this machine, and would then share the console's origin."""
    names = set(LOOPBACK)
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


async def signed_in(backend: Backend, request: Request) -> Identity:
    check_sender(request, backend.settings)
    holder = await backend.run(lambda db: sign_ins.holder_of(db, "sign-in", _digest(request), time.time()))
    if holder is None:
        raise Unauthenticated("Sign in first.")
    return await backend.auth.recheck(*holder)


async def sign_in(backend: Backend, request: Request, form: Mapping[str, str]) -> Response:
    identity = await _identify(backend, form)
    cookie, key = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
    digest, holder = hash_of(f"{cookie} {key}"), sign_ins.Holder(identity.name, identity.stamp)
    await backend.run(lambda db: sign_ins.grant(db, "sign-in", digest, holder, time.time(), SIGN_IN_SECONDS))
    return _with_cookie(request, cookie, key, SIGN_IN_SECONDS)


async def sign_out(backend: Backend, request: Request) -> Response:
    await backend.run(lambda db: sign_ins.spend(db, "sign-in", _digest(request), time.time()))
    return _with_cookie(request, "", "none", 0)


async def _identify(backend: Backend, form: Mapping[str, str]) -> Identity:
    if "link" not in form:
        try:
            return await backend.auth.identify(form.get("token", "").strip())
        except Unauthenticated as error:
            raise Unauthenticated("That token is wrong or was revoked.") from error
    holder = await backend.run(lambda db: sign_ins.spend(db, "link", hash_of(form["link"]), time.time()))
    if holder is None:
        raise Unauthenticated(
            "That link was already used or has expired. `standfast console` makes a new one."
        )
    return await backend.auth.recheck(*holder) if holder.name else backend.auth.operator


def _cookie_name(request: Request) -> str:
    # Two consoles on one host must not overwrite each other's cookie.
    return f"standfast-{hash_of(request.headers['host'].lower())[:8]}"


def _digest(request: Request) -> str:
    return hash_of(f"{request.cookies.get(_cookie_name(request), '')} {request.headers[KEY_HEADER]}")


def _with_cookie(request: Request, cookie: str, key: str, seconds: int) -> Response:
    response, name = JSONResponse({"key": key}), _cookie_name(request)
    # The origin tells the browser's scheme, also where a reverse proxy ends TLS.
    secure = request.headers["origin"].startswith("https:")
    response.set_cookie(
        name, cookie, seconds, path=f"{PREFIX}/", secure=secure, httponly=True, samesite="strict"
    )
    return response
