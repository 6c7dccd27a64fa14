"""Takes standfast's tokens out of a request, wherever they travel, so that none goes upstream."""

from dataclasses import dataclass, field
from hmac import compare_digest
from urllib.parse import unquote

from proxy.addresses import split_token
from proxy.home import TOKEN_PATTERN, TOKEN_START
from rewriters.dialects import dialects_at
from rewriters.dialects.dialect import credential

RawHeaders = list[tuple[bytes, bytes]]

AFTER_PROJECT = ";standfast-token="
"""Starts a token at the end of the OpenAI-Project header, for a client that can add no header."""
_OWN_HEADER, _PROJECT_HEADER = b"x-standfast-token", b"openai-project"
KEY_HEADERS = (b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key")
_KEY_PARAMETERS = ("key", "api_key", "api-key", "apikey", "access_token")
KEY_PROTOCOL = "openai-insecure-api-key."
_SHORTEST_SEARCHED = 12
"""A shorter admin token could appear in a header by chance."""


@dataclass(slots=True, repr=False)
class StrippedRequest:
    """A request without its tokens, and what was taken out of it."""

    path: str
    query: str = ""
    headers: RawHeaders = field(default_factory=list)
    subprotocols: list[str] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)
    key_places: list[bytes] = field(default_factory=list)
    """The headers in which a token stood for the API key. An empty name is a place outside the headers."""
    own_key: bool = False
    """The request brings a provider key of the user's own."""


def holds_token(text: str, admin: str) -> bool:
    """Whether it holds the admin token, or anything made like a user's."""
    text = unquote(text)
    return bool(TOKEN_PATTERN.search(text)) or (len(admin) >= _SHORTEST_SEARCHED and admin in text)


def strip_tokens(
    path: str, query: str, headers: RawHeaders, subprotocols: list[str], admin: str
) -> StrippedRequest:
    in_path, path = split_token(path)
    found = StrippedRequest(path, tokens=[in_path] if in_path else [])

    def is_token(key: str, place: bytes) -> bool:
        # A token that was cut short in pasting must not reach the provider either.
        if key.startswith(TOKEN_START) or compare_digest(key.encode(errors="replace"), admin.encode()):
            found.tokens.append(key)
            found.key_places.append(place)
            return True
        found.own_key |= bool(key)
        return False

    for name, value in headers:
        text = value.decode("latin-1").strip()
        if name == _OWN_HEADER:
            found.tokens += [text] if text else []
        elif name == _PROJECT_HEADER and AFTER_PROJECT in text:
            project, _, token = text.partition(AFTER_PROJECT)
            found.tokens.append(token)
            found.headers += [(name, project.encode("latin-1"))] if project else []
        elif not (name in KEY_HEADERS and is_token(text.rpartition(" ")[2], name)):
            found.headers.append((name, value))
    parameters = []
    for parameter in query.split("&"):
        key, _, given = parameter.partition("=")
        if not (unquote(key).lower() in _KEY_PARAMETERS and is_token(unquote(given), b"")):
            parameters.append(parameter)
    protocols = [
        protocol
        for protocol in subprotocols
        if not (protocol.startswith(KEY_PROTOCOL) and is_token(protocol.removeprefix(KEY_PROTOCOL), b""))
    ]
    # A token also turns up where nobody meant to send it, as in a Referer.
    found.headers = [
        header for header in found.headers if not holds_token(header[1].decode("latin-1"), admin)
    ]
    found.query = "&".join(parameter for parameter in parameters if not holds_token(parameter, admin))
    found.subprotocols = [protocol for protocol in protocols if not holds_token(protocol, admin)]
    return found


def key_headers(request: StrippedRequest, key: str) -> RawHeaders:
    """The server's key, in the header that held the token. It never goes in a URL, which a redirect repeats."""
    apis = dialects_at(request.path, [name.decode("latin-1") for name, _ in request.headers])
    usual = apis[0].key_header if apis else "authorization"
    places = dict.fromkeys(place.decode() or usual for place in request.key_places or [b""])
    return [(place.encode(), credential(place, key).encode()) for place in places]
