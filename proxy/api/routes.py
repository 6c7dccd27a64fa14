"""The HTTP API: one route for each operation."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from importlib.metadata import version
from typing import Annotated, Any, get_origin
from urllib.parse import unquote

from fastapi import Body, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response, StreamingResponse
from msgspec import json
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from ledger.errors import StandfastError
from proxy.addresses import PREFIX
from proxy.api.backend import Backend, public_message, status_of
from proxy.operations import Route, all_routes

ROOT = f"{PREFIX}/api"
MAX_REQUEST = 2 << 20
_UNSTABLE = "\n\nUnstable: it serves standfast's own console and commands, and may change in any release."
# A recorded body is anybody's text, and must never run as a page.
_HEADERS = {
    "x-content-type-options": "nosniff",
    "content-security-policy": "default-src 'none'; sandbox",
    "cache-control": "no-store",
}


def _error(status: int, message: str) -> Response:
    return Response(json.encode({"error": {"message": message}}), status, _HEADERS, "application/json")


def build_api(backend: Backend) -> ASGIApp:
    """The scope must hold the caller's `identity`."""
    api = FastAPI(
        title="standfast",
        version=version("standfast"),
        openapi_url=f"{ROOT}/openapi.json",
        docs_url=None,
        redoc_url=None,
        exception_handlers=dict.fromkeys((StandfastError, RequestValidationError, HTTPException), _explain),
    )
    for function, route in all_routes().items():
        returned = inspect.signature(function, eval_str=True).return_annotation
        raw = returned is bytes or get_origin(returned) is Iterator
        api.add_api_route(
            ROOT + route.path,
            _endpoint(backend, function, route),
            methods=[route.method],
            name=function.__name__,
            operation_id=function.__name__,
            description=(inspect.getdoc(function) or "") + ("" if route.stable else _UNSTABLE),
            response_model=None if raw else returned,
            responses={200: {"content": {route.media_type: {}}}} if raw else None,
            openapi_extra={"security": [{"token": []}]} | ({} if route.stable else {"x-unstable": True}),
        )
    api.openapi()["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}

    async def bounded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Request(scope).headers
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_REQUEST:
            refusal = _error(413, f"Send a body of at most {MAX_REQUEST >> 20} MiB, with its length.")
            return await refusal(scope, receive, send)
        # The path is routed as it was encoded, so that a session's name may hold a slash.
        return await api({**scope, "path": scope["raw_path"].decode("latin-1")}, receive, send)

    return bounded


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return _error(400, f"`{problem['loc'][-1]}`: {problem['msg']}.")
    if isinstance(error, HTTPException):
        return _error(error.status_code, f"{error.detail}. {ROOT}/openapi.json describes the routes.")
    assert isinstance(error, StandfastError)
    return _error(status_of(error), public_message(error, request.scope["identity"]))


def _endpoint(backend: Backend, function: Callable[..., Any], route: Route) -> Callable[..., Response]:
    def endpoint(http_request: Request, **arguments: Any) -> Response:
        for name in http_request.path_params:
            if isinstance(arguments[name], str):
                arguments[name] = unquote(arguments[name])
        with ExitStack() as stack:
            database = stack.enter_context(closing(backend.connect()))
            result = function(backend.access(http_request.scope["identity"], database), **arguments)
            if isinstance(result, Iterator):
                # The first chunk is made here, so that a bad argument is still an error and not a broken stream.
                chunks = _streamed(next(result, b""), result, stack.pop_all())
                return StreamingResponse(chunks, headers=_HEADERS, media_type=route.media_type)
        body = result if isinstance(result, bytes) else json.encode(result)
        return Response(body, 200, _HEADERS, route.media_type)

    parameters = [inspect.Parameter("http_request", inspect.Parameter.KEYWORD_ONLY, annotation=Request)]
    for parameter in list(inspect.signature(function, eval_str=True).parameters.values())[1:]:
        in_body = route.method not in ("GET", "DELETE") and f"{{{parameter.name}" not in route.path
        annotation = Annotated[parameter.annotation, Body(embed=True)] if in_body else parameter.annotation
        parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY, annotation=annotation))
    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return endpoint


def _streamed(first: bytes, rest: Iterator[bytes], cleanup: ExitStack) -> Iterator[bytes]:
    with cleanup:
        yield first
        yield from rest
