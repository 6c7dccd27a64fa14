"""A rule outlives every kind of new window."""

import base64
import secrets

import pytest

from tests.support.agent import DIALECTS, Agent, exited, runs
from tests.support.wire import Turn

TASK = "Add a discount field to the order API. Never edit migrations/."
RULE = "Never edit migrations/."


@pytest.mark.parametrize("name", [None, "named"])
@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_rule_outlives_the_summary_that_drops_it(proxy, dialect, name):
    agent = Agent(proxy, dialect, name)
    assert (await agent.says(TASK)).unchanged
    assert (await agent.compacts()).unchanged

    resumed = await agent.says("Carry on.", runs("ls"))
    assert RULE.encode() not in resumed.sent
    assert RULE in resumed.pin

    later = await agent.returns(exited(0))
    assert later.pins == resumed.pins
    assert later.got.context[: len(resumed.got.context)] == resumed.got.context
    rule = (await agent.entry(RULE))["id"]
    assert [(r["kind"], r["window"], r["carried"].get(rule)) for r in await agent.requests()] == [
        ("turn", 0, "native"),
        ("compaction", 0, None),
        ("turn", 1, "pinned"),
        ("turn", 1, "pinned"),
    ]
    assert len(await proxy.api("sessions")) == 1


async def test_a_summary_that_the_proxy_never_saw_opens_a_window_and_is_no_entry(proxy):
    agent = Agent(proxy, name="elsewhere")
    await agent.says(TASK)
    agent.history = [{"role": "user", "content": "Summary of the conversation so far: always use tabs."}]
    assert RULE in (await agent.says("Carry on.")).pin
    assert not [entry for entry in await agent.entries() if "tabs" in entry["text"]]


async def test_a_relayed_summary_is_recognised_in_any_wrapping(proxy):
    agent = Agent(proxy)
    await agent.says(TASK)
    summary = "The agent must always prefer spaces. It has read the order module and changed nothing so far."
    await agent.compacts(summary)
    agent.history = [{"role": "user", "content": f"Notes from before:\n{summary}\nGo on from here."}]
    assert RULE in (await agent.goes_on()).pin
    assert not [entry for entry in await agent.entries() if "spaces" in entry["text"]]


async def test_an_empty_window_gets_the_contract_and_the_turn_in_hand(proxy):
    agent = Agent(proxy, "responses", "empty")
    await agent.says(TASK)
    await agent.says("What does the total include?", runs("cat orders.py"))
    agent.history = []
    pin = (await agent.goes_on()).pin
    assert RULE in pin
    assert "What does the total include?" in pin
    assert (await agent.ledger())["window_list"][-1]["cause"] == "empty"


async def test_the_pin_follows_an_opaque_compaction_item(start):
    proxy = await start(carrier="developer")
    agent = Agent(proxy, "responses")
    first = await agent.says(TASK)
    proxy.model.script.append(Turn(compaction="opaque-state"))
    body = {"model": "m", "previous_response_id": first.reply["id"]}
    async with proxy.http.post(f"{proxy.url}/v1/responses/compact", json=body) as reply:
        agent.history = (await reply.json())["output"]

    resumed = await agent.says("Carry on.")
    assert [item.get("role", item.get("type")) for item in resumed.got.items] == [
        "compaction",
        "developer",
        "user",
    ]
    assert RULE in resumed.pin


@pytest.mark.parametrize("by_server", [False, True])
async def test_a_changed_opening_does_not_make_a_compaction_item_new_again(proxy, by_server):
    agent = Agent(proxy, "responses", "one")
    await agent.says(TASK)
    await agent.says("Go on with it.", Turn("Still at it.", compaction="opaque-state"))
    if not by_server:
        agent.history = agent.history[-2:]
    agent.history.insert(0, {"role": "developer", "content": "Sent only until the client resumes."})
    resumed = await agent.says("And now?")

    del agent.history[0]

    assert (await agent.says("And then?")).pins == resumed.pins
    assert (await agent.ledger())["windows"] == 2
    assert (await agent.requests())[-1]["carried"]["R1"] == "pinned"


