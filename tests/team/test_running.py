"""Running a server: TLS, a reverse proxy, metrics, JSON logs, a graceful stop, and commands from afar."""

import asyncio
import json
import signal
import ssl
from collections import Counter

import aiohttp
import pytest
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from certs import ensure_server_certificate
from ledger.errors import NotFound
from proxy.api.login import Login, save_login
from proxy.cli.calling import call
from proxy.home import SetupError
from proxy.operations.export import audit_export
from proxy.operations.requests import list_requests, request_body
from proxy.operations.sessions import show_session
from tests.support import wire
from tests.support.proxy import TOKEN, standfast
from tests.team.people import HELLO, Team, send

CHAT = "/v1/chat/completions"


@pytest.mark.parametrize("own", [False, True], ids=["issued", "the team's own"])
async def test_the_server_speaks_tls(start, tmp_path, own):
    made = ensure_server_certificate(tmp_path / "theirs", ["127.0.0.1"])
    chosen = {"tls_cert": made.key_and_certificate} if own else {"tls_hosts": ["127.0.0.1"]}
    team = Team(await start(team=True, **chosen))
    app, ana = team.proxy.app, await team.add("ana")
    trust = ssl.create_default_context(cafile=made.authority.certificate if own else app.tls.authority)

    async with team.proxy.http.post(f"{app.public_url}/t/{ana.token}{CHAT}", json=HELLO, ssl=trust) as reply:
        assert (reply.status, reply.url.scheme) == (200, "https")
    with pytest.raises(aiohttp.ClientError):
        await team.proxy.http.get(app.public_url.replace("https", "http") + "/_standfast/health")


async def test_a_bad_certificate_or_proxy_stops_the_start_with_its_cause(start, tmp_path):
    (tmp_path / "junk.pem").write_text("junk")
    for settings, cause in (
        ({"tls_cert": tmp_path / "none.pem"}, "No such file"),
        ({"tls_cert": tmp_path / "junk.pem"}, "PEM certificate"),
        ({"tls_key": tmp_path / "junk.pem"}, "needs `tls_cert`"),
        ({"trusted_proxies": ["nginx"]}, "no address"),
    ):
        with pytest.raises(SetupError, match=cause):
            await start(team=True, **settings)


@pytest.mark.parametrize(("trusted", "logged"), [("127.0.0.1", "192.0.2.7"), ("192.0.2.0/24", "127.0.0.1")])
async def test_only_a_trusted_reverse_proxy_says_who_is_behind_it(start, caplog, trusted, logged):
    team = Team(await start(team=True, trusted_proxies=[trusted]))
    ana, behind = await team.add("ana"), {"x-forwarded-for": "192.0.2.7", "x-forwarded-proto": "https"}

    await send(team.proxy, CHAT, headers=behind)
    answer = await send(team.proxy, CHAT, headers=behind | ana.as_key)

    assert f"refused a request from {logged} " in caplog.text
    assert answer.headers["x-accel-buffering"] == "no"
    assert not behind.keys() & team.model.last.headers.keys()


async def test_the_metrics_count_what_happened_and_name_nobody(team):
    ana = await team.add("ana")
    agent = ana.agent()
    await agent.says("Never edit migrations/.")
    await agent.compacts()
    await agent.says("Go on.")
    await send(team.proxy, CHAT)

    scraped = await send(team.proxy, "/_standfast/metrics", None, {"authorization": f"Bearer {TOKEN}"}, "GET")

    samples = [sample for family in text_string_to_metric_families(scraped.body) for sample in family.samples]

    def value(name, **labels):
        return sum(
            s.value for s in samples if s.name == f"standfast_{name}" and labels.items() <= s.labels.items()
        )

    assert value("requests_total", kind="turn", status="200") == 2
    assert value("added_latency_seconds_count") == 3
    assert value("windows_total", cause="summary") == value("pins_total", kind="window") == 1
    assert value("entries_carried_total", window="later", how="pinned") == 1
    assert value("entries_carried_total", how="absent") == value("ledger_errors_total") == 0
    assert value("rejections_total", status="401") == 1
    assert "ana" not in {label for sample in samples for label in sample.labels.values()}


async def test_the_metrics_count_the_entries_that_the_records_show(team):
    agent = (ana := await team.add("ana")).agent()
    await agent.says("Add a discount field. Never edit migrations/.")
    await agent.compacts()
    await agent.says("Keep the tests green.")
    await agent.says("Always ask before you push.")

    scraped = await send(team.proxy, "/_standfast/metrics", None, {"authorization": f"Bearer {TOKEN}"}, "GET")

    families = {family.name: family for family in text_string_to_metric_families(scraped.body)}
    samples = families["standfast_entries_carried"].samples
    recorded = Counter(
        ("later" if request["window"] else "first", how)
        for request in await ana.api(f"sessions/{agent.session}/requests")
        for how in request["carried"].values()
    )
    assert recorded["first", "native"] == 2
    assert {(s.labels["window"], s.labels["how"]): s.value for s in samples if s.value} == recorded


