"""What Gemini's API does differently from the other three."""

import json

import pytest
from aiohttp import web

from proxy.addresses import NAMED
from proxy.operations.requests import masked
from proxy.relay.routing import Router, shown
from proxy.settings import Settings
from rewriters.dialects.gemini import DIALECT
from rewriters.dialects.replies import body_of, read_reply
from rewriters.request import read
from tests.relay.test_carriers import RULE, compacted
from tests.support import wire
from tests.support.agent import Agent, exited, runs
from tests.support.wire import Turn
from tests.team.people import Team, send

MODEL = "gemini-2.5-flash-lite-preview-09-2025"
WHOLE, LIST = (f"/v1beta/models/{MODEL}:{method}" for method in ("generateContent", "streamGenerateContent"))
SSE, CODE_ASSIST = f"{LIST}?alt=sse", "/v1internal:streamGenerateContent?alt=sse"
WAYS = pytest.mark.parametrize("path", [WHOLE, LIST, SSE, CODE_ASSIST])
DONE = "All done. The task is complete."


def user(text):
    return {"role": "user", "parts": [{"text": text}]}


def call(command, **more):
    return {"functionCall": {"name": "bash", "args": {"command": command}, **more}}


def result(output, **more):
    return {"functionResponse": {"name": "bash", "response": {"output": output}, **more}}


class Chat:
    """Keeps its history as Google's SDKs do, with an element for each event of a stream."""

    def __init__(self, proxy, path):
        self.proxy, self.path, self.history = proxy, path, []

    async def sends(self, parts, *replies):
        self.proxy.model.script += replies
        self.history.append({"role": "user", "parts": [{"text": parts}] if isinstance(parts, str) else parts})
        body = Agent(self.proxy, "gemini").body(self.history)
        if wrapped := self.path == CODE_ASSIST:
            body = {"model": MODEL, "request": body | {"session_id": "s"}, "project": "shop"}
        async with self.proxy.http.post(self.proxy.url + self.path, json=body) as reply:
            self.raw, self.session = await reply.read(), reply.headers["x-standfast-session"]
        if "alt=sse" in self.path:
            events = [json.loads(line.removeprefix(b"data: ")) for line in self.raw.splitlines() if line]
        else:
            events = json.loads(self.raw) if self.path == LIST else [json.loads(self.raw)]
        candidates = [(event["response"] if wrapped else event)["candidates"][0] for event in events]
        assert [one.get("finishReason") for one in candidates] == [None] * (len(events) - 1) + ["STOP"]
        self.history += [one["content"] for one in candidates]
        return [part for one in candidates for part in one["content"]["parts"]]

    async def ledger(self, rest=""):
        return await self.proxy.api(f"sessions/{self.session}{rest}")


def text_in(parts):
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


@WAYS
async def test_a_chat_is_one_session_and_its_rule_is_pinned_when_the_start_is_dropped(proxy, path):
    chat = Chat(proxy, path)
    await chat.sends(
        f"Add a discount field. {RULE}", Turn("I will look around.", runs("ls").calls, thinks=True)
    )
    await chat.sends(
        [result("api")], "The order API is in the folder api, and I have read the whole of it by now, twice."
    )
    assert proxy.model.last.items == chat.history[: len(proxy.model.last.items)]
    del chat.history[: len(proxy.model.last.items)]
    await chat.sends("Carry on.", Turn(calls=runs("ls").calls, input_tokens=100))
    pinned = proxy.model.last
    await chat.sends([result("api")], "There it is.")

    assert RULE in pinned.pins[0]
    assert proxy.model.last.items[: len(pinned.items)] == pinned.items
    assert [(one["windows"], one["requests"]) for one in await proxy.api("sessions")] == [(2, 4)]
    report = (await chat.ledger("/requests"))[2]
    assert (report["model"], report["path"]) == (MODEL, path.partition("?")[0])
    assert [report["usage"][kind] for kind in ("input", "cached", "output")] == [100, 50, 5]


