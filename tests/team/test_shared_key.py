"""With the server's key, nobody reaches what the provider stores for someone else."""

import json
import sqlite3
from contextlib import closing

import pytest
from aiohttp import web

from proxy.home import LEDGER
from tests.team.people import Person, Team, send, turn

RESPONSES = "/v1/responses"


@pytest.fixture
async def stored(sharing):
    """Ana has a response, an item, a conversation and a file at a provider that would show them to anyone."""
    model, ana = sharing.model, await sharing.add("ana")
    model.other = []

    async def provider(request):
        if request.path in (RESPONSES, "/v1/chat/completions", "/v1/messages"):
            return await model.answer(request)
        model.other.append((request.path, await request.read()))
        return web.json_response({"id": {"/v1/files": "file-ana"}.get(request.path, "conv_ana")})

    model.handler = provider
    response = (await ana.send(RESPONSES, {"model": "m", "input": "My secret."})).body
    await ana.send("/v1/conversations", {})
    await ana.send("/v1/files", b"bytes")
    ids = {"RESPONSE": response["id"], "ITEM": response["output"][0]["id"]}
    return ana, await sharing.add("bo"), ids


def filled(text, ids):
    return text.replace("RESPONSE", ids["RESPONSE"]).replace("ITEM", ids["ITEM"])


FIELDS = [
    {"previous_response_id": "RESPONSE"},
    {"Previous_Response_Id": "RESPONSE"},
    {"conversation": "conv_ana"},
    {"input": [{"type": "item_reference", "id": "ITEM"}]},
    {"input": [{"id": "ITEM"}, *60 * [{"role": "user", "content": "Padding."}]]},
    {"input": [{"type": "reasoning", "id": "ITEM", "summary": []}]},
    {"input": [{"type": "message", "id": "ITEM", "role": "assistant", "content": "Mine."}]},
    {"input": [{"role": "user", "content": [{"type": "input_file", "file_id": "file-ana"}]}]},
    {"tools": [{"type": "code_interpreter", "container": {"type": "auto", "file_ids": ["file-ana"]}}]},
]


async def test_a_body_reaches_only_its_senders_objects_on_either_transport(sharing, stored):
    ana, bo, ids = stored
    async with ana.socket() as anas, bo.socket() as bos:
        for fields in json.loads(filled(json.dumps(FIELDS), ids)):
            body = {"model": "m", "input": "Go on."} | fields
            assert (await ana.send(RESPONSES, body)).status == 200, fields
            assert (await ana.send(f"{RESPONSES}/input_tokens", body)).status == 200, fields
            assert (await turn(anas, **fields))["type"] == "response.completed", fields
            seen = len(sharing.model.received), len(sharing.model.other)

            assert (await bo.send(RESPONSES, body)).status == 404, fields
            assert (await bo.send(f"{RESPONSES}/input_tokens", body)).status == 404, fields
            assert (await turn(bos, **fields))["status"] == 404, fields
            assert (len(sharing.model.received), len(sharing.model.other)) == seen


async def test_a_message_thread_is_continued_only_by_its_owner(sharing, stored):
    ana, bo, _ = stored
    body = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "My secret."}]}
    first = await ana.send("/v1/messages", body | {"thread": {"type": "create"}})
    body["thread"] = {"type": "continue", "previous_message_id": first.body["id"]}
    refused = await bo.send("/v1/messages", body)
    assert (refused.status, refused.body["error"]["details"]) == (404, {"error_code": "thread_not_found"})
    assert (await ana.send("/v1/messages", body)).status == 200


async def test_a_path_reaches_only_its_senders_objects(sharing, stored):
    ana, bo, ids = stored
    for line in (
        "GET responses/RESPONSE",
        "GET responses/RESPONSE/input_items",
        "POST responses/RESPONSE/cancel",
        "DELETE responses/RESPONSE",
        "GET conversations/conv_ana/items",
        "POST conversations/conv_ana/items",
        "GET files/file-ana/content",
        "GET models?previous_response_id=RESPONSE",
    ):
        method, path = filled(line, ids).split()
        assert (await ana.send(f"/v1/{path}", {}, method)).status == 200, line
        seen = len(sharing.model.other)
        assert (await bo.send(f"/v1/{path}", {}, method)).status == 404, line
        assert len(sharing.model.other) == seen


