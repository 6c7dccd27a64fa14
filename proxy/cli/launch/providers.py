"""Decides where the SDKs of an unknown command would go by themselves.

A variable that `run` sets beats the app's `.env` and the SDK's own default. So it is set only where its value
is known, or where nothing speaks against the usual provider.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from proxy.addresses import origin_of
from rewriters.dialects.gemini import DIALECT as GEMINI

OPENAI, ANTHROPIC = "https://api.openai.com/v1", "https://api.anthropic.com"
Variables = Mapping[str, str]


class Api(NamedTuple):
    usual: str
    """Where its SDKs go when no variable is set."""
    urls: tuple[str, ...]
    """The SDK's own variable, then those that LiteLLM, LangChain and LlamaIndex read."""
    keys: tuple[str, ...]
    versioned: bool = False
    with_key: str = ""
    """In place of `usual`, for an API that is left alone unless the command has a key for it."""


OPENAI_API = Api(OPENAI, ("OPENAI_BASE_URL", "OPENAI_API_BASE"), ("OPENAI_API_KEY",), versioned=True)
ANTHROPIC_API = Api(
    ANTHROPIC,
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"),
    ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
)
AZURE_API = Api("", ("AZURE_OPENAI_ENDPOINT",), ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"))
GEMINI_API = Api("", ("GOOGLE_GEMINI_BASE_URL",), ("GEMINI_API_KEY", "GOOGLE_API_KEY"), with_key=GEMINI.home)
APIS = (OPENAI_API, ANTHROPIC_API, AZURE_API, GEMINI_API)
_OF_AZURE = (*AZURE_API.urls, *AZURE_API.keys, "OPENAI_API_VERSION")
# OpenRouter, Groq, xAI, Perplexity, Hugging Face, NVIDIA, Cerebras, Fireworks, Google, then DeepSeek and Azure.
_OTHER_KEY = re.compile(r"sk-or-|gsk_|xai-|pplx-|hf_|nvapi-|csk-|fw_|AIza|(?:sk-)?[0-9a-f]{32}$")


class Sources(NamedTuple):
    environment: Variables
    files: Mapping[str, Variables]
    """What each file that the command may load would set."""
    own_code: bool
    """It runs the folder's code. An installed tool has keys of its own, which a cloned `.env` must not get."""
    python: bool

    @property
    def variables(self) -> list[Variables]:
        return [self.environment, *self.files.values()]


class Decision(NamedTuple):
    urls: Variables
    """The variables to set, each with the URL that it must lead on to."""
    file: str = ""
    """Where they come from, unless it is the environment."""
    assumed: bool = False
    doubt: str = ""
    """Why none can be set."""


def decide(api: Api, sources: Sources, *, any_key: bool = False) -> Decision:
    """With `any_key` the assumed provider is a team's upstream, which may take another vendor's key."""
    given = _among(sources.environment, api.urls)
    named = {file: urls for file, values in sources.files.items() if (urls := _among(values, api.urls))}
    everywhere = [url.rstrip("/") for urls in (given, *named.values()) for url in urls.values()]
    usual = dict.fromkeys(api.urls, api.usual) if api.usual else {}
    if any(url != api.usual for url in everywhere):
        return Decision(given) if given else _from_files(api, sources, named)
    keys = {name: key for one in sources.variables for name, key in _among(one, api.keys).items()}
    if api.with_key and keys:
        return Decision(dict.fromkeys(api.urls, api.with_key))
    if api is OPENAI_API and (
        signs := [name for one in sources.variables for name in _among(one, _OF_AZURE)]
    ):
        # JavaScript's AzureOpenAI prefers OPENAI_BASE_URL to its endpoint, and LangChain's OPENAI_API_BASE.
        usual = given or ({api.urls[0]: api.usual} if sources.python and keys else {})
        if not usual:
            return Decision({}, doubt=f"{signs[0]} is set, and an Azure client would follow it to OpenAI")
    if everywhere:
        return Decision(usual)
    if usual and not any_key and (odd := [name for name, key in keys.items() if _OTHER_KEY.match(key)]):
        return Decision({}, doubt=f"{odd[0]} holds another provider's key")
    return Decision(usual, assumed=bool(usual))


def _from_files(api: Api, sources: Sources, named: Mapping[str, Variables]) -> Decision:
    """A command whose only key stands beside the URL cannot have loaded one without the other."""
    file, urls = next(iter(named.items()))
    keyed = [name for name, values in sources.files.items() if _among(values, api.keys)]
    if not all(origin_of(url) and "$" not in url for url in urls.values()):
        return Decision({}, doubt=f"{file} may give it a value that standfast cannot read")
    if other := next((name for name in (*named, *keyed) if named.get(name) != urls), None):
        return Decision({}, doubt=f"{file} and {other} differ, and the command may load either")
    if not (sources.own_code and keyed) or _among(sources.environment, api.keys):
        return Decision({}, doubt=f"{file} names a provider, and the command may or may not load that file")
    return Decision(urls, file)


def named_urls(sources: Sources, apis: tuple[Api, ...] = APIS) -> list[str]:
    return [url for api in apis for one in sources.variables for url in _among(one, api.urls).values()]


def _among(variables: Variables, names: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name in names if (value := variables.get(name, "").strip())}
