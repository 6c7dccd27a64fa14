"""Gemini's requests once went past the proxy. They still arrive, and their key goes to no other provider."""

import json
import sys

import pytest

from proxy.addresses import NAMED
from proxy.intercept.scope import model_hosts
from proxy.rejection import Rejection
from proxy.relay.routing import Router
from proxy.settings import Settings
from tests.gemini.cli import GeminiCli
from tests.gemini.test_api import GOOGLE, WHOLE
from tests.launch.agents import Pi
from tests.support import parts
from tests.support.proxy import standfast

NO_PINS = "go past it and get no pins"
APP = f"""
import os, urllib.request
url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "{WHOLE}"
urllib.request.urlopen(url, b'{{"contents": [{{"parts": [{{"text": "Hello."}}]}}]}}').read()
"""


def elsewhere(url):
    """The scripted model under a name that is no upstream's."""
    return url.replace("127.0.0.1", "localhost")


def pi_with_gemini(folder, home, model, url):
    agent = Pi(folder, home, model)
    config = agent.config.read_text().replace(f"{model.url}/v1", f"{url}/v1beta")
    agent.config.write_text(config.replace("openai-completions", "google-generative-ai"))
    return agent


@pytest.fixture
async def team(start, tmp_path):
    server = await start(team=True)
    token = (await server.api("users", "POST", {"name": "ada"}))["token"]
    (tmp_path / "laptop").mkdir()
    (tmp_path / "laptop" / "login.json").write_text(json.dumps({"url": server.url, "token": token}))
    return server


@pytest.mark.parametrize("relayed", [True, False])
@pytest.mark.parametrize("client", ["app", "pi"])
async def test_after_a_login_they_go_past_a_server_that_would_refuse_them(
    team, model, tmp_path, client, relayed
):
    laptop, url = tmp_path / "laptop", model.url if relayed else elsewhere(model.url)
    if client == "pi":
        printed = await pi_with_gemini(tmp_path, laptop, model, url).says("Hello.")
    else:
        ran = await standfast(
            laptop, "run", "--", sys.executable, "-c", APP, cwd=tmp_path, GOOGLE_GEMINI_BASE_URL=url
        )
        printed = ran.err

    assert model.last.path.startswith("/v1beta/models/")
    assert (len(await team.api("sessions")), NO_PINS in printed) == (relayed, not relayed)


@pytest.mark.parametrize("flags", [[], ["--intercept"]])
async def test_so_do_those_of_gemini_cli(team, model, tmp_path, flags):
    agent = GeminiCli(tmp_path, tmp_path / "laptop", model)
    agent.env["GOOGLE_GEMINI_BASE_URL"], agent.flags = elsewhere(model.url), flags
    agent.standfast = [parts.python_with_mitmproxy(), "-m", "proxy"] if flags else agent.standfast

    printed = await agent.turn("Hello.", "Good morning.")

    assert "Good morning." in printed and printed.count(NO_PINS) == 1


@pytest.mark.parametrize("client", ["app", "pi"])
async def test_an_upstream_that_was_chosen_for_the_other_apis_does_not_get_them(
    proxy, model, tmp_path, client
):
    flags = ["--upstream", f"{model.url}/for-chat/v1"]
    if client == "pi":
        agent = pi_with_gemini(tmp_path, proxy.home, model, model.url)
        agent.flags = flags
        await agent.says("Hello.")
    else:
        command = ["run", *flags, "--", sys.executable, "-c", APP]
        await standfast(proxy.home, *command, cwd=tmp_path, GOOGLE_GEMINI_BASE_URL=model.url)

    assert model.last.path.startswith("/v1beta/models/")
    assert len(await proxy.api("sessions")) == 1


@pytest.mark.parametrize(
    ("upstream", "path", "query"),
    [
        ("https://api.openai.com/v1", WHOLE, ""),
        ("https://api.openai.com/v1", "/v1/models", "key=made-up"),
        ("https://api.openai.com/v1", f"/_to/https/api.openai.com{WHOLE}", ""),
        ("https://api.anthropic.com/v1", "/v1internal:loadCodeAssist", ""),
        ("", f"{NAMED}default{WHOLE}", ""),
    ],
)
def test_openai_and_anthropic_never_get_them(home, upstream, path, query):
    router = Router(Settings(home=home, **({"upstream": upstream} if upstream else {})))

    with pytest.raises(Rejection, match=r"does not speak Gemini's API.*\[upstreams\.google\]"):
        router.route(path, query, {})


def test_a_path_of_vertex_goes_to_google_whatever_the_model(home):
    path = "/v1/projects/p/locations/global/publishers/anthropic/models/m:rawPredict"

    target = Router(Settings(home=home)).route(path, "", {"anthropic-version": "2023-06-01"})

    assert target.host == "aiplatform.googleapis.com"


def test_googles_hosts_are_decrypted_only_if_they_are_asked_for(home):
    """A client may trust a copy of the CA that cannot sign for them, or speak gRPC to them."""
    named = {"google": {"url": f"https://{GOOGLE}"}}

    assert not [name for name in model_hosts(Settings(home=home)).names if "google" in name]
    assert model_hosts(Settings(home=home, upstreams=named)).covers(GOOGLE, 443)
    assert model_hosts(Settings(home=home), [f"https://{GOOGLE}"]).covers(GOOGLE, 443)
