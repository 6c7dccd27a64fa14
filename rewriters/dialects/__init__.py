"""One adapter for each model API. A module here that defines `DIALECT` is found by itself."""

import importlib
import pkgutil
from collections.abc import Container

from rewriters.dialects.dialect import Dialect

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
DIALECTS: dict[str, Dialect] = {m.DIALECT.name: m.DIALECT for m in _MODULES if hasattr(m, "DIALECT")}


def dialect_for(path: str) -> Dialect | None:
    """The dialect whose model endpoint this path is. Any prefix will do: providers differ in theirs."""
    path = path.rstrip("/")
    return next((dialect for dialect in DIALECTS.values() if dialect.serves(path)), None)


def counting_dialect(path: str) -> Dialect | None:
    """The dialect whose endpoint for counting a request's tokens this path is."""
    path = path.rstrip("/")
    return next((dialect for dialect in DIALECTS.values() if dialect.counts(path)), None)


def dialects_at(path: str, headers: Container[str] = ()) -> list[Dialect]:
    """The APIs that a request may belong to, the surest first. It need not be a model call."""
    served = dialect_for(path) or counting_dialect(path)
    signed = [dialect for dialect in DIALECTS.values() if dialect.sign in headers]
    owners = [dialect for dialect in DIALECTS.values() if dialect.owns(path)]
    # Claude on Vertex AI has Anthropic's header and Google's credential.
    placed = [dialect for dialect in owners if dialect.home_of(path)]
    return [served, *owners] if served else [*placed, *signed, *owners]


def error_body(path: str, status: int, code: str, message: str) -> dict[str, object]:
    """An error of standfast's own, in the shape that the client at this path can read."""
    return next(iter(dialects_at(path)), DIALECTS["chat"]).error(status, code, message)