@WAYS
async def test_the_gate_sends_the_model_back_within_one_reply_and_later_requests_show_that(start, path):
    chat = Chat(await start(gate="enforce"), path)
    checks = Turn("Checking.", runs("pytest").calls, thinks=True)
    parts = await chat.sends("Add a field. Finish only when pytest passes.", Turn(DONE, thinks=True), checks)
    second = chat.proxy.model.last
    await chat.sends([result(exited(0, "3 passed in 0.1s"))], DONE)

    assert text_in(parts).endswith("Checking.") and text_in(parts).count(DONE) == ("alt=sse" in path)
    last = chat.proxy.model.last.items
    assert [one["role"] for one in last[:4]] == ["user", "model", "user", "model"]
    assert (text_in(last[1]["parts"]), last[2]) == (DONE, second.items[2])
    assert last[-2]["parts"][-1] == parts[-1] and parts[-1]["thoughtSignature"]
    assert [claim["verdict"] for claim in (await chat.ledger())["claims"]] == ["unsupported", "supported"]


@WAYS
async def test_a_stopped_call_leaves_its_signature_to_the_next_and_a_lone_one_is_tried_again(start, path):
    chat = Chat(await start(guard="block"), path)
    batch = Turn("Both.", runs("git push").calls + runs("git status").calls)
    parts = await chat.sends("Add a field. Never push.", batch)

    assert text_in(parts).startswith("Both.\n\n[standfast] Stopped call 1")
    assert parts[-1] == call("git status") | {"thoughtSignature": parts[-1]["thoughtSignature"]}

    parts = await chat.sends([result("clean")], runs("git push"), "I will not.")

    assert text_in(parts).startswith("[standfast] Stopped call 2") and text_in(parts).endswith(
        "\n\nI will not."
    )
    assert not [part for part in parts if "functionCall" in part]
    assert '"git push"' not in chat.proxy.model.last.raw.decode()


@WAYS
async def test_a_credential_that_a_reply_spreads_over_two_events_is_shown_masked(proxy, path):
    chat = Chat(proxy, path)
    await chat.sends("Which key is it?", "Use sk-live-abcdefghijklmnop1234 today")

    shown = masked(chat.raw)

    assert "[masked]" in shown and "mnop1234" not in shown


async def test_arguments_that_come_in_pieces_are_judged_whole(start):
    pieces = [{"partialArgs": [{"jsonPath": "$.command", "stringValue": text}]} for text in ("git ", "push")]
    calls = [*(one | {"willContinue": True} for one in ({"name": "bash"}, *pieces)), {}]
    events = [{"candidates": [{"content": {"parts": [{"functionCall": one}]}}]} for one in calls]
    events[-1]["candidates"][0]["finishReason"] = "STOP"
    chat = Chat(await start(guard="block"), SSE)
    stream = web.Response(body=b"".join(map(wire.sse, events)), content_type="text/event-stream")

    parts = await chat.sends("Add a field. Never push.", stream, "I will not.")

    assert "which runs git push" in text_in(parts) and b"functionCall" not in chat.raw


@pytest.mark.parametrize(
    "results",
    [
        [[result("ok"), result("bad")]],
        [[result("ok")], [result("bad")]],
        [[result("bad", id="b"), result("ok", id="a")]],
    ],
)
def test_results_find_their_calls_by_order_or_by_the_ids_that_a_client_made_up(results):
    said = {"candidates": [{"content": {"parts": [call("ls"), call("pwd")]}}]}
    history = [user("Go."), {"role": "model", "parts": [call("ls", id="a"), call("pwd", id="b")]}]
    body = {"contents": history + [{"role": "function", "parts": parts} for parts in results]}
    _, listing, printing, *answers = read(DIALECT, WHOLE, {}, json.dumps(body).encode()).prompt.items

    assert read_reply(DIALECT, 200, json.dumps(said).encode()).items == (listing, printing)
    assert {one.text: one.call_id for one in answers} == {"ok": listing.call_id, "bad": printing.call_id}