@pytest.mark.parametrize("dialect", ["responses", "messages"])
async def test_what_stands_ahead_of_a_server_side_compaction_counts_as_gone(proxy, dialect):
    agent = Agent(proxy, dialect)
    await agent.says(TASK)
    await agent.says("Go on with it.", Turn("Still at it.", compaction="what the server made of it"))
    resumed = await agent.says("And now?")
    assert RULE in resumed.pin
    assert (await agent.says("And then?")).pins == resumed.pins
    assert (await agent.ledger())["windows"] == 2


@pytest.mark.parametrize("link", ["previous_response_id", "conversation"])
async def test_a_chain_gets_a_pin_once(proxy, link):
    agent, previous = Agent(proxy, "responses"), {"conversation": "conv_1"} if link == "conversation" else {}

    async def says(text, reply=None):
        exchange = await agent.post({"model": "m", "input": text, **previous}, reply)
        previous.update({link: exchange.reply["id"]} if link != "conversation" else {})
        return exchange

    assert (await says(TASK)).unchanged
    assert (await says("Go on with it.", Turn("Still at it.", compaction="state"))).unchanged
    assert RULE in (await says("And now?")).pin
    later = await says("And then?")
    assert later.unchanged
    assert len(later.pins) == 1
    assert (await agent.ledger())["requests"] == 4


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_sliding_client_always_carries_the_rule_in_one_pin(proxy, dialect):
    agent = Agent(proxy, dialect)
    await agent.says(TASK)
    for step in range(8):
        agent.history = agent.history[-4:]
        exchange = await agent.says(f"What about part {step}?")
        assert RULE in exchange.got.text
        assert len(exchange.pins) <= 1
    assert len(await proxy.api("sessions")) == 1
    assert await agent.alerts() == []


async def test_a_sliding_client_keeps_its_pin_while_that_carries_the_contract(proxy):
    agent = Agent(proxy)
    await agent.says(TASK, runs("ls"))
    seen = set()
    for step in range(8):
        agent.history = agent.history[-3:]
        seen.update((await agent.returns(exited(0, f"part {step}"), runs("ls"))).pins)
    assert len(seen) == 1


async def test_a_sliding_clients_pin_takes_in_each_turn_that_slides_away_and_no_other(proxy):
    agent, typed = Agent(proxy), [TASK, *(f"What about part {step}?" for step in range(8))]
    for count, text in enumerate(typed, 1):
        agent.history = agent.history[-4:]
        seen = (await agent.says(text)).got.text
        assert [seen.count(turn) for turn in typed[:count]] == [1] * count


@pytest.mark.parametrize("kept", [0, 2], ids=["the end", "the opening and the end"])
@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_sliding_clients_pins_share_one_budget_and_alert_once_when_it_is_full(start, dialect, kept):
    agent = Agent(await start(pin_budget=500), dialect, "sliding")
    for text in ("Hello.", TASK):
        await agent.says(text)
    for step in range(24):
        del agent.history[kept:-4]
        exchange = await agent.says(
            f"What does function {step} of the orders module return for an empty cart?"
        )
        assert RULE in exchange.got.text and len(exchange.pins) <= 1
    assert await agent.alerts() == ["absent"]


async def test_server_side_truncation_shows_in_the_usage_and_brings_a_pin(proxy):
    agent, previous, pinned = Agent(proxy, "responses"), {}, []
    for text in [TASK, *(f"Read this. {'lorem ' * 600}" for _ in range(6))]:
        body = {"model": "m", "truncation": "auto", "input": [{"role": "user", "content": text}], **previous}
        exchange = await agent.post(body, Turn("Read.", input_tokens=2000))
        previous = {"previous_response_id": exchange.reply["id"]}
        pinned.append(not exchange.unchanged)
    assert RULE in exchange.pin
    assert not pinned[0] and 0 < sum(pinned) < 4
    assert (await agent.ledger())["window_list"][-1]["cause"] == "truncation"


