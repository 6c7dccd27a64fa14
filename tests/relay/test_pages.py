"""A web page cannot use a relay that asks for no token, and the clients that people do use can."""

import aiohttp
import pytest

from proxy.home import SetupError
from tests.team.people import Team, send

PATH = "/v1/chat/completions"


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://site.example"},
        {"origin": "null"},
        {"origin": "http://localhost.site.example"},
        {"origin": "http://127.0.0.1.site.example"},
        {"origin": "http://192.0.2.7:7878"},
        {"origin": "http://["},
        {"host": "site.example:7878"},
        {"host": "site.example:7878", "origin": "http://site.example:7878"},
        {"host": "site.local", "origin": "http://site.local", "x-standfast-intercepted": "1"},
    ],
)
async def test_a_page_is_refused_and_told_the_setting(proxy, model, headers):
    answers = [
        await send(proxy, PATH, headers=headers, method=method) for method in ("POST", "OPTIONS", "GET")
    ]
    with pytest.raises(aiohttp.WSServerHandshakeError) as refused:
        await proxy.http.ws_connect(f"{proxy.url}/v1/responses", headers=headers)

    assert {refused.value.status, *(answer.status for answer in answers)} == {403}
    assert "`allowed_origins`" in answers[0].body["error"]["message"]
    assert model.received == []


async def test_local_pages_apps_extensions_and_containers_need_no_setting(proxy):
    pages = ["http://localhost:3000", "http://127.0.0.1:8080", "http://[::1]:5173", "http://tauri.localhost"]
    apps = ["app://obsidian.md", "file://", "vscode-webview://1a2b", "chrome-extension://abcdef"]
    hosts = [
        "host.docker.internal:7878",
        "host.containers.internal",
        "172.17.0.1:7878",
        "standfast",
        "LOCALHOST.",
    ]
    for headers in (
        *({"origin": origin} for origin in (*pages, *apps)),
        *({"host": host} for host in hosts),
        {"host": "172.17.0.1:7878", "origin": "http://172.17.0.1:7878"},
        {"host": "host.docker.internal:7878", "origin": "http://host.docker.internal:7878"},
    ):
        assert (await send(proxy, PATH, headers=headers)).status == 200, headers


async def test_the_setting_lets_in_what_it_names_and_no_more(start):
    proxy = await start(allowed_origins="https://Chat.example/, tunnel.example, null")

    for headers, status in (
        ({"origin": "https://chat.example"}, 200),
        ({"origin": "null"}, 200),
        ({"host": "tunnel.example"}, 200),
        ({"origin": "http://chat.example"}, 403),
        ({"origin": "https://chat.example:8443"}, 403),
    ):
        assert (await send(proxy, PATH, headers=headers)).status == status, headers
    with pytest.raises(SetupError, match="allowed_origins"):
        await start(allowed_origins="*")


async def test_on_a_team_the_token_decides(start):
    team = Team(await start(team=True))
    headers = (await team.add("ana")).as_key | {"origin": "https://chat.example", "host": "box.example"}

    assert (await send(team.proxy, PATH, headers=headers)).status == 200