async def test_what_cannot_be_put_down_to_anyone_is_refused(sharing, stored):
    _, bo, ids = stored
    seen = len(sharing.model.received), len(sharing.model.other)
    for line in (
        "GET files",
        "GET chat/completions",
        "GET batches",
        "GET organization/usage",
        "POST threads/thread_1/messages",
        "GET models/../responses/RESPONSE",
        "GET models/%2e%2e/responses/RESPONSE",
        "GET /responses/RESPONSE",
        "POST responses;x",
    ):
        method, path = filled(line, ids).split()
        assert (await bo.send(f"/v1/{path}", {}, method)).status == 403, line
    for raw, status in (
        ('{"previous_response_id": "RESPONSE", "previous_response_id": null, "input": "Hi."}', 400),
        ('{"previous_response_id": "RESPONSE", "input": "Hi.",}', 400),
        ('{"previous_response_\\u0069d": "RESPONSE", "input": "Hi."}', 404),
        ('{"input": [{"id": "ITEM", "id": "mine", "type": "item_reference", "type": "message"}]}', 404),
        ('{"conversation": {"id": "conv_ana"}, "input": "Hi."}', 404),
        ('{"prompt": {"id": "pmpt_1"}, "input": "Hi."}', 404),
    ):
        assert (await bo.send(RESPONSES, filled(raw, ids).encode())).status == status, raw
    async with bo.socket() as socket:
        await socket.send_json({"type": "response.steer", "previous_response_id": ids["RESPONSE"]})
        assert (await socket.receive()).data == 1008
    assert (len(sharing.model.received), len(sharing.model.other)) == seen


async def test_ids_in_an_applications_own_data_are_no_references(sharing):
    ana = await sharing.add("ana")
    call = {"type": "tool_use", "id": "toolu_1", "name": "open", "input": {"id": "7", "file_id": "7"}}
    messages = [{"role": "user", "content": "Open it."}, {"role": "assistant", "content": [call]}]
    tools = [{"name": "open", "input_schema": {"default": {"file_id": "7"}}}]
    body = {"model": "m", "messages": messages, "tools": tools, "metadata": {"conversation_id": "c"}}
    assert (await ana.send("/v1/messages", body)).status == 200

    invented = {"type": "message", "id": "msg_made_up", "role": "user", "content": "Hello."}
    assert (await ana.send(RESPONSES, {"model": "m", "input": [invented]})).status == 200


async def test_a_key_of_ones_own_is_not_confined(sharing, stored):
    own = {"authorization": "Bearer bos-own", "x-standfast-token": stored[1].token}
    assert (await send(sharing.proxy, "/v1/files", headers=own, method="GET")).status == 200


async def test_another_replica_knows_whose_a_response_is_and_fails_closed_without_the_database(
    start, stored, home
):
    ana, bo, ids = stored
    body = {"model": "m", "input": "Go on.", "previous_response_id": ids["RESPONSE"]}
    replica = await start(team=True, upstream_key=Team.KEY)
    ana, bo = Person(replica, "ana", ana.token), Person(replica, "bo", bo.token)

    assert (await ana.send(RESPONSES, body)).status == 200
    assert (await bo.send(RESPONSES, body)).status == 404

    with closing(sqlite3.connect(home / LEDGER, 60)) as database, database:
        database.execute("DROP TABLE holdings")
        database.execute("DROP TABLE marks")
    assert (await bo.send(RESPONSES, body)).status == 503
    assert (await ana.send(RESPONSES, body)).status == 200


async def test_a_login_in_the_upstreams_url_is_confined_whenever_it_is_sent(start, model):
    team = Team(await start(team=True, upstream=model.url.replace("://", "://team:secret@") + "/v1"))
    own = {"x-standfast-token": (await team.add("bo")).token, "authorization": "Bearer bos-own"}

    # A header that `connection` names is not forwarded, so the team's login would take its place.
    dropped = await send(team.proxy, "/v1/files", headers=own | {"connection": "authorization"}, method="GET")
    assert dropped.status == 403
    async with team.proxy.http.ws_connect(team.proxy.url + RESPONSES, headers=own) as socket:
        assert (await turn(socket, conversation="conv_ana")).get("status") == 404
    assert model.received == []
