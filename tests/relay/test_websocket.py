"""Responses over WebSocket: deltas, streams, steering, and what happens when either end stops."""

import asyncio
import json

import pytest
from aiohttp import WSMsgType, web

from proxy.pipeline.streams import ResponseStreams
from tests.support import wire
from tests.support.agent import Agent
from tests.support.model import refusal
from tests.support.wire import Turn

RULE = "Never edit migrations/."


def user(text):
    return {"role": "user", "content": text}


def connect(proxy, **options):
    return proxy.http.ws_connect(f"{proxy.url}/v1/responses", **options)


async def until(socket, *kinds):
    while (event := await socket.receive_json(timeout=60))["type"] not in kinds:
        pass
    return event


async def turn(socket, *items, **fields):
    await socket.send_json({"type": "response.create", "model": "m", "input": items, **fields})
    return (await until(socket, "response.completed", "error")).get("response", {}).get("id")


async def stream(socket, body, **lane):
    for event in wire.responses_events(body):
        await socket.send_json(event | lane)


async def test_a_pin_goes_into_the_first_delta_of_a_window_and_no_later_one(proxy):
    async with connect(proxy) as socket:
        previous = await turn(socket, generate=False)
        previous = await turn(socket, user(RULE), previous_response_id=previous)
        proxy.model.script.append(Turn(compaction="opaque-state"))
        await turn(socket, {"type": "compaction_trigger"}, previous_response_id=previous)
        previous = await turn(
            socket, {"type": "compaction", "encrypted_content": "opaque-state"}, user("Go on.")
        )
        assert RULE in proxy.model.last.pins[0]
        await turn(socket, user("And then?"), previous_response_id=previous)
    assert proxy.model.last.items == [user("And then?")]
    assert len(proxy.model.last.pins) == 1
    assert [r["kind"] for r in await proxy.api("sessions/latest/requests")] == [
        "side",
        "turn",
        "compaction",
        "turn",
        "turn",
    ]


