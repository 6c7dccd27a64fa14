"""Where the extractor's question goes, and with whose key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

from ledger.language.masking import MASK
from proxy.home import SetupError
from proxy.pipeline.attempt import ClientRequest
from proxy.relay.routing import shown
from proxy.settings import Settings
from proxy.team.credentials import KEY_HEADERS, KEY_PROTOCOL
from rewriters.dialects import DIALECTS
from rewriters.dialects.dialect import Dialect
from rewriters.extraction import ExtractorFailed

_CHAT = "/chat/completions"
_KEYS = tuple(name.decode() for name in KEY_HEADERS)
_ACCOUNT = (
    "anthropic-version",
    "anthropic-workspace-id",
    "openai-organization",
    "openai-project",
    "x-goog-user-project",
)
"""They say how the key is read and who is billed. The client's other headers are about its own conversation."""
_LOGIN_HOSTS = (".chatgpt.com", ".githubcopilot.com")
_LOGIN_TOKENS = ("sk-ant-oat", "eyJ", "ya29.", "gho_", "ghu_", "tid=")
"""How the tokens of a sign-in start: Claude's, any JWT, Google's and GitHub's."""
_HARMLESS_PARAMETERS = ("api-version", "beta")


@dataclass(frozen=True, slots=True)
class Endpoint:
    dialect: Dialect
    model: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)


def configured(settings: Settings, own_url: str) -> Endpoint:
    """The endpoint that `extractor_url` names."""
    if settings.extractor == "upstream":
        raise SetupError(
            '`extractor = "upstream"` and `extractor_url` each choose a model. Keep one of them.'
        )
    if not settings.extractor_model:
        raise SetupError("`extractor_url` is set, so `extractor_model` must name a model there.")
    # The extractor's own requests would be typed turns, and it would be asked about each of them.
    if f"{settings.extractor_url}/".replace("//localhost:", "//127.0.0.1:").startswith(f"{own_url}/"):
        raise SetupError("`extractor_url` is this proxy. Point it at the model's own server.")
    url, key = urlsplit(settings.extractor_url or ""), settings.extractor_key
    url = url._replace(path=url.path.rstrip("/").removesuffix(_CHAT) + _CHAT)
    headers = {"authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    return Endpoint(DIALECTS["chat"], settings.extractor_model, url.geturl(), headers)


def in_flight(client: ClientRequest, model: str) -> Endpoint:
    """The request's own endpoint, if whatever pays for it is an API key that the client sent."""
    url = urlsplit(client.url)
    # `alt` chooses the form of a stream, and the question asks for none.
    parameters = [pair for pair in parse_qsl(url.query) if pair[0] not in ("alt", "$alt")]
    headers = {name: client.headers[name] for name in (*_KEYS, *_ACCOUNT) if name in client.headers}
    for protocol in map(str.strip, client.headers.get("sec-websocket-protocol", "").split(",")):
        if protocol.startswith(KEY_PROTOCOL):
            headers.setdefault("authorization", f"Bearer {protocol.removeprefix(KEY_PROTOCOL)}")
    if client.caller and client.caller.shared_key:
        raise ExtractorFailed("the session uses the server's key, which the extractor never spends")
    if (
        url.username is not None
        or MASK in shown(client.url)
        or any(name not in _HARMLESS_PARAMETERS for name, _ in parameters)
    ):
        raise ExtractorFailed("the upstream's URL may hold a stored key, which the extractor never spends")
    if (
        f".{url.hostname}".endswith(_LOGIN_HOSTS)
        or "/backend-api/" in url.path
        or "chatgpt-account-id" in client.headers
        or "oauth" in client.headers.get("anthropic-beta", "")
        or any(headers.get(name, "").strip().rpartition(" ")[2].startswith(_LOGIN_TOKENS) for name in _KEYS)
    ):
        raise ExtractorFailed("the session uses a subscription or a sign-in, and no API key")
    path = client.dialect.path_for(model, url.path.rstrip("/"))
    return Endpoint(
        client.dialect, model, url._replace(path=path, query=urlencode(parameters)).geturl(), headers
    )
