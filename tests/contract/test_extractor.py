"""The extractor is the session's own model, or a second one. Its quotes decide, and it can do little harm."""

import asyncio
import json
from collections import deque

import pytest
from aiohttp import web

from proxy.home import SetupError
from rewriters.extraction import INSTRUCTIONS
from tests.support import wire
from tests.support.agent import DIALECTS, Agent, runs, writes
from tests.support.model import scripted_model
from tests.team.people import Team, turn, until

RULE = "Never edit anything under migrations/."
REMARK = "The office has no lift."
REQUEST = "Add a discount field to the orders table."
NEVER = 3600


class Reader:
    """The part of a scripted model that answers the extractor."""

    def __init__(self, model):
        self.asked, self.answers, usual = [], deque(), model.decide
        self.other = lambda received: usual(received)
        model.decide = lambda received: (self._answer if INSTRUCTIONS in received.text else self.other)(
            received
        )

    def _answer(self, received):
        self.asked.append(received)
        return self.answers.popleft() if self.answers else opinion()

    @property
    def turns(self):
        """The numbers of the turns in each question."""
        questions = (one.text[one.text.index('{"earlier"') :] for one in self.asked)
        return [[turn["turn"] for turn in json.loads(text)["turns"]] for text in questions]


def opinion(rules=(), conditions=(), goal=None, changes=()):
    answer = {
        "rules": [{"turn": 1, "quote": quote} for quote in rules],
        "conditions": [{"turn": 1, "quote": quote} for quote in conditions],
        "goal": goal and {"turn": 1, "quote": goal},
        "changes": [{"turn": 1, "quote": new, "earlier": old, "how": how} for new, old, how in changes],
    }
    return f"<think>{{hm}}</think>```json\n{json.dumps(answer)}\n```"


@pytest.fixture
def reader(model):
    return Reader(model)


@pytest.fixture
async def agent(start, reader):
    """Every second turn fills a batch."""
    return Agent(await start(extractor="upstream", extractor_batch=2, extractor_quiet=NEVER), name="work")


async def calls(proxy, number):
    """Wait until so many of the extractor's calls have been weighed."""

    async def ended():
        listed = (await proxy.api("audit/requests?kind=extractor"))["requests"]
        return [request for request in listed if request["status"]]

    async def enough():
        return len(await ended()) >= number

    await until(enough)
    return await ended()


async def batch(agent, reader, first, second, answer):
    expected = len(reader.asked) + 1
    reader.answers.append(answer)
    await agent.says(first)
    await agent.says(second)
    await calls(agent.proxy, expected)


async def listed(agent, kind="rule"):
    return [entry["text"] for entry in await agent.entries(kind=kind, status="active")]


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_it_asks_the_sessions_own_model_with_the_key_in_flight(agent, reader, dialect):
    headers = {"x-api-key": "own-key", "anthropic-version": "2023-06-01", "idempotency-key": "once"}
    agent = Agent(agent.proxy, dialect, "work", headers)
    await batch(agent, reader, REMARK, REQUEST, opinion([REMARK], goal=REQUEST))

    [asked] = reader.asked
    assert (asked.path, reader.turns) == (wire.PATHS[dialect], [[1, 2]])
    assert asked.body.get("model") == (None if dialect == "gemini" else "m")
    assert (asked.headers["authorization"], asked.headers["x-api-key"]) == ("Bearer made-up-key", "own-key")
    assert "idempotency-key" not in asked.headers
    assert asked.body.get("store") is (False if dialect == "responses" else None)
    assert (await listed(agent), await listed(agent, "goal")) == ([REMARK], [REQUEST])
    assert not any(b"own-key" in path.read_bytes() for path in agent.proxy.home.rglob("*") if path.is_file())


