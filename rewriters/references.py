"""Finds the stored objects that a request would reach at the provider, from its path and its body.

A provider keeps responses, conversations and files by account, so with a shared key it cannot tell one person
from the next. Only the endpoints named here are open to that key: all others may list or reach anything.
"""

import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rewriters.dialects.names import name_in
from rewriters.scan import Unreadable


class Reference(NamedTuple):
    id: str
    field: str
    need: Literal["own", "not another's", "incidental"] = "own"
    """An item's id may be the client's own invention. It is `incidental` if the item brings its content."""


class Endpoint(NamedTuple):
    body: Literal["model", "json", "opaque"]
    """A model request is read by the pipeline."""
    object: str = ""
    """The id of the stored object that the path names."""
    creates: bool = False


_ID = r"[\w-]{1,200}"
_MODEL = r"models/\w[\w.-]{0,200}"
_BASE = r"(?:/v1(?:beta|alpha)?)?(?:/deployments/\w[\w.-]{0,200})?"
_ENDPOINTS = [
    (methods.split(), re.compile(rf"{_BASE}/(?:{path})/?", re.ASCII), endpoint)
    for methods, path, endpoint in (
        ("POST", "responses|responses/compact|chat/completions|messages", Endpoint("model")),
        ("POST", f"{_MODEL}:(?:generateContent|streamGenerateContent)", Endpoint("model")),
        ("POST", f"{_MODEL}:(?:countTokens|embedContent|batchEmbedContents)", Endpoint("json")),
        ("SOCKET", "responses", Endpoint("model")),
        ("GET HEAD", r"models(?:/\w[\w.:@-]{0,200}){0,3}", Endpoint("opaque")),
        ("POST", "responses/input_tokens|messages/count_tokens|completions", Endpoint("json")),
        ("POST", "embeddings|moderations|rerank|images/generations|audio/speech", Endpoint("json")),
        ("POST", "audio/transcriptions|audio/translations", Endpoint("opaque")),
        ("POST", "conversations", Endpoint("json", creates=True)),
        ("POST", "files", Endpoint("opaque", creates=True)),
        ("GET DELETE", f"responses/({_ID})(?:/input_items)?", Endpoint("opaque")),
        ("POST", f"responses/({_ID})/cancel", Endpoint("opaque")),
        ("GET DELETE", f"chat/completions/({_ID})(?:/messages)?", Endpoint("opaque")),
        ("GET DELETE", f"conversations/({_ID})(?:/items(?:/{_ID})?)?", Endpoint("opaque")),
        ("POST", f"conversations/({_ID})(?:/items)?", Endpoint("json")),
        ("GET DELETE", f"files/({_ID})(?:/content)?", Endpoint("opaque")),
    )
]

_NAMING = re.compile(
    r"previous_response_id|conversation|container|(?:response|conversation|item|file|vector_store|container)_ids?"
    r"|cached_?content|file_?uri|file_?search_?store_?names"
)
_HOLDING_AN_ID = frozenset(("conversation", "container", "prompt", "audio"))
_ITEM_LISTS = frozenset(("input", "items", "item"))
_FREE_FORM = frozenset(
    ["parameters", "input_schema", "schema", "metadata", "client_metadata", "arguments", "annotations"]
)
"""What stands in these is the application's own, whatever its keys are called."""
_TOOL_DATA = re.compile(r"function_?(?:call args|response response)")
"""A field and its member that hold what Gemini passes to a tool, or gets from it."""
_CONTENT = ("content", "encrypted_content", "arguments", "input", "output", "action", "result")


class _Object(list[tuple[str, object]]):
    """Every pair of an object: servers differ in which of two equal keys they read, and in letter case."""


def endpoint_at(method: str, path: str) -> Endpoint | None:
    """`path` is what follows the upstream's base URL."""
    for methods, pattern, endpoint in _ENDPOINTS:
        if method in methods and (match := pattern.fullmatch(path)):
            return endpoint._replace(object=match[1]) if match.lastindex else endpoint
    return None


def references_in(data: bytes, field: str = "") -> list[Reference]:
    """In a whole body, or in the value of one of its fields."""
    try:
        value = json.loads(data, object_pairs_hook=lambda pairs: _Object((k.lower(), v) for k, v in pairs))
        return list(_walk(field.lower(), value))
    except (ValueError, RecursionError) as error:
        raise Unreadable("it is not JSON") from error


def references_among(parameters: list[tuple[str, str]]) -> list[Reference]:
    return [found for name, value in parameters for found in _walk(name.lower().removesuffix("[]"), value)]


def _walk(field: str, value: object) -> Iterator[Reference]:
    if field in _FREE_FORM:
        return
    if isinstance(value, _Object):
        kinds = [inner for name, inner in value if name == "type"]
        calls = bool(kinds) and all(str(kind).endswith("tool_use") for kind in kinds) and field == "content"
        for name, inner in value:
            if name == "id" and inner is not None and field in _HOLDING_AN_ID:
                yield Reference(name_in(str(inner)), field)
            elif name == "id" and inner is not None and field in _ITEM_LISTS:
                yield _item(name_in(str(inner)), kinds, value)
            elif name == "previous_message_id" and inner is not None and field == "thread":
                yield Reference(name_in(str(inner)), field)
            elif not ((calls and name == "input") or _TOOL_DATA.fullmatch(f"{field} {name}")):
                yield from _walk(name, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _walk(field, inner)
    elif _NAMING.fullmatch(field) and value not in (None, ""):
        yield Reference(name_in(str(value)), field)


def _item(item_id: str, kinds: list[object], item: _Object) -> Reference:
    brings_content = any(name in _CONTENT and value for name, value in item)
    if "item_reference" in kinds or not (any(kinds) or brings_content):
        return Reference(item_id, "item_reference")
    return Reference(item_id, "input", "incidental" if brings_content else "not another's")
