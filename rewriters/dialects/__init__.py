"""One adapter for each model API. A module here that defines `DIALECT` is found by itself."""

import importlib
import pkgutil

from rewriters.dialects.dialect import Dialect

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
DIALECTS: dict[str, Dialect] = {m.DIALECT.name: m.DIALECT for m in _MODULES if hasattr(m, "DIALECT")}


def dialect_for(path: str) -> Dialect | None:
    """The dialect whose model endpoint this path is. Any prefix will do: providers differ in theirs."""
    path = path.rstrip("/")
    return next((dialect for dialect in DIALECTS.values() if dialect.serves(path)), None)


def counting_dialect(path: str) -> Dialect | None:
    """The dialect whose endpoint for counting a request's tokens this path is."""
    model_path, _, last = path.rstrip("/").rpartition("/")
    dialect = dialect_for(model_path)
    return dialect if dialect and dialect.counter == last else None


def error_body(path: str, status: int, code: str, message: str) -> dict[str, object]:
    """An error of standfast's own, in the shape that the client at this path can read."""
    return (dialect_for(path) or counting_dialect(path) or DIALECTS["chat"]).error(status, code, message)


def dialect_name(path: str, *, anthropic: bool) -> str:
    """The API that a path belongs to, also for the requests around a model call, such as fetching a response."""
    if dialect := dialect_for(path.removesuffix("/count_tokens")):
        return dialect.name
    if anthropic or path == "/api/hello":
        return "messages"
    if "/responses/" in path or path.startswith("/v1/conversations"):
        return "responses"
    return "chat" if "/chat/completions/" in path else ""