async def test_streams_that_interleave_keep_their_own_sessions(proxy):
    async def interleaving(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        lanes = [(await socket.receive_json())["stream_id"] for _ in range(2)]
        replies = [wire.responses(Turn(f"Reply in {lane}."), lane, 10) for lane in lanes]
        for events in zip(*map(wire.responses_events, reversed(replies)), strict=True):
            for lane, event in zip(reversed(lanes), events, strict=True):
                await socket.send_json(event | {"stream_id": lane})
        await socket.receive()
        return socket

    proxy.model.handler = interleaving
    async with connect(proxy) as socket:
        for lane in ("left", "right"):
            await socket.send_json(
                {
                    "type": "response.create",
                    "stream_id": lane,
                    "input": [user(f"Never touch the {lane} folder.")],
                }
            )
        for _ in range(2):
            await until(socket, "response.completed")

    proxy.model.handler, agent = None, Agent(proxy, "responses")
    await agent.post({"previous_response_id": "resp_left", "input": "Go on."})
    assert [entry["text"] for entry in await agent.entries(kind="rule")] == ["Never touch the left folder."]


async def test_steering_is_the_users_words_and_its_successor_is_followed(proxy):
    steering = {"type": "response.steer", "previous_response_id": "resp_1", "input": RULE}

    async def steerable(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.receive()
        first = wire.responses(Turn("Starting."), "1", 10)
        await socket.send_json(wire.responses_events(first)[0])
        assert await socket.receive_json() == steering
        await socket.send_json({"type": "response.steer.accepted"})
        await socket.send_json({"type": "response.incomplete", "response": first | {"status": "incomplete"}})
        await stream(socket, wire.responses(Turn("Leaving them alone."), "2", 10))
        await socket.receive()
        return socket

    proxy.model.handler = steerable
    async with connect(proxy) as socket:
        await socket.send_json({"type": "response.create", "input": "Add a discount field to the order API."})
        await until(socket, "response.created")
        await socket.send_json(steering)
        await until(socket, "response.completed")

    proxy.model.handler, agent = None, Agent(proxy, "responses")
    assert (await agent.post({"previous_response_id": "resp_2", "input": "And now?"})).unchanged
    assert (await agent.requests())[-1]["carried"][(await agent.entry(RULE))["id"]] == "native"


async def test_a_refused_pin_is_relayed_and_the_next_try_uses_another_carrier(start):
    proxy = await start(carrier="developer")
    async with connect(proxy, headers={"x-standfast-session": "s"}) as socket:
        await turn(socket, user(RULE))
        proxy.model.script.append(refusal(400, "Invalid value: 'developer' is not a supported role."))
        assert await turn(socket, user("A new start.")) is None
        await turn(socket, user("A new start."))
    refused, accepted = proxy.model.received[1:]
    assert [item["role"] for item in refused.items] == ["developer", "user"]
    assert [item["role"] for item in accepted.items] == ["user"]
    assert RULE in accepted.pins[0]


@pytest.mark.parametrize("status", [307, 401, 426])
async def test_a_refused_upgrade_has_the_upstreams_own_status(proxy, status):
    async def refuses(request):
        return web.Response(
            status=status, text="No sockets here.", headers={"x-why": "none", "location": "/elsewhere"}
        )

    proxy.model.handler = refuses
    upgrade = {
        "connection": "upgrade",
        "upgrade": "websocket",
        "sec-websocket-version": "13",
        "sec-websocket-key": "A" * 22 + "==",
    }
    async with proxy.http.get(f"{proxy.url}/v1/responses", headers=upgrade, allow_redirects=False) as reply:
        assert (reply.status, reply.headers["x-why"], await reply.text()) == (
            status,
            "none",
            "No sockets here.",
        )
        assert len(reply.headers.getall("content-type")) == 1


@pytest.mark.parametrize("code", [4001, None], ids=["closes", "breaks"])
async def test_the_client_sees_how_the_upstream_ended(proxy, code):
    async def ends(request):
        socket = web.WebSocketResponse(protocols=["v2"])
        await socket.prepare(request)
        await socket.send_bytes((await socket.receive()).data)
        await asyncio.sleep(0.05)
        await socket.close(code=code) if code else request.transport.abort()
        return socket

    proxy.model.handler = ends
    async with proxy.http.ws_connect(f"{proxy.url}/v1/realtime", protocols=["v1", "v2"]) as socket:
        await socket.send_bytes(b"\x00\xff")
        assert (socket.protocol, await socket.receive_bytes()) == ("v2", b"\x00\xff")
        ending = await socket.receive()
    # A break has no close frame.
    assert (ending.data if ending.type == WSMsgType.CLOSE else None) == code


async def test_a_message_of_several_megabytes_passes(proxy):
    async with connect(proxy) as socket:
        frame = json.dumps(
            {
                "type": "response.create",
                "input": [{"type": "function_call_output", "call_id": "c", "output": "x" * 20_000_000}],
            }
        )
        await socket.send_str(frame)
        await until(socket, "response.completed")
    assert proxy.model.last.raw == frame.encode()


def around_each_response(model, before=(), spell=json.dumps):
    """A server that sends messages of its own ahead of each answer, as the one behind a ChatGPT login does."""

    async def handler(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            lane = {key: value for key, value in json.loads(message.data).items() if key == "stream_id"}
            reply = model.reply("responses", request, message.data.encode())
            if isinstance(reply, web.Response):
                events = [{"type": "error", "status": reply.status, **json.loads(reply.text)}]
            else:
                events = wire.responses_events(reply)
            for event in [*before, *events]:
                await socket.send_str(spell(event | lane))
        return socket

    model.handler = handler


@pytest.mark.parametrize("kind", ["codex.rate_limits", "response.metadata", "content_part_buffer.created"])
async def test_a_message_ahead_of_a_response_is_not_taken_for_its_start(proxy, kind):
    around_each_response(proxy.model, [{"type": kind}])
    async with connect(proxy) as socket:
        previous = await turn(socket, user(RULE))
        proxy.model.script.append(refusal(429, "Slow down."))
        await turn(socket, user("Go on."), previous_response_id=previous)
        await turn(socket, user("Go on."), previous_response_id=previous)
    requests = await proxy.api("sessions/latest/requests")
    assert [(r["status"], r["state"]) for r in requests] == [
        (200, "complete"),
        (429, "failed"),
        (200, "complete"),
    ]


async def test_half_a_character_in_either_direction_does_not_lose_a_stream(proxy):
    around_each_response(proxy.model, spell=lambda event: json.dumps(event | {"cut": "\ud83d"}))
    async with connect(proxy) as socket:
        await turn(socket, user("Look at this: \ud83d"), stream_id="left")
        assert [r["state"] for r in await proxy.api("sessions/latest/requests")] == ["complete"]


async def test_steering_that_failed_does_not_take_the_next_requests_response(proxy):
    async def unsteerable(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.receive()
        opening, *rest = wire.responses_events(wire.responses(Turn("Starting."), "1", 10))
        await socket.send_json(opening)
        await socket.send_json({"type": "response.steer.failed", "steer": await socket.receive_json()})
        await socket.receive()
        for event in rest:
            await socket.send_json(event)
        await stream(socket, wire.responses(Turn("Leaving them alone."), "2", 20))
        await socket.receive()
        return socket

    proxy.model.handler = unsteerable
    async with connect(proxy, headers={"x-standfast-session": "s"}) as socket:
        await socket.send_json({"type": "response.create", "input": "Add a discount field to the order API."})
        await until(socket, "response.created")
        await socket.send_json({"type": "response.steer", "previous_response_id": "resp_1", "input": RULE})
        await until(socket, "response.steer.failed")
        await socket.send_json({"type": "response.create", "previous_response_id": "resp_1", "input": RULE})
        for _ in range(2):
            await until(socket, "response.completed")
        requests = await proxy.api("sessions/latest/requests")
    assert [r["state"] for r in requests] == ["complete", "failed", "complete"]


OVERLOADED = {"type": "error", "code": "server_error", "message": "Overloaded."}


@pytest.mark.parametrize("then_fails", [False, True], ids=["alone", "with response.failed after it"])
async def test_an_error_after_the_start_of_a_response_ends_its_turn_as_failed(proxy, then_fails):
    async def gives_up(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.receive()
        opening = wire.responses_events(wire.responses(Turn("Starting."), "1", 10))[0]
        await socket.send_json(opening)
        await socket.send_json(OVERLOADED)
        await socket.receive()
        if then_fails:
            await socket.send_json(opening | {"type": "response.failed"})
        await stream(socket, wire.responses(Turn("Done."), "2", 10))
        await socket.receive()
        return socket

    proxy.model.handler = gives_up
    async with connect(proxy, headers={"x-standfast-session": "s"}) as socket:
        assert await turn(socket, user(RULE)) is None
        assert [r["state"] for r in await proxy.api("sessions/latest/requests")] == ["failed"]
        assert await turn(socket, user(RULE)) == "resp_2"
        assert [r["state"] for r in await proxy.api("sessions/latest/requests")] == ["failed", "complete"]


@pytest.mark.parametrize("kind", ["response.steer", "response.unheard_of"])
async def test_an_error_about_another_message_leaves_the_running_response_alone(proxy, kind):
    async def objects(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.receive()
        opening, *rest = wire.responses_events(wire.responses(Turn("Working."), "1", 10))
        await socket.send_json(opening)
        await socket.receive()
        for event in [{"type": "error", "status": 400, "error": {"message": "Bad event."}}, *rest]:
            await socket.send_json(event)
        await socket.receive()
        return socket

    proxy.model.handler = objects
    async with connect(proxy) as socket:
        await socket.send_json({"type": "response.create", "input": RULE})
        await until(socket, "response.created")
        await socket.send_json({"type": kind, "previous_response_id": "resp_1"})
        await until(socket, "response.completed")
        assert (await proxy.api("sessions/latest/requests"))[0]["state"] == "complete"


async def test_a_bug_that_ends_a_socket_is_logged(proxy, monkeypatch, caplog):
    monkeypatch.setattr(ResponseStreams, "received", lambda *_: 1 / 0)
    async with connect(proxy) as socket:
        await socket.send_json({"type": "response.create", "input": "Hello"})
        assert (await socket.receive()).type is not WSMsgType.TEXT
    assert "ZeroDivisionError" in caplog.text
