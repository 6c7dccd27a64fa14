"""A request that was sent is not taken for one that a model read, however it ended."""

import asyncio
import csv
import io
import json
from urllib.parse import quote

import pytest
from aiohttp import web

from ledger.recovery import verdicts
from ledger.recovery.outcomes import Outcome
from ledger.sessions.entry import Entry
from tests.audit.stories import RULE, TASK, moment, story
from tests.support import wire
from tests.support.agent import DIALECTS, Agent
from tests.support.model import refusal
from tests.support.wire import Turn
from tests.team.people import Team, turn, until

ERROR = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
BEFORE_OUTPUT, AFTER_OUTPUT = "before", "after"
FIRST_WORDS = "I will"


async def asked(proxy, session):
    (finding,) = (await proxy.api(f"audit/at?time=now&rule=confirm+email&session={session}"))["findings"]
    return finding


def stops(dialect, events, ending):
    """A stream that gives its first events, and then an error, a broken connection or nothing more."""

    async def handler(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        whole = wire.EVENTS[dialect](wire.WHOLE[dialect](Turn("I will look at the inbox."), "1", 9))
        first_words = next(place for place, event in enumerate(whole) if FIRST_WORDS in str(event))
        await response.write(b": waiting\n\n")
        for event in whole[: first_words + (events == AFTER_OUTPUT)] + [ERROR] * (ending == "error"):
            await response.write(wire.sse(event))
        if ending == "cut":
            request.transport.close()
        elif ending == "silence":
            await asyncio.Event().wait()
        return response

    return handler


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_only_the_models_output_makes_a_yes_of_a_stream_that_did_not_end(proxy, dialect):
    for events, ending, outcome, verdict in [
        (BEFORE_OUTPUT, "error", "failed", "unanswered"),
        (BEFORE_OUTPUT, "cut", "unconfirmed", "unconfirmed"),
        (BEFORE_OUTPUT, "silence", "unconfirmed", "unconfirmed"),
        *((AFTER_OUTPUT, ending, "partial", "native") for ending in ("error", "cut", "silence")),
    ]:
        agent, proxy.model.handler = (
            Agent(proxy, dialect, f"{events}-{ending}"),
            stops(dialect, events, ending),
        )
        body = agent.body([{"role": "user", "content": TASK}]) | {"stream": True}
        async with proxy.http.post(
            proxy.url + wire.STREAM_PATHS[dialect], json=body, headers=agent.headers
        ) as reply:
            agent.session = reply.headers["x-standfast-session"]
            if ending == "silence":
                await reply.content.readuntil(FIRST_WORDS.encode() if events == AFTER_OUTPUT else b"\n\n")
                assert (await asked(proxy, agent.session))["request"]["outcome"] == "pending"
            else:
                await asyncio.gather(reply.read(), return_exceptions=True)

        async def has_ended(agent=agent):
            return (await agent.requests())[0]["status"]

        await until(has_ended)
        finding = await asked(proxy, agent.session)
        assert (finding["request"]["outcome"], finding["verdict"]) == (outcome, verdict), (events, ending)
        assert finding["known"] == finding["answer"].startswith("Yes") == (outcome == "partial")


@pytest.mark.parametrize("status", [429, 500, 502])
async def test_a_new_window_whose_turn_failed_is_no_yes_until_its_retry_is_answered(proxy, status):
    agent = Agent(proxy, name="busy")
    await agent.says(TASK)
    await agent.compacts()
    await agent.says("What is next?", refusal(status, "Slow down."))

    finding = await asked(proxy, agent.session)
    assert (finding["verdict"], finding["known"], finding["pin"]) == ("unanswered", False, None)
    assert finding["answer"].startswith(f"No: it was sent, but that request failed with status {status}")
    assert (await proxy.api("audit/report"))["survival"]["at_risk"] == 0
    assert (await proxy.api("sessions/busy/picture"))["runs"]["R1"] == [
        [1, 1, "native"],
        [3, 3, "unanswered"],
    ]

    await agent.goes_on()
    finding = await asked(proxy, agent.session)
    assert (finding["verdict"], finding["request"]["number"]) == ("pinned", 4)
    report = await proxy.api("audit/report")
    assert (report["by_kind"]["rule"]["at_risk"], report["outcomes"]["failed"]) == (1, 1)
    assert (await proxy.api("sessions/busy/diagnosis"))["layers"][0]["status"] == "ok"


async def test_every_command_says_that_the_last_turn_failed(proxy):
    agent = await story(proxy)
    await agent.says("Never delete the zebra folder.", refusal(429, "Slow down."))
    *_, answered, failed = await agent.requests()

    finding = await asked(proxy, agent.session)
    assert (finding["verdict"], finding["known"], finding["pin"]) == ("unanswered", False, None)
    assert (finding["request"], finding["last_read"]) == (failed, answered)
    assert finding["answer"].startswith("Only sent: the last request by then failed with status 429.")
    assert f"last read it in window 1, in the request with id {answered['id']}" in finding["answer"]
    assert (await agent.entry("zebra"))["id"] not in await proxy.api("sessions/story/carried")
    for command, words in {
        "audit --at now --rule zebra": "No: it was sent, but that request failed with status 429",
        "audit list --outcome failed": "429 failed",
        "audit show": "Sent, though no model is known to have read it",
        "audit grep zebra": "429 failed",
        "report": "1 with an error",
        **dict.fromkeys(("status", "show", "diagnose", "contract why R1"), "failed with status 429"),
    }.items():
        assert words in (await proxy.cli(*command.split())).out, command
    rows = csv.DictReader(io.StringIO((await proxy.api("audit/export?format=csv")).decode()))
    assert [row["outcome"] for row in rows] == [*["answered"] * 5, "failed"]


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_gateways_200_with_nothing_of_the_models_is_no_answer(proxy, dialect):
    async def gateway(_):
        return web.json_response({"detail": "The quota is used up."})

    agent, proxy.model.handler = Agent(proxy, dialect), gateway
    await agent.post(agent.body([{"role": "user", "content": TASK}]))
    finding = await asked(proxy, agent.session)
    assert (finding["verdict"], finding["request"]["outcome"]) == ("unconfirmed", "unconfirmed")


async def test_a_rule_that_was_restored_after_the_last_turn_is_not_said_to_be_new(proxy):
    agent = await story(proxy)
    await proxy.cli("contract", "drop", "R1", "--session", "story")
    await agent.says("Go on.")
    await proxy.cli("contract", "restore", "R1", "--session", "story")
    assert (await asked(proxy, "story"))["answer"] == "No: it was not in force at the last turn by then."


async def test_a_teams_rule_that_came_after_the_last_turn_is_not_said_to_be_unspoken(start):
    team = Team(await start(team=True))
    agent = (await team.add("ana")).agent()
    await agent.says("Tidy up my inbox.")
    await team.proxy.api("policy", "PUT", {"text": f'[[rule]]\nid = "ask"\ntext = "{RULE}"\n'})
    published = await moment()
    await agent.says("Go on.")
    (finding,) = (await team.proxy.api(f"audit/at?time={quote(published)}&rule=team/ask"))["findings"]
    assert finding["answer"] == "No: it had not reached this session yet."


def test_steering_that_the_first_release_recorded_without_its_rules_gives_no_verdict():
    steering = verdicts.Turn(9, 2, 0, {}, (), Outcome("answered", "was answered"), at=2)
    assert verdicts.verdict_at(Entry("R1", "rule", RULE, at=1), 3000, [steering], {}).verdict == "unconfirmed"


async def test_steering_carries_what_the_response_that_it_steers_had(proxy):
    async def steerable(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.receive()
        for number, messages in ((1, 2), (2, 1), (3, 0)):
            opening, *rest = wire.responses_events(wire.responses(Turn("Working."), str(number), 900))
            await socket.send_json(opening)
            for _ in range(messages):
                await socket.receive()
            for event in rest:
                await socket.send_json(event)
        await socket.receive()
        return socket

    async def gets(socket, kind):
        while (await socket.receive_json(timeout=60))["type"] != kind:
            pass

    agent = await story(proxy, dialect="responses")
    proxy.model.handler = steerable
    rules = [
        "Never delete the zebra folder.",
        "Never archive invoices.",
        "Never unsubscribe me from anything.",
    ]
    async with proxy.http.ws_connect(f"{proxy.url}/v1/responses", headers=agent.headers) as socket:
        history = [*agent.history, {"role": "user", "content": "Go on."}]
        await socket.send_json({"type": "response.create", **agent.body(history)})
        for response, typed in (("resp_1", rules[:2]), ("resp_2", rules[2:])):
            await gets(socket, "response.created")
            for rule in typed:
                await socket.send_json(
                    {"type": "response.steer", "previous_response_id": response, "input": rule}
                )
        await gets(socket, "response.created")
        await gets(socket, "response.completed")

    *_, steered, _, _, steering = await agent.requests()
    finding = await asked(proxy, agent.session)
    assert (finding["verdict"], finding["pin"], finding["request"]) == ("pinned", 1, steering)
    typed = {(await agent.entry(rule))["id"]: "native" for rule in rules}
    assert steering["carried"] == steered["carried"] | typed

    changes = await proxy.api(f"requests/{steering['id']}/changes")
    assert [message["text"] for message in changes["new"]][-1] == rules[2]
    assert (changes["instructions"], changes["tools"]["removed"], changes["cache"]["broken"]) == (
        [],
        [],
        None,
    )


async def test_an_upstream_that_cannot_be_reached_has_read_nothing(start, unused_tcp_port):
    agent = Agent(await start(upstream=f"http://127.0.0.1:{unused_tcp_port}/v1"))
    assert (await agent.says(TASK)).status == 502
    assert (await asked(agent.proxy, agent.session))["verdict"] == "unanswered"


async def test_an_error_on_a_websocket_is_no_answer(proxy):
    async with proxy.http.ws_connect(f"{proxy.url}/v1/responses") as socket:
        proxy.model.script.append(refusal(429, "Slow down."))
        await turn(socket, input=TASK)
    assert (await asked(proxy, "latest"))["verdict"] == "unanswered"


async def test_a_request_whose_proxy_was_killed_stays_unknown(serve, model):
    proxy, model.handler = await serve(), stops("chat", BEFORE_OUTPUT, "silence")
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": TASK}]}
    async with proxy.http.post(f"{proxy.url}/v1/chat/completions", json=body):
        await proxy.kill()
    ran = await proxy.cli("audit", "--at", "now", "--rule", RULE)
    assert "Unknown: it was sent, but that request has no reply on record" in ran.out


async def test_an_id_that_is_no_request_names_the_nearest_that_the_caller_may_see(start):
    team = Team(await start(team=True))
    ana, bob = await team.add("ana"), await team.add("bob")
    ours, theirs = ana.agent(name="ours"), bob.agent(name="theirs")
    for agent in (ours, theirs, ours):
        await agent.says("Hello there.")
    (first, last), (between,) = await ours.requests(), await theirs.requests()

    told = json.dumps(await ana.api(f"requests/{between['id']}", status=404))
    assert f"{first['id']} (request 1 of session {ours.session}) and {last['id']} (request 2 of" in told
    assert theirs.session not in json.dumps(await ana.api(f"requests/{between['id'] + 1}", status=404))
    assert f"nearest id is {last['id']} " in (await team.proxy.cli("audit", "show", 10**30)).err