def test_the_spellings_of_googles_examples_read_alike():
    usual = {
        "systemInstruction": {"parts": [{"text": "Be good."}]},
        "tools": [{"functionDeclarations": [{"name": "seek"}]}],
        "contents": [
            user("Go."),
            {"role": "model", "parts": [{"functionCall": {"name": "seek", "args": {"a": 1, "b": 2}}}]},
        ],
    }
    other = {
        "system_instruction": {"parts": {"text": "Be good."}},
        "tools": {"function_declarations": {"name": "seek"}},
        "contents": [
            {"parts": {"text": "Go."}},
            {"role": "MODEL", "parts": {"function_call": {"name": "seek", "args": {"b": 2.0, "a": 1}}}},
        ],
    }
    first, second = (read(DIALECT, WHOLE, {}, json.dumps(body).encode()).prompt for body in (usual, other))

    assert (first.keys, first.scaffold) == (second.keys, second.scaffold)
    assert (len(first.keys), set(first.scaffold)) == (2, {"instructions", "tool seek"})


@pytest.mark.parametrize(
    ("event", "state"),
    [
        ({"candidates": [{"finishReason": "STOP"}]}, "complete"),
        ({"candidates": [{"finishReason": "MAX_TOKENS"}]}, "incomplete"),
        ({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}, "incomplete"),
        ({"candidates": [{}]}, "open"),
        ({"promptFeedback": {"blockReason": "SAFETY"}}, "failed"),
        ({"error": {"code": 503, "message": "Overloaded."}}, "failed"),
    ],
)
def test_a_stream_is_over_only_if_it_says_so(event, state):
    events = [{"candidates": [{"content": {"parts": [{"text": "Hi", "thoughtSignature": "s"}]}}]}, event]
    for spelled in (b"".join(map(wire.sse, events)).replace(b"\n", b"\r\n"), json.dumps(events).encode()):
        assert read_reply(DIALECT, 200, spelled).state == state
        assert ("thoughtSignature" in json.dumps(body_of(DIALECT, spelled))) is ("error" not in event)


async def test_cached_content_gets_its_pin_from_the_user_whatever_the_carrier(start):
    agent = await compacted(await start(carrier="system"), "gemini")
    body = {
        "cachedContent": "cachedContents/1",
        "contents": agent.body([*agent.history, user("Go on.")])["contents"],
    }

    got = (await agent.post(body)).got

    assert got.body.keys() == body.keys() and RULE in got.items[-1]["parts"][0]["text"]


async def test_the_key_goes_upstream_and_nowhere_else_and_errors_have_googles_shape(serve):
    proxy, body = await serve(), {"contents": [user("Hello.")]}
    for path, headers in ((f"{SSE}&key=made-up-secret", {}), (WHOLE, {"x-goog-api-key": "made-up-secret"})):
        async with proxy.http.post(proxy.url + path, json=body, headers=headers) as reply:
            await reply.read()
        assert (proxy.model.last.path, headers.items() <= proxy.model.last.headers.items()) == (path, True)
        async with proxy.http.post(f"{proxy.url}{NAMED}none{path}", json=body, headers=headers) as reply:
            error = (await reply.json())["error"]
        assert (error["code"], error["status"]) == (404, "NOT_FOUND")
    files = [proxy.log_path, *proxy.home.rglob("*")]
    assert not [file for file in files if file.is_file() and b"made-up-secret" in file.read_bytes()]


GOOGLE = "generativelanguage.googleapis.com"