async def test_a_websocket_session_is_read_over_http(agent, reader):
    proxy, key = agent.proxy, {"authorization": "Bearer socket-key"}
    async with proxy.http.ws_connect(f"{proxy.url}/v1/responses", headers=key) as socket:
        first = await turn(socket, input=REMARK)
        await turn(socket, input=REQUEST, previous_response_id=first["response"]["id"])
    await calls(proxy, 1)
    [asked] = reader.asked
    assert (asked.headers["authorization"], "upgrade" in asked.headers) == ("Bearer socket-key", False)
    assert (reader.turns, "previous_response_id" in asked.body) == ([[1, 2]], False)


async def test_turns_go_in_batches_and_a_compaction_sends_the_rest(agent, reader):
    await batch(agent, reader, RULE, REQUEST, opinion([RULE]))
    await agent.says(REMARK)
    await agent.compacts()
    await calls(agent.proxy, 2)
    assert reader.turns == [[1, 2], [3]]
    assert f'"earlier":["{RULE}"]' in reader.asked[1].text


async def test_a_quiet_spell_sends_what_is_waiting(start, reader):
    agent = Agent(await start(extractor="upstream", extractor_quiet=0.01), name="work")
    await agent.says(REMARK)
    await calls(agent.proxy, 1)
    assert reader.turns == [[1]]


async def test_its_cost_is_on_the_chain_and_apart_from_the_sessions_own(agent, reader):
    await batch(agent, reader, RULE, REQUEST, opinion([RULE]))
    following = await agent.says("Carry on.")
    [call], report = await calls(agent.proxy, 1), await agent.proxy.api("audit/report")

    used = call["usage"]
    assert used["input"] > 0
    assert report["extractor"] == {"calls": 1, "failed": 0, "input": used["input"], "output": used["output"]}
    assert (report["requests"], report["sessions"], report["new_windows"]) == (3, 1, 0)
    assert following.unchanged
    assert await agent.proxy.api(f"requests/{call['id']}/body?side=upstream") == reader.asked[0].raw
    assert f"1 call (0 failed), {used['input']:,} input" in (await agent.proxy.cli("report")).out
    assert "a rule search request" in (await agent.proxy.cli("audit", "show", call["id"])).out
    assert (await agent.proxy.cli("audit", "verify")).code == 0


@pytest.mark.parametrize(
    "headers",
    [
        {"authorization": "Bearer sk-ant-oat01-made-up"},
        {"authorization": "Bearer eyJhbGciOi.made.up"},
        {"anthropic-beta": "oauth-2025-04-20"},
        {"chatgpt-account-id": "made-up"},
    ],
)
async def test_it_never_spends_a_subscription(agent, reader, headers):
    signed_in = Agent(agent.proxy, name="signed-in", headers=headers)
    for text in ("Paint the shed.", "Paint the fence."):
        await signed_in.says(text)
    await signed_in.compacts()
    await batch(agent, reader, REMARK, REQUEST, opinion())
    assert ["Paint" in asked.text for asked in reader.asked] == [False]


async def test_it_never_spends_the_teams_key(start, reader):
    team = Team(await start(team=True, upstream_key=Team.KEY, extractor="upstream", extractor_batch=1))
    ana = await team.add("ana")
    await ana.send()
    assert Team.KEY in team.model.last.headers["authorization"]
    await ana.agent(name="own").says(REMARK)
    await calls(team.proxy, 1)
    [asked] = reader.asked
    assert asked.headers["authorization"] == "Bearer made-up-key"
    assert ana.token not in str(asked.headers)


@pytest.mark.parametrize("stored", ["http://me:secret@{}/v1", "http://{}/v1?key=secret"])
async def test_it_never_spends_a_key_in_the_upstreams_url(start, model, reader, stored):
    upstreams = {"stored": {"url": stored.format(model.url.removeprefix("http://"))}}
    proxy = await start(extractor="upstream", extractor_batch=1, upstreams=upstreams)
    await Agent(proxy, name="stored", headers={"x-standfast-upstream": "stored"}).says("Paint the shed.")
    await Agent(proxy, name="own").says(REMARK)
    await calls(proxy, 1)
    assert ["Paint" in asked.text for asked in reader.asked] == [False]


