"""The console's routes.

An address first gives the same empty frame to anyone. Its script then asks the same address for the page, with
the key of the sign-in.
"""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from ledger.errors import NotAllowed, StandfastError
from ledger.store.database import Database
from proxy.addresses import PREFIX
from proxy.api.mounting import Backend, public_message, status_of
from proxy.console import changes, guards, pages
from proxy.console.rendering import render, usable_zone
from proxy.console.signing_in import sign_in, sign_out, signed_in, with_database
from proxy.console.visit import Visit
from proxy.log import describe, log
from proxy.operations.console import pulse
from proxy.rejection import Rejection
from proxy.team.identity import Identity, Unauthenticated

MAX_FORM = 256 << 10
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

T = TypeVar("T")
Endpoint = Callable[[Request], Awaitable[Response]]


def build_console(backend: Backend) -> ASGIApp:
    site = _Site(backend)
    static = (files(__package__) / "static").iterdir()
    routes: list[tuple[str, str, Endpoint]] = [
        ("GET", "", _fixed(lambda: RedirectResponse(f"{PREFIX}/"))),
        *(("GET", f"/static/{file.name}", _file(file.name, file.read_bytes())) for file in static),
        ("GET", "/pulse", site.raw(lambda visit: pulse(visit.access, visit["session"]).encode())),
        ("GET", "/requests/{request}/body", site.raw(pages.exact_body)),
        *(("GET", path, site.page(page)) for path, page in pages.PAGES.items()),
        *(("POST", path, site.change(change)) for path, change in changes.CHANGES.items()),
        ("POST", "/sign-in", site.sign_in),
        ("POST", "/sign-out", site.sign_out),
    ]
    router = Router(
        [Route(PREFIX + path, site.guarded(endpoint), methods=[method]) for method, path, endpoint in routes],
        redirect_slashes=False,
        default=_no_route,
    )
    return router.app


async def _no_route(scope: Scope, receive: Receive, send: Send) -> None:
    raise Rejection(404, "not_found", "standfast has no such route. docs/api.md lists them.")


def _fixed(make: Callable[[], Response]) -> Endpoint:
    async def endpoint(_: Request) -> Response:
        return make()

    return endpoint


def _file(name: str, content: bytes) -> Endpoint:
    return _fixed(lambda: Response(content, media_type=_MEDIA_TYPES.get(name.rpartition(".")[2])))


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_FORM:
            raise NotAllowed(f"A form holds at most {MAX_FORM >> 10} KiB.")
    return {
        name: value.replace("\r\n", "\n") for name, value in parse_qsl(body.decode(errors="replace"), True)
    }


class _Site:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def guarded(self, endpoint: Endpoint) -> Endpoint:
        async def checked(request: Request) -> Response:
            try:
                guards.check_host(request, self._backend.settings, self._backend.public_url)
                if request.method == "POST":
                    guards.check_sender(request, self._backend.settings)
                response = await endpoint(request)
            except StandfastError as error:
                response = _refusal(
                    request, status_of(error), public_message(error, request.scope.get("identity"))
                )
            except Exception as error:
                log.error("A page of the console failed. %s", describe(error))
                response = _refusal(request, 500, "The console failed. The server's log says where.")
            response.headers.update(guards.HEADERS)
            return response

        return checked

    def page(self, page: pages.Page) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            if guards.KEY_HEADER not in request.headers:
                return HTMLResponse(render("frame"))
            try:
                identity = await self._who(request)
            except Unauthenticated:
                return HTMLResponse(render("sign_in", team=self._backend.settings.team), 401)
            return await self._run(request, identity, {}, lambda visit: self._show(page, visit, identity))

        return endpoint

    def raw(self, read: Callable[[Visit], bytes]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            content = await self._run(request, await self._who(request), {}, read)
            return Response(content, media_type="application/octet-stream")

        return endpoint

    def change(self, change: changes.Change) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            return JSONResponse(
                await self._run(request, await self._who(request), await _form(request), change)
            )

        return endpoint

    async def sign_in(self, request: Request) -> Response:
        return await sign_in(self._backend, request, await _form(request))

    async def sign_out(self, request: Request) -> Response:
        return await sign_out(self._backend, request)

    async def _who(self, request: Request) -> Identity:
        guards.check_sender(request, self._backend.settings)
        identity = request.scope["identity"] = await signed_in(self._backend, request)
        return identity

    async def _run(
        self, request: Request, identity: Identity, form: dict[str, str], work: Callable[[Visit], T]
    ) -> T:
        values = {**request.query_params, **form, **request.path_params}

        def visit(database: Database) -> T:
            zone = usable_zone(request.headers.get("x-console-zone", ""))
            return work(Visit(self._backend.access(identity, database), request.scope["path"], values, zone))

        return await with_database(self._backend, visit)

    def _show(self, page: pages.Page, visit: Visit, identity: Identity) -> Response:
        common: dict[str, Any] = {
            "me": identity,
            "team": self._backend.settings.team,
            "may_change": identity.role != "auditor",
            "base_url": self._backend.public_url,
            "degraded": self._backend.degraded(),
            "asked": visit,
            "zone": visit.zone,
        }
        try:
            return HTMLResponse(render(page.__name__, **common | page(visit)))
        except StandfastError as error:
            return HTMLResponse(
                render("problem", **common, message=public_message(error, identity)), status_of(error)
            )


def _refusal(request: Request, status: int, message: str) -> Response:
    if request.method == "POST":
        return JSONResponse({"message": message}, status)
    if guards.KEY_HEADER in request.headers:
        return HTMLResponse(render("problem", message=message), status)
    return PlainTextResponse(message, status)