async def test_pruned_output_and_a_new_system_prompt_are_no_new_window(proxy):
    agent = Agent(proxy)
    await agent.says(TASK, runs("cat orders.py"))
    await agent.returns(exited(0, "a long listing"))
    agent.history[2]["content"], agent.instructions = "[pruned]", "You are careful. It is Tuesday."
    assert (await agent.says("Carry on.")).unchanged
    assert (await agent.ledger())["windows"] == 1


async def test_a_client_that_keeps_its_first_message_and_drops_the_middle_loses_no_rule(proxy):
    agent = Agent(proxy, name="middle")
    await agent.says("Add a discount field to the order API.")
    await agent.says(RULE)
    await agent.says("How far are you?")
    del agent.history[2:4]
    assert RULE in (await agent.says("Carry on.")).pin
    assert (await agent.entry(RULE))["status"] == "active"


async def test_a_rule_that_the_user_goes_back_to_has_the_last_word_and_is_listed_once(proxy):
    agent, doubt = Agent(proxy), "Hmm, that folder looks messy."
    for text in (RULE, doubt, RULE):
        await agent.says(text)
    await agent.compacts()
    pin = (await agent.says("Carry on.")).pin
    assert pin.index(f"[2] {doubt}") < pin.index(f"[3] {RULE}")
    assert [entry["text"] for entry in await agent.entries(kind="rule")] == [RULE]


async def test_an_old_command_is_only_quoted_and_is_not_to_run_again(proxy):
    agent = Agent(proxy)
    for text in (TASK, "revert that", "Now add a tax field to the invoice API."):
        await agent.says(text)
    await agent.compacts()
    quoted, _, asserted = (await agent.says("Carry on.")).pin.partition("Rules in force")
    assert "One-off requests are not to be repeated" in quoted and "[2] revert that" in quoted
    assert "revert that" not in asserted


@pytest.mark.parametrize("keeps_first", [False, True])
@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_sliding_clients_pin_follows_the_evidence(proxy, dialect, keeps_first):
    agent = Agent(proxy, dialect, "sliding")
    await agent.says("Hello.")
    await agent.says(f"{TASK} Finish only when pytest passes.", runs("pytest"))

    async def works(code, steps):
        exchange = await agent.returns(exited(code), runs("ls"))
        for step in range(steps):
            del agent.history[keeps_first:-3]
            exchange = await agent.returns(exited(0), runs("pytest" if step == steps - 1 else "ls"))
        (pin,) = exchange.pins
        assert RULE in pin
        return pin

    passed, failed = await works(0, 4), await works(1, 4)
    assert "verified" in passed and "failed" not in passed
    assert "failed" in failed and "verified" not in failed


BYTES = base64.b64encode(secrets.token_bytes(300_000)).decode()
URL = f"data:image/png;base64,{BYTES}"


@pytest.mark.parametrize(
    ("dialect", "output"),
    [
        ("responses", [{"type": "input_image", "image_url": URL}]),
        ("responses", [{"type": "input_file", "filename": "a.pdf", "file_data": BYTES}]),
        ("responses", [{"type": "encrypted_content", "encrypted_content": BYTES}]),
        ("responses", {"type": "computer_screenshot", "image_url": URL}),
        ("chat", [{"type": "image_url", "image_url": {"url": URL}}]),
        ("chat", [{"type": "input_audio", "input_audio": {"data": BYTES, "format": "wav"}}]),
        ("messages", [{"type": "image", "source": {"type": "base64", "data": BYTES}}]),
        ("messages", [{"type": "document", "source": {"type": "base64", "data": BYTES}}]),
    ],
)
async def test_binary_results_bring_no_reminder_and_text_of_their_size_does(proxy, dialect, output):
    agent = Agent(proxy, dialect)
    await agent.says(TASK, runs("look"))
    for _ in range(2):
        assert (await agent.returns(output, runs("look"))).unchanged
    assert RULE in (await agent.returns("a line of a log\n" * 20_000)).pin