async def test_a_stop_lets_open_streams_end_and_every_line_of_the_log_is_json(serve):
    proxy = await serve("--team", "--log-format", "json")
    ana, model = await Team(proxy).add("ana"), proxy.model
    arrived, release = asyncio.Queue(), asyncio.Event()

    async def slowly(request):
        if "upgrade" not in request.headers:
            arrived.put_nowait(await request.read())
            await release.wait()
            return await model.answer(request)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        arrived.put_nowait(asked := await socket.receive_str())
        await release.wait()
        for event in wire.responses_events(model.reply("responses", request, asked.encode())):
            await socket.send_json(event)
        await socket.receive()
        return socket

    model.handler = slowly
    async with ana.socket() as socket:
        await socket.send_json({"type": "response.create", "model": "m", "input": "Hello."})
        waiting = asyncio.create_task(ana.send())
        await arrived.get(), await arrived.get()

        proxy.process.send_signal(signal.SIGTERM)
        await proxy.logged("Stopping after 2 open requests")
        with pytest.raises(aiohttp.ClientConnectionError):
            await proxy.health()
        await asyncio.sleep(0.3)  # time enough to break them, were it going to
        release.set()

        assert (await waiting).status == 200
        assert [json.loads(message.data)["type"] async for message in socket][-1] == "response.completed"
    assert await proxy.process.wait() == 0
    lines = [json.loads(line) for line in proxy.log.splitlines()]
    assert [(one["user"], one["status"]) for one in lines if one.get("event") == "Relayed"] == 2 * [
        ("ana", 200)
    ]


async def test_a_stop_waits_no_longer_than_it_was_told(serve):
    proxy, arrived = await serve(STANDFAST_DRAIN_SECONDS="0"), asyncio.Event()

    async def never(request):
        arrived.set()
        await asyncio.Event().wait()

    proxy.model.handler = never
    waiting = asyncio.create_task(send(proxy, CHAT))
    await arrived.wait()
    proxy.process.send_signal(signal.SIGTERM)

    assert await asyncio.wait_for(proxy.process.wait(), 25) == 0
    await asyncio.gather(waiting, return_exceptions=True)
    assert (await proxy.cli("status", "--json")).json["requests"] == 1


async def test_commands_work_on_the_teams_server_after_a_login(start, tmp_path):
    team = Team(await start(team=True, tls_hosts=["127.0.0.1"]))
    app, ana, laptop = team.proxy.app, await team.add("ana"), tmp_path / "laptop"
    await ana.agent(name="work").says("Never edit migrations/.")

    untrusted = await standfast(laptop, "login", f"{app.public_url}/t/{ana.token}/v1")
    assert (untrusted.code, "--ca FILE" in untrusted.err, ana.token in untrusted.err) == (1, True, False)
    typed = f"\ufeff{ana.token}\r\n".encode()
    assert (
        "as ana (member)"
        in (await standfast(laptop, "login", app.public_url, "--ca", app.tls.authority, stdin=typed)).out
    )
    assert (laptop / "login.json").stat().st_mode & 0o077 == 0

    status = (await standfast(laptop, "status", "--json")).json
    assert (status["server"]["url"], status["session"]["name"]) == (app.public_url, "work")
    refused = await standfast(laptop, "users", "add", "eve")
    assert refused.err == "standfast: This needs the admin role, and yours is member. Ask an admin.\n"
    assert not (laptop / "ledger.sqlite").exists()

    await standfast(laptop, "logout")
    assert (await standfast(laptop, "sessions", "--json")).json == []


async def test_a_remote_call_gives_what_a_local_one_does(team, tmp_path, monkeypatch):
    ana = await team.add("ana")
    exchange = await ana.agent(name="a/b ?%2F#").says("Hello.")
    monkeypatch.setenv("STANDFAST_HOME", str(tmp_path / "laptop"))
    save_login(tmp_path / "laptop", Login(team.proxy.url, ana.token))

    [request] = await asyncio.to_thread(call, list_requests, "a/b ?%2F#", limit=1)
    assert await asyncio.to_thread(call, request_body, request["id"], side="upstream") == exchange.sent
    exported = await asyncio.to_thread(lambda: b"".join(call(audit_export, bodies=True)))
    assert json.loads(exported)["id"] == request["id"]
    with pytest.raises(NotFound, match="There is no session nowhere"):
        await asyncio.to_thread(call, show_session, "nowhere")


async def test_commands_on_the_server_give_the_address_that_people_reach(start):
    proxy = await start(team=True, tls_hosts=["127.0.0.1"])

    link, added = await proxy.cli("console", "--no-open"), await proxy.cli("users", "add", "ana")

    assert proxy.app.public_url.startswith("https://")
    assert link.out.split()[-1].startswith(f"{proxy.app.public_url}/_standfast/#link=")
    assert f"standfast login {proxy.app.public_url}\n" in added.err
