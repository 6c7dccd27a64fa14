"""A sign-in is two secrets, and neither is of use alone.

Browsers send a cookie to every port of a host, so any other server on localhost could collect it. The key is
kept in the page's own storage, which is bound to the port, and travels in a header. The cookie, in turn, is
out of reach of scripts.
"""

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ledger.store.database import Database
from ledger.store.team import sign_ins
from proxy.addresses import PREFIX
from proxy.api.mounting import Backend
from proxy.console.guards import KEY_HEADER
from proxy.team.identity import Identity, Unauthenticated, hash_of

T = TypeVar("T")
SIGN_IN_SECONDS = 12 * 3600


async def with_database(backend: Backend, work: Callable[[Database], T]) -> T:
    def connected() -> T:
        with closing(backend.connect()) as database:
            return work(database)

    return await asyncio.to_thread(connected)


async def signed_in(backend: Backend, request: Request) -> Identity:
    holder = await with_database(
        backend, lambda db: sign_ins.holder_of(db, "sign-in", _digest(request), time.time())
    )
    if holder is None:
        raise Unauthenticated("Sign in first.")
    return await backend.auth.recheck(*holder)


async def sign_in(backend: Backend, request: Request, form: Mapping[str, str]) -> Response:
    identity = await (
        _by_link(backend, form["link"]) if "link" in form else _by_token(backend, form.get("token", ""))
    )
    cookie, key = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
    digest, holder = hash_of(f"{cookie} {key}"), sign_ins.Holder(identity.name, identity.stamp)
    await with_database(
        backend, lambda db: sign_ins.grant(db, "sign-in", digest, holder, time.time(), SIGN_IN_SECONDS)
    )
    return _with_cookie(request, cookie, key, SIGN_IN_SECONDS)


async def sign_out(backend: Backend, request: Request) -> Response:
    await with_database(backend, lambda db: sign_ins.spend(db, "sign-in", _digest(request), time.time()))
    return _with_cookie(request, "", "none", 0)


async def _by_token(backend: Backend, token: str) -> Identity:
    try:
        return await backend.auth.identify(token.strip())
    except Unauthenticated as error:
        raise Unauthenticated("That token is wrong or was revoked.") from error


async def _by_link(backend: Backend, secret: str) -> Identity:
    holder = await with_database(backend, lambda db: sign_ins.spend(db, "link", hash_of(secret), time.time()))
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
    response = JSONResponse({"key": key})
    # The origin tells the browser's scheme, also where a reverse proxy ends TLS.
    secure = request.headers["origin"].startswith("https:")
    response.set_cookie(
        _cookie_name(request),
        cookie,
        seconds,
        path=f"{PREFIX}/",
        secure=secure,
        httponly=True,
        samesite="strict",
    )
    return response
