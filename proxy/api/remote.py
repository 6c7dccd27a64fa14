"""Runs an operation on a team's server, through the route that was made from it."""

import inspect
import json
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, get_origin
from urllib.parse import quote, urlencode

import httpx2

from ledger.errors import LedgerError, NotAllowed, NotFound, StandfastError
from proxy.api.login import Login
from proxy.network import proxy_for, trust
from proxy.operations import ROUTES
from proxy.operations.access import Forbidden

TIMEOUT_SECONDS = 600
"""The longest silence to wait through. Verifying a large ledger takes minutes."""
_LARGEST_REFUSAL = 1 << 16
_ERRORS: dict[int, type[StandfastError]] = {400: NotAllowed, 403: Forbidden, 404: NotFound, 503: LedgerError}


class Unreachable(StandfastError):
    pass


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
    returned = inspect.signature(function, eval_str=True).return_annotation
    with ExitStack() as opened:
        reply = opened.enter_context(_reply(login, route.method, f"/api{path}", body, TIMEOUT_SECONDS))
        if get_origin(returned) is Iterator:
            return _chunks(reply, opened.pop_all())
        return reply.read() if returned is bytes else json.loads(reply.read())


def health(login: Login) -> str:
    with _reply(login, "GET", "/health", None, 10) as reply:
        return str(dict(json.loads(reply.read())).get("status"))


def _segment(value: object) -> str:
    if value == "":
        raise NotAllowed("A name or an id cannot be empty.")
    # A reverse proxy would resolve a segment of dots.
    encoded = quote(str(value), safe="", errors="replace")
    return encoded if encoded.strip(".") else encoded.replace(".", "%2E")


@contextmanager
def _reply(
    login: Login, method: str, path: str, body: bytes | None, seconds: float
) -> Iterator[httpx2.Response]:
    """A successful reply. Redirects are not followed: one would carry the token to wherever it points."""
    headers = {"authorization": f"Bearer {login.token}", "content-type": "application/json"}
    secure = login.url.startswith("https:")
    verify = (
        trust(login.ca, role="the server's CA", alone=True)
        if secure
        else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    )
    try:
        with httpx2.stream(
            method,
            f"{login.url}/_standfast{path}",
            headers=headers,
            content=body,
            timeout=seconds,
            verify=verify,
            proxy=proxy_for(login.url),
            trust_env=False,
        ) as reply:
            if not reply.is_success:
                raise _refusal(login, reply)
            yield reply
    except httpx2.RequestError as error:
        raise _unreachable(login, error) from error
    except (ValueError, TypeError, httpx2.InvalidURL) as error:
        raise Unreachable(f"{login.url} does not answer as standfast does. Check the URL.") from error


def _chunks(reply: httpx2.Response, opened: ExitStack) -> Iterator[bytes]:
    with opened:
        yield from reply.iter_bytes()


def _unreachable(login: Login, error: httpx2.RequestError) -> Unreachable:
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return Unreachable(
            f"The certificate of {login.url} is not trusted ({cause.verify_message}). "
            "If it has a private CA, log in with --ca FILE."
        )
    reason = getattr(cause, "strerror", None) or "it gave no whole answer"
    return Unreachable(
        f"Cannot reach {login.url}: {reason}. Check the URL, with its http or https, and that the server "
        "is running. `standfast logout` goes back to this machine's own ledger."
    )


def _refusal(login: Login, reply: httpx2.Response) -> StandfastError:
    status = reply.status_code
    try:
        message = str(json.loads(next(reply.iter_bytes(_LARGEST_REFUSAL), b""))["error"]["message"])
    except (ValueError, LookupError, TypeError, httpx2.RequestError):
        return Unreachable(f"{login.url} answered {status}, and not as standfast does. Check the URL.")
    if status == 401:
        message += f" Then run `standfast login {login.url}`."
    if status == 404 and "openapi.json" in message:
        message = f"{login.url} does not know this command. It may be of an older release: ask an admin."
    return _ERRORS.get(status, StandfastError)(message)