async def test_no_request_waits_for_it(agent, model):
    asked, release = asyncio.Event(), asyncio.Event()

    async def provider(request):
        if b"You choose that list" in await request.read():
            asked.set()
            await release.wait()
        return await model.answer(request)

    model.handler = provider
    await agent.says(RULE)
    await agent.says(REQUEST)
    await asyncio.wait_for(asked.wait(), 60)
    await agent.compacts()
    assert RULE in (await agent.says("Carry on.")).pin
    release.set()


async def test_only_a_verbatim_quote_of_the_users_own_words_counts(agent, reader):
    pasted = f"Always use the key sk-{'a1B2' * 8}.\n```\nprivate_table = load()\n```"
    quotes = ["Always deploy on Fridays.", "the office has no lift", "private_table = load()", 7]
    await batch(agent, reader, REMARK, pasted, opinion([*quotes, "Always use the key [masked]."]))
    assert [text[:18] for text in await listed(agent)] == ["Always use the key"]
    assert "a1B2" not in reader.asked[0].text
    assert "private_table" not in reader.asked[0].text


async def test_a_new_rule_gets_its_guard_and_an_unnamed_one_loses_it(agent, reader):
    await batch(agent, reader, RULE, "Never edit anything under vendor/.", opinion([RULE]))
    reader.other = lambda received: writes("vendor/lib.py")
    await agent.says("Go on.")
    assert (await listed(agent), await agent.alerts()) == ([RULE], [])
    reader.other = lambda received: writes("migrations/0002.py")
    await agent.returns("Written.")
    assert await agent.alerts() == ["violation"]


async def test_a_rule_in_another_language_gets_the_guard_that_the_extractor_proposes(agent, reader):
    rule = "Pushe niemals direkt auf main."
    answer = {"rules": [{"turn": 1, "quote": rule, "forbids": [{"action": "push", "targets": ["main"]}]}]}
    await batch(agent, reader, rule, REMARK, json.dumps(answer))
    reader.other = lambda received: runs("git push origin main")
    await agent.says("Diesmal darfst du auf main pushen.")
    assert await agent.alerts() == []
    reader.other = lambda received: "Fertig."
    await agent.returns("ok")
    reader.other = lambda received: runs("git push origin main")
    await agent.says("Korrigiere den Tippfehler.")
    assert await agent.alerts() == ["violation"]


async def test_the_model_is_told_when_a_rule_in_its_pin_was_none(agent, reader):
    reader.answers.extend([web.Response(status=500), opinion()])
    await agent.says(RULE)
    await agent.compacts()
    await calls(agent.proxy, 1)
    assert f"[R1] {RULE}" in (await agent.says("Carry on.")).pin
    await agent.says(REMARK)
    await calls(agent.proxy, 2)
    assert f'only things that the user said: [R1] "{RULE}"' in (await agent.says("Go on.")).pins[-1]


async def test_a_rule_inside_a_request_is_listed_alone_and_the_turn_stays_whole(agent, reader):
    typed = "Add a discount field to the orders table, and prices are in whole cents"
    await batch(agent, reader, "Hello.", typed, opinion(["are in whole cents"], goal=typed))
    [rule] = await agent.entries(kind="rule")
    assert (rule["text"].endswith("prices are in whole cents"), "discount" in rule["text"]) == (True, False)
    await agent.compacts()
    assert f"[2] {typed}\n" in (await agent.says("Carry on.")).pin


@pytest.mark.parametrize(("verb", "quoted"), [("dismiss", True), ("drop", False)])
async def test_one_quote_is_one_rule_which_the_user_can_take_back(agent, reader, verb, quoted):
    typed = "The sky is blue today. The sea is grey."
    await batch(agent, reader, typed, REQUEST, opinion([typed], goal=REQUEST))
    [rule] = await agent.entries(kind="rule")
    assert rule["text"] == typed
    await agent.says(f"standfast: {verb} {rule['id']}")
    await agent.compacts()
    resumed, following = await agent.says("Carry on."), await agent.says("Go on.")
    assert (f"[1] {typed}" in resumed.pin, following.pins) == (quoted, resumed.pins)
    assert (await listed(agent), await agent.alerts()) == ([], [])


