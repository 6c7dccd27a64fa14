"""Runs an operation on a team's server, through the route that was made from it."""

import http.client
import inspect
import json
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, get_origin
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import HTTPRedirectHandler, HTTPSHandler, Request, build_opener

from ledger.errors import LedgerError, NotAllowed, NotFound, StandfastError
from proxy.api.login import Login
from proxy.home import SetupError
from proxy.operations import ROUTES
from proxy.operations.access import Forbidden

TIMEOUT_SECONDS = 600
"""Of silence. Verifying a large ledger takes minutes."""
_CHUNK = 1 << 16
_ERRORS: dict[int, type[StandfastError]] = {400: NotAllowed, 403: Forbidden, 404: NotFound, 503: LedgerError}


class Unreachable(StandfastError):
    pass


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the token to wherever it points."""

    def redirect_request(self, *_: object) -> None:
        return None


def call_remote(login: Login, function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    route, rest = ROUTES[function], dict(arguments)
    path = "/".join(
        _segment(rest.pop(part[1:-1].partition(":")[0])) if part.startswith("{") else part
        for part in route.path.split("/")
    )
    body = None
    if route.method in ("GET", "DELETE"):
        query = {name: value for name, value in rest.items() if value is not None}
        path += f"?{urlencode(query, doseq=True, errors='replace')}" if query else ""
    else:
        body = json.dumps(rest).encode()
    reply = _open(login, route.method, f"/api{path}", body, TIMEOUT_SECONDS)
    returned = inspect.signature(function, eval_str=True).return_annotation
    if get_origin(returned) is Iterator:
        return _chunks(login, reply)
    with _explained(login), reply:
        return reply.read() if returned is bytes else json.load(reply)


def health(login: Login) -> str:
    with _explained(login), _open(login, "GET", "/health", None, 10) as reply:
        return str(dict(json.load(reply)).get("status"))


def _segment(value: object) -> str:
    if value == "":
        raise NotAllowed("A name or an id cannot be empty.")
    # A reverse proxy would resolve a segment of dots.
    encoded = quote(str(value), safe="", errors="replace")
    return encoded if encoded.strip(".") else encoded.replace(".", "%2E")


def _open(
    login: Login, method: str, path: str, body: bytes | None, timeout: float
) -> http.client.HTTPResponse:
    headers = {"authorization": f"Bearer {login.token}", "content-type": "application/json"}
    secure = [HTTPSHandler(context=_trust(login))] if login.url.startswith("https:") else []
    with _explained(login):
        request = Request(f"{login.url}/_standfast{path}", body, headers, method=method)
        reply: http.client.HTTPResponse = build_opener(_NoRedirects, *secure).open(request, timeout=timeout)
        return reply


def _trust(login: Login) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=login.ca)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise SetupError(f"Cannot use {login.ca} as the server's CA: {cause}.") from error


def _chunks(login: Login, reply: http.client.HTTPResponse) -> Iterator[bytes]:
    with _explained(login), reply:
        while chunk := reply.read1(_CHUNK):
            yield chunk


@contextmanager
def _explained(login: Login) -> Iterator[None]:
    try:
        yield
    except HTTPError as error:
        raise _refusal(login, error) from error
    except (OSError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", None) if not isinstance(error, ssl.SSLError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise Unreachable(
                f"The certificate of {login.url} is not trusted ({cause.verify_message}). "
                "If it has a private CA, log in with --ca FILE."
            ) from error
        reason = getattr(cause or error, "strerror", None) or "it gave no whole answer"
        raise Unreachable(
            f"Cannot reach {login.url}: {reason}. Check the URL, with its http or https, and that the server "
            "is running. `standfast logout` goes back to this machine's own ledger."
        ) from error
    except (ValueError, TypeError) as error:
        raise Unreachable(f"{login.url} does not answer as standfast does. Check the URL.") from error


def _refusal(login: Login, error: HTTPError) -> StandfastError:
    try:
        with error:
            message = str(json.loads(error.read(_CHUNK))["error"]["message"])
    except (OSError, ValueError, LookupError, TypeError, http.client.HTTPException):
        return Unreachable(f"{login.url} answered {error.code}, and not as standfast does. Check the URL.")
    if error.code == 401:
        message += f" Then run `standfast login {login.url}`."
    return _ERRORS.get(error.code, StandfastError)(message)
