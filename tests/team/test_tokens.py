"""Who is let in, and where a token never goes."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest
from aiohttp import WSMsgType, WSServerHandshakeError, web
from hypothesis import given
from hypothesis import strategies as st

from proxy.home import LEDGER, SetupError
from proxy.team.credentials import strip_tokens
from tests.support import wire
from tests.support.postgres import throwaway_postgres
from tests.team.people import HELLO, Team, send, turn, until

CHAT = "/v1/chat/completions"
STRANGER = "sft_" + "x" * 43


@pytest.mark.parametrize("dialect", wire.PATHS)
async def test_a_missing_wrong_or_revoked_token_gets_401_and_nothing_goes_upstream(team, dialect):
    ana, path = await team.add("ana"), wire.PATHS[dialect]
    await team.proxy.api("users/ana/revoke", "POST")

    for prefix, headers in [
        ("", {"authorization": "Bearer a-provider-key"}),
        ("", {"x-standfast-token": "wrong"}),
        ("", {"x-api-key": STRANGER}),
        ("", ana.as_key),
        (f"/t/{ana.token}", {}),
        ("/t/", {}),
    ]:
        answer = await send(team.proxy, prefix + path, headers=headers)
        assert answer.status == 401
        assert "token" in answer.body["error"]["message"]
        assert (answer.body.get("type") == "error") == (dialect == "messages")
    with pytest.raises(WSServerHandshakeError, match="401"):
        await ana.socket()
    assert not team.model.received


async def test_a_persons_own_key_goes_upstream_and_their_token_does_not(sharing):
    ana = await sharing.add("ana")
    own = {"authorization": "Bearer anas-own", "referer": f"http://box/t/{ana.token}/v1"}

    await send(sharing.proxy, f"/t/{ana.token}{CHAT}?a=1&from={ana.token}", headers=own)
    await send(sharing.proxy, CHAT + "?a=1", headers=own | {"x-standfast-token": ana.token})

    assert [(got.path, got.headers["authorization"]) for got in sharing.model.received] == 2 * [
        (CHAT + "?a=1", "Bearer anas-own")
    ]
    assert ana.token not in repr(sharing.model.received)
    assert Team.KEY not in repr(sharing.model.received)


@pytest.mark.parametrize(
    ("path", "header", "arrives_in"),
    [
        (CHAT, "authorization", "authorization"),
        (CHAT, "api-key", "api-key"),
        (CHAT, "x-goog-api-key", "x-goog-api-key"),
        ("/v1/messages", "x-api-key", "x-api-key"),
        ("/v1/messages", "x-standfast-token", "x-api-key"),
        (CHAT + "?key=TOKEN", None, "authorization"),
        ("/t/TOKEN" + CHAT, None, "authorization"),
    ],
)
async def test_the_servers_key_stands_in_for_a_token(sharing, path, header, arrives_in):
    ana = await sharing.add("ana")
    headers = {header: "Bearer " * (header == "authorization") + ana.token} if header else {}

    assert (await send(sharing.proxy, path.replace("TOKEN", ana.token), headers=headers)).status == 200

    got = sharing.model.last
    assert got.headers[arrives_in] == "Bearer " * (arrives_in == "authorization") + Team.KEY
    assert "?" not in got.path
    assert ana.token not in repr(got)
    assert json.loads(got.raw) == HELLO


@given(
    st.sampled_from([b"authorization", b"x-api-key", b"cookie", b"referer", b"x-anything"]),
    st.text("aB =;/%,", max_size=6),
    st.text("aB =;/%,", max_size=6),
)
def test_no_header_query_or_subprotocol_keeps_a_token(name, before, after):
    text = f"{before}{STRANGER}{after}"
    left = strip_tokens("/v1", f"key={text}&b={text}", [(name, text.encode())], [text], "admin")
    assert "x" * 43 not in repr((left.headers, left.query, left.subprotocols))


async def test_no_token_reaches_the_log_or_the_disk(serve, home):
    proxy = await serve("--team", "--log-format", "text")
    added = await proxy.cli("users", "add", "ana")
    token = added.out.splitlines()[-1]
    assert f"{proxy.url}/t/TOKEN/v1" in added.err

    assert (await send(proxy, f"/t/{token}{CHAT}")).status == 200
    assert (await send(proxy, f"/t/{token}/t/{token}{CHAT}")).status == 400
    assert (await send(proxy, f"/t/{token}/_standfast/health", method="GET")).status == 400
    assert (await send(proxy, f"/t/{token[:-1]}{CHAT}")).status == 401

    await proxy.logged("refused a request from 127.0.0.1 with 401")
    assert "/t/TOKEN/v1" in proxy.log
    assert "Auditors, admins" in proxy.log
    assert len(proxy.model.received) == 1
    for path in [proxy.log_path, *filter(lambda path: path.is_file(), home.rglob("*"))]:
        assert token[4:-1].encode() not in path.read_bytes(), path


async def test_a_rotated_token_stops_at_once_and_the_new_one_keeps_the_sessions(team):
    ana = await team.add("ana")
    assert (await ana.send()).status == 200

    rotated = await team.proxy.api("users/Ana/rotate", "POST", {})

    assert (await ana.send()).status == 401
    ana.token = rotated["token"]
    assert len(await ana.api("sessions")) == 1


async def test_a_revoked_websocket_takes_no_further_turn(team):
    ana = await team.add("ana")
    async with ana.socket() as socket:
        await turn(socket)
        await team.proxy.api("users/ana/revoke", "POST")
        await socket.send_json({"type": "response.create", "model": "m", "input": "Again."})
        closing = await socket.receive()
    assert (closing.type, closing.data) == (WSMsgType.CLOSE, 1008)
    assert len(team.model.received) == 1


async def test_a_revocation_on_another_replica_ends_what_is_open_here(team, home):
    ana, bo, arrived = await team.add("ana"), await team.add("bo"), asyncio.Event()

    async def thinking(request):
        arrived.set()
        await asyncio.Event().wait()

    async with ana.socket() as idle, bo.socket() as bystander:
        team.model.handler = thinking
        waiting = asyncio.create_task(ana.send())
        await arrived.wait()
        with closing(sqlite3.connect(home / LEDGER, 60)) as database, database:
            database.execute("UPDATE users SET revoked = 1 WHERE name = 'ana'")

        assert (await waiting).status == 401
        assert (await idle.receive()).data == 1008
        assert (await turn(bystander))["type"] == "response.completed"


async def test_an_auditor_sends_no_model_requests(team):
    assert (await (await team.add("aud", "auditor")).send()).status == 403


@pytest.mark.parametrize(
    ("grace", "statuses", "outlook"),
    [(3600, [401, 200], "Known ones keep working for"), (0, [503, 503], "All are refused")],
)
async def test_known_tokens_outlast_the_database_for_a_while_and_service_returns(
    start, home, caplog, grace, statuses, outlook
):
    team = Team(await start(team=True, token_grace_seconds=grace))
    ana = await team.add("ana")
    await ana.send()

    def rename(old, new):
        with closing(sqlite3.connect(home / LEDGER, 60)) as database, database:
            database.execute(f"ALTER TABLE {old} RENAME TO {new}")

    rename("users", "away")
    assert [(await send(team.proxy, f"/t/{STRANGER}{CHAT}")).status, (await ana.send()).status] == statuses
    assert await team.proxy.health() == "degraded"
    assert outlook in caplog.text
    assert len(team.model.received) == 1 + statuses.count(200)

    rename("away", "users")

    async def recovered():
        return await team.proxy.health() == "ok"

    await until(recovered)
    assert (await ana.send()).status == 200


async def test_a_team_rides_out_a_postgresql_outage(start):
    with throwaway_postgres() as postgres, postgres.database() as url:
        team = Team(await start(team=True, database_url=url))
        ana = await team.add("ana")
        await ana.send()

        await asyncio.to_thread(postgres.stop)
        assert (await send(team.proxy, f"/t/{STRANGER}{CHAT}")).status == 401
        assert (await ana.send()).status == 200
        assert await team.proxy.health() == "degraded"

        await asyncio.to_thread(postgres.start)

        async def recovered():
            return (await ana.send()).status == 200 and await team.proxy.health() == "ok"

        await until(recovered)
        await team.proxy.api("users/ana/revoke", "POST")
        assert (await ana.send()).status == 401


@pytest.mark.parametrize("name", ["", "the operator", "a/b", "a\0", "x" * 65, "-rf", "ANA"])
async def test_a_name_must_be_plain_and_new(team, name):
    await team.add("ana")
    await team.proxy.api("users", "POST", {"name": name}, status=400)


async def test_a_server_for_one_is_not_opened_to_others(start):
    with pytest.raises(SetupError, match="--team"):
        await start(host="0.0.0.0")
    with pytest.raises(SetupError, match="--team"):
        await start(trusted_proxies=["127.0.0.1"])
    proxy = await start()
    assert "--team" in (await send(proxy, f"/t/{STRANGER}{CHAT}")).body["error"]["message"]


async def test_a_user_past_the_rate_gets_429_and_the_others_do_not(start):
    team = Team(await start(team=True, rate_limit=2))
    ana, bo = await team.add("ana"), await team.add("bo")

    answers = [await ana.send() for _ in range(3)]

    assert [answer.status for answer in answers] == [200, 200, 429]
    assert 1 <= int(answers[-1].headers["retry-after"]) <= 30
    async with bo.socket() as socket:
        assert (await turn(socket))["type"] == "response.completed"
        assert (await turn(socket))["status"] == 429


async def test_a_user_with_too_much_open_gets_429_until_some_ends(start):
    team = Team(await start(team=True, concurrency_limit=1))
    ana, arrived, release = await team.add("ana"), asyncio.Event(), asyncio.Event()

    async def slowly(request):
        arrived.set()
        await release.wait()
        return web.json_response({})

    team.model.handler = slowly
    first = asyncio.create_task(ana.send())
    await arrived.wait()
    second = await ana.send()
    release.set()

    assert (second.status, second.headers["retry-after"]) == (429, "1")
    assert (await first).status == (await ana.send()).status == 200