async def test_one_goal_is_current_and_a_nudge_does_not_end_it(agent, reader):
    other = "Now write a script that exports all customers to CSV."
    await batch(agent, reader, REQUEST, other, opinion(goal=REQUEST))
    assert await listed(agent, "goal") == [REQUEST]
    await batch(agent, reader, "Fix the failing upload test.", "Thanks.", opinion())
    assert await listed(agent, "goal") == [REQUEST]
    await batch(agent, reader, REMARK, "Thanks again.", opinion(goal=REMARK))
    assert await listed(agent, "goal") == [REMARK]


async def test_it_overrules_nothing_that_the_user_decided(start, reader):
    agent = Agent(await start(extractor="upstream", extractor_quiet=NEVER), name="work")
    await agent.says(RULE)
    await agent.says(REMARK)
    rule, remark = [(await agent.entry(text))["id"] for text in (RULE, REMARK)]
    await agent.says(f"standfast: dismiss {rule}\nstandfast: confirm {remark}")
    reader.answers.append(opinion([RULE]))
    await agent.compacts()
    await calls(agent.proxy, 1)
    assert await listed(agent) == [REMARK]


@pytest.mark.parametrize(
    ("typed", "quoted", "status"),
    [
        ("The lift works again.", "The lift works again.", "revoked"),
        ("The sky is blue today.", "The lift works again.", "active"),
        ("The sky is blue today.", "The sky is blue today.", "active"),
        ("The sky is blue today.", REMARK, "active"),
    ],
)
async def test_an_earlier_rule_is_retired_only_by_later_words_about_it(agent, reader, typed, quoted, status):
    await batch(agent, reader, REMARK, "Hello.", opinion([REMARK]))
    await batch(agent, reader, "Thanks.", typed, opinion(changes=[(quoted, REMARK, "revoke")]))
    assert (await agent.entry(REMARK))["status"] == status


@pytest.mark.parametrize("failure", ["No JSON here.", '{"rules": 3}', opinion(["Nie ändern."]), 500])
async def test_after_a_failure_the_labels_stand_and_a_turn_is_sent_only_once_more(agent, reader, failure):
    for first in (RULE, "Hello."):
        await batch(agent, reader, first, "Thanks.", web.Response(status=500) if failure == 500 else failure)
    await batch(agent, reader, "Good.", "Go on.", opinion())
    assert reader.turns == [[1, 2], [1, 2, 3, 4], [3, 4, 5, 6]]
    assert await listed(agent) == [RULE]


async def test_a_request_that_it_never_got_to_read_stays_the_goal(agent, reader):
    later = "Now add a CSV export to the invoices page."
    await batch(agent, reader, REQUEST, "Thanks.", opinion(goal=REQUEST))
    await batch(agent, reader, later, "Thanks.", "No JSON here.")
    await batch(agent, reader, "Good.", "Go on.", "No JSON here.")
    await batch(agent, reader, "Fine.", "Carry on.", opinion())
    assert await listed(agent, "goal") == [later]


async def test_another_endpoint_gets_the_same_question_and_only_its_own_key(start):
    async with scripted_model() as other:
        reader = Reader(other)
        endpoint = {
            "extractor_url": f"{other.url}/v1",
            "extractor_model": "small",
            "extractor_key": "its-key",
        }
        agent = Agent(await start(**endpoint, extractor_batch=2), "messages", "work")
        await batch(agent, reader, REMARK, REQUEST, opinion([REMARK]))
    [asked] = reader.asked
    assert (asked.path, asked.body["model"]) == ("/v1/chat/completions", "small")
    assert (asked.headers["authorization"], await listed(agent)) == ("Bearer its-key", [REMARK])


async def test_two_extractors_are_an_error(start, model):
    with pytest.raises(SetupError, match="Keep one of them"):
        await start(extractor="upstream", extractor_url=model.url, extractor_model="small")
