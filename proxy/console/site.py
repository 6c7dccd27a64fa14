"""The console's routes.

An address first gives the same empty frame to anyone. Its script then asks the same address for the page, with
the key of the sign-in.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files
from typing import TypeVar
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from ledger.errors import NotAllowed, StandfastError
from ledger.store.database import Database
from proxy.addresses import PREFIX
from proxy.api.backend import Backend, public_message, status_of
from proxy.console import security
from proxy.console.area import Change, Download, Outcome, Page, Visit
from proxy.console.areas import CHANGES, DOWNLOADS, PAGES
from proxy.console.rendering import render, usable_zone
from proxy.log import describe, log
from proxy.operations.console import pulse
from proxy.rejection import Rejection
from proxy.team.identity import Unauthenticated

MAX_FORM = 256 << 10
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_STATIC = sorted((files(__package__) / "static").iterdir(), key=lambda file: file.name)

T = TypeVar("T")
Endpoint = Callable[[Backend, Request], Awaitable[Response]]


def build_console(backend: Backend) -> ASGIApp:
    endpoints: list[tuple[str, str, Endpoint]] = [
        ("GET", "", _redirect),
        *(("GET", f"/static/{file.name}", partial(_file, file.name, file.read_bytes())) for file in _STATIC),
        ("GET", "/pulse", partial(_bytes, lambda visit: pulse(visit.access, visit["session"]).encode())),
        *(("GET", path, partial(_bytes, download)) for path, download in DOWNLOADS.items()),
        *(("GET", path, partial(_page, page)) for path, page in PAGES.items()),
        *(("POST", path, partial(_change, change)) for path, change in CHANGES.items()),
        ("POST", "/sign-in", _sign_in),
        ("POST", "/sign-out", security.sign_out),
    ]
    routes = [
        Route(PREFIX + path, partial(_checked, endpoint, backend), methods=[method])
        for method, path, endpoint in endpoints
    ]
    return Router(routes, redirect_slashes=False, default=_no_route).app


async def _no_route(scope: Scope, receive: Receive, send: Send) -> None:
    raise Rejection(404, "not_found", "standfast has no such route. docs/reference.md lists them.")


async def _checked(endpoint: Endpoint, backend: Backend, request: Request) -> Response:
    try:
        security.check_host(request, backend.settings, backend.public_url)
        if request.method == "POST":
            security.check_sender(request, backend.settings)
        response = await endpoint(backend, request)
    except StandfastError as error:
        response = _refusal(request, status_of(error), public_message(error, request.scope.get("identity")))
    except Exception as error:
        log.error("A page of the console failed. %s", describe(error))
        response = _refusal(request, 500, "The console failed. The server's log says where.")
    response.headers.update(security.HEADERS)
    return response


async def _redirect(backend: Backend, request: Request) -> Response:
    return RedirectResponse(f"{PREFIX}/")


async def _file(name: str, content: bytes, backend: Backend, request: Request) -> Response:
    return Response(content, media_type=_MEDIA_TYPES.get(name.rpartition(".")[2]))


async def _bytes(read: Download, backend: Backend, request: Request) -> Response:
    return Response(await _visit(backend, request, read), media_type="application/octet-stream")


async def _change(change: Change, backend: Backend, request: Request) -> Response:
    def checked(visit: Visit) -> Outcome:
        visit.access.require_writer()
        return change(visit)

    return JSONResponse(await _visit(backend, request, checked))


async def _sign_in(backend: Backend, request: Request) -> Response:
    return await security.sign_in(backend, request, await _form(request))


async def _page(page: Page, backend: Backend, request: Request) -> Response:
    def show(visit: Visit) -> Response:
        identity = request.scope["identity"]
        common = {
            "me": identity,
            "team": backend.settings.team,
            "may_change": identity.role != "auditor",
            "base_url": backend.public_url,
            "degraded": backend.degraded(),
            "asked": visit,
            "zone": visit.zone,
        }
        try:
            return HTMLResponse(render(page.__name__, **common | page(visit)))
        except StandfastError as error:
            message = public_message(error, identity)
            return HTMLResponse(render("problem", **common, message=message), status_of(error))

    if security.KEY_HEADER not in request.headers:
        return HTMLResponse(render("frame", files=[file.name for file in _STATIC]))
    try:
        return await _visit(backend, request, show)
    except Unauthenticated:
        return HTMLResponse(render("sign_in", team=backend.settings.team), 401)


async def _visit(backend: Backend, request: Request, work: Callable[[Visit], T]) -> T:
    """Does the work for whoever is signed in, and puts their `identity` in the scope."""
    identity = request.scope["identity"] = await security.signed_in(backend, request)
    form = await _form(request) if request.method == "POST" else {}
    values = {**request.query_params, **form, **request.path_params}

    def visit(database: Database) -> T:
        zone = usable_zone(request.headers.get("x-console-zone", ""))
        access = backend.access(identity, database)
        return work(Visit(access, request.scope["path"], values, zone, backend.public_url))

    return await backend.run(visit)


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_FORM:
            raise NotAllowed(f"A form holds at most {MAX_FORM >> 10} KiB.")
    return {
        name: value.replace("\r\n", "\n") for name, value in parse_qsl(body.decode(errors="replace"), True)
    }


def _refusal(request: Request, status: int, message: str) -> Response:
    if request.method == "POST":
        return JSONResponse({"message": message}, status)
    if security.KEY_HEADER in request.headers:
        return HTMLResponse(render("problem", message=message), status)
    return PlainTextResponse(message, status)