@pytest.mark.parametrize(
    ("address", "headers", "host"),
    [
        (SSE, {}, GOOGLE),
        ("/v1/models/m:generateContent", {}, GOOGLE),
        ("/v1/models/m:countTokens", {}, GOOGLE),
        ("/v1/models/m:embedContent", {}, GOOGLE),
        ("/v1/models", {"x-goog-api-key": "k"}, GOOGLE),
        ("/v1/models?key=k", {}, GOOGLE),
        ("/v1beta/cachedContents/1", {}, GOOGLE),
        ("/upload/v1beta/files", {}, GOOGLE),
        ("/v1beta/openai/chat/completions", {}, GOOGLE),
        ("/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent", {}, GOOGLE),
        (CODE_ASSIST, {}, "cloudcode-pa.googleapis.com"),
        ("/v1internal:loadCodeAssist", {}, "cloudcode-pa.googleapis.com"),
        ("/v1beta1/publishers/google/models/m:generateContent", {}, "aiplatform.googleapis.com"),
        ("/v1/projects/p/locations/global/endpoints/1:generateContent", {}, "aiplatform.googleapis.com"),
        (
            "/v1/projects/p/locations/us-east5/endpoints/1:countTokens",
            {},
            "us-east5-aiplatform.googleapis.com",
        ),
        ("/v1/projects/p/locations/a.test#/endpoints/1:countTokens", {}, "aiplatform.googleapis.com"),
    ],
)
def test_requests_go_to_google_without_the_other_key_unless_an_upstream_was_set(home, address, headers, host):
    path, _, query = address.partition("?")
    untouched = Router(Settings(home=home, upstream_key="for-openai")).route(path, query, headers)
    chosen = Router(Settings(home=home, upstream="https://gateway.test/v1")).route(path, query, headers)

    assert (untouched.url, untouched.key) == (f"https://{host}{address}", "")
    assert chosen.url == f"https://gateway.test{address}"


def test_a_gateway_keeps_its_own_prefix_and_other_requests_stay_where_they_went(home):
    gateway = {"url": "https://gateway.test/gemini/v1beta", "dialects": ["gemini"]}
    router = Router(Settings(home=home, upstreams={"gateway": gateway}))

    assert router.route(WHOLE, "", {}).url == f"https://gateway.test/gemini{WHOLE}"
    for path in ("/v1/models", "/v1/models/ft:gpt-4o:shop::a1", "/v1/files"):
        assert router.route(path, "", {}).host == "api.openai.com"
    assert "0123456789abcdef" not in shown(f"https://gateway.test/0123456789abcdef{WHOLE}")


async def test_a_teams_key_opens_the_model_and_nothing_that_is_stored(start):
    team = Team(await start(team=True, upstream_key=Team.KEY))
    ana, hello = await team.add("ana"), {"contents": [user("Hello.")]}
    for path, headers in (
        (f"{WHOLE}?key={ana.token}", {}),
        (WHOLE, {"x-goog-api-key": ana.token}),
        (f"/t/{ana.token}{WHOLE}", {}),
    ):
        assert (await send(team.proxy, path, hello, headers)).status == 200
        assert (team.model.last.path, team.model.last.headers["x-goog-api-key"]) == (WHOLE, Team.KEY)
    own_data = {
        "role": "user",
        "parts": [{"functionResponse": {"name": "find", "response": {"file_id": "7"}}}],
    }
    assert (await ana.send(WHOLE, {"contents": [own_data]})).status == 200
    seen = len(team.model.received)

    for stored in (
        hello | {"cachedContent": "cachedContents/1"},
        {"generateContentRequest": hello | {"cached_content": "cachedContents/1"}},
        {"contents": [{"parts": [{"fileData": {"fileUri": "files/1"}}]}]},
        hello | {"tools": [{"fileSearch": {"fileSearchStoreNames": ["fileSearchStores/1"]}}]},
    ):
        for path in (WHOLE, "/v1beta/models/m:countTokens"):
            assert (await ana.send(path, stored)).body["error"]["status"] == "NOT_FOUND"
    for path in ("/v1beta/files", "/v1beta/cachedContents"):
        assert (await ana.send(path, method="GET")).body["error"]["status"] == "PERMISSION_DENIED"
    assert (await send(team.proxy, WHOLE, hello)).body["error"]["status"] == "UNAUTHENTICATED"
    assert len(team.model.received) == seen
