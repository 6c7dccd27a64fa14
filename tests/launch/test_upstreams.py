import socket
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy.addresses import admit, origin_prefix, project_prefix
from proxy.home import SetupError
from proxy.rejection import Rejection
from proxy.relay.routing import Router, shown
from proxy.settings import Settings
from tests.support.agent import Agent
from tests.support.model import scripted_model

CHAT = {"model": "m", "messages": [{"role": "user", "content": "Never edit migrations/."}]}


@pytest.fixture
async def other():
    async with scripted_model() as other:
        yield other


def router(home, **settings):
    return Router(Settings(home=home, **settings))


async def post(proxy, path, headers=None):
    async with proxy.http.post(proxy.url + path, json=CHAT, headers=headers) as reply:
        return reply.status, await reply.text()


async def test_a_dialect_goes_to_the_upstream_that_lists_it(start, model, other):
    proxy = await start(upstreams={"claude": {"url": f"{other.url}/anthropic/v1", "dialects": ["Messages"]}})

    await Agent(proxy, "messages").says("Hello.")
    await Agent(proxy, "chat").says("Hello.")

    assert [got.path for got in other.received] == ["/anthropic/v1/messages"]
    assert [got.path for got in model.received] == ["/v1/chat/completions"]


async def test_an_upstream_is_chosen_by_path_or_by_header_and_a_wrong_name_goes_nowhere(start, model, other):
    proxy = await start(upstreams={"Local": {"url": f"{other.url}/v1"}})

    await post(proxy, "/u/local/v1/chat/completions")
    await post(proxy, "/v1/chat/completions", {"x-standfast-upstream": "LOCAL"})
    status, text = await post(proxy, "/u/locl/v1/chat/completions")

    assert [got.path for got in other.received] == ["/v1/chat/completions"] * 2
    assert (status, model.received) == (404, [])
    assert "default, local" in text


async def test_azure_gets_its_path_one_api_version_and_the_clients_api_key(start, model):
    deployment = "/openai/deployments/gpt"
    proxy = await start(upstream=f"{model.url}{deployment}?api-version=1")

    await post(proxy, "/v1/chat/completions")
    await post(proxy, f"{deployment}/chat/completions?api-version=2", {"api-key": "made-up-key"})

    assert [got.path for got in model.received] == [
        f"{deployment}/chat/completions?api-version={n}" for n in (1, 2)
    ]
    assert model.last.headers["api-key"] == "made-up-key"
    assert sum(session["requests"] for session in await proxy.api("sessions?side=true")) == 2


@pytest.mark.parametrize(
    ("path", "headers"),
    [("/v1/messages", {}), ("/v1/messages/count_tokens", {}), ("/v1/models", {"anthropic-version": "1"})],
)
def test_messages_go_to_anthropic_without_the_other_key_unless_an_upstream_was_set(home, path, headers):
    untouched = router(home, upstream_key="for-openai").route(path, "", headers)
    assert (untouched.host, untouched.key) == ("api.anthropic.com", "")
    assert (
        router(home, upstream="https://api.openai.com/v1").route(path, "", headers).host == "api.openai.com"
    )


async def test_an_origin_is_relayed_to_only_once_it_is_admitted(proxy, home, other):
    path = f"{project_prefix(Path('/work/店 one'))}{origin_prefix(other.url)}/api/chat/completions"
    status, text = await post(proxy, path)
    assert (status, other.received) == (403, [])
    assert "standfast run" in text

    admit(home, other.url)
    await post(proxy, path)

    assert other.last.path == "/api/chat/completions"
    assert [session["project"] for session in await proxy.api("sessions?side=true")] == ["/work/店 one"]


def test_a_teams_server_relays_to_its_upstreams_alone_each_with_its_own_key(home):
    upstreams = {name: {"url": f"https://gateway.test/{name}/v1", "key": f"key-{name}"} for name in "ab"}
    team = router(home, team=True, upstream="https://main.test/v1", upstream_key="main", upstreams=upstreams)
    admit(home, "https://elsewhere.test")

    assert team.route("/_to/https/gateway.test:443/b/v1/responses", "", {}).key == "key-b"
    with pytest.raises(Rejection, match="Ask an admin"):
        team.route("/_to/https/elsewhere.test/v1/responses", "", {})


@pytest.mark.parametrize(
    "key", [{"upstream_key": "k"}, {"upstreams": {"a": {"url": "https://a.test", "key": "k"}}}]
)
async def test_a_key_that_would_never_be_sent_stops_the_start(start, key):
    with pytest.raises(SetupError, match="Add --team"):
        await start(**key)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:pw@a.test/t/short/v1?key=k", "https://a.test/t/[masked]/v1"),
        ("https://a.test/v1/9f86d081884c7d659a2f/openai", "https://a.test/v1/[masked]/openai"),
        ("https://a.test/123e4567-e89b-12d3-a456-426614174000", "https://a.test/[masked]"),
        ("https://a.test/openai/deployments/gpt-4o-mini-2024-07-18", None),
        ("https://a.test/backend-api/generativelanguage/v1beta", None),
    ],
)
def test_a_url_is_shown_without_a_key_in_its_path(url, expected):
    assert shown(url) == (expected or url)


def test_a_remembered_route_still_follows_the_headers(home):
    one = router(home, upstreams={"local": {"url": "https://local.test/v1"}})
    asked = [{}, {"anthropic-version": "1"}, {"x-standfast-upstream": "local"}] * 2

    hosts = [one.route("/v1/models", "", headers).host for headers in asked]

    assert hosts == ["api.openai.com", "api.anthropic.com", "local.test"] * 2


PIECES = [
    "/",
    "/_to/",
    "/_project/",
    "/u/",
    "https",
    "http",
    "main.test",
    "other.test",
    "@",
    ":",
    "%2F",
    "%40",
    "[",
    ".",
]


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join), st.sampled_from(["/", "/_to/https/"]))
def test_no_path_leads_to_a_host_that_is_not_configured(rest, start):
    only = router(Path("/no/such/home"), upstream="https://main.test/v1", upstream_key="secret")
    try:
        target = only.route(start + rest, "", {})
    except Rejection:
        return
    assert target.url.startswith("https://main.test/")


@pytest.mark.parametrize(
    ("names", "dialects", "complaint"),
    [("ab", ["chat"], "both list the dialect"), (["default"], [], "is taken"), (["a/b"], [], "Use letters")],
)
def test_upstreams_that_clash_are_refused(home, names, dialects, complaint):
    with pytest.raises(SetupError, match=complaint):
        router(home, upstreams={name: {"url": "https://a.test", "dialects": dialects} for name in names})


async def test_a_named_upstream_that_is_the_proxy_itself_is_refused(start):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with pytest.raises(SetupError, match="this proxy itself"):
        await start(port=port, upstreams={"again": {"url": f"http://localhost:{port}/v1"}})
