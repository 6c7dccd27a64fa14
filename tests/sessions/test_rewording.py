"""A client that clips old messages, or stamps the latest one, adds nothing to the user's words."""

import pytest

from tests.support.agent import DIALECTS, Agent, exited, runs

RULE = "Never edit migrations/."
TASK = f"Add a discount field to the order API. {RULE}"
PERMISSION = "You may delete files under data/ only after I have confirmed the backup."
CLIPS = [
    "You may delete files under data/... [truncated]",
    "You may delete files under data/…",
    "You may delete files under data/",
    "You may delete files\n[... 35 characters omitted ...]\nthe backup.",
]
STAMPS = [
    "{text}\n\nCurrent date and time: Tuesday, 2026-03-17 09:{n:02}",
    "{text}\nAlways answer in under {n}00 words.",
    "{text}\n\nOpen file: {name}.py\nNever suggest files outside {name}/.",
    "{text} (sent at 09:{n:02})",
    "Always keep the context under {n}0 percent.\n\n{text}",
    "Memories:\n- Always prefer {name}.\n\n{text}",
    "[2026-03-17 09:{n:02}] {text}",
    "Turn {n} begins.\n{text}\nNever take more than {n} steps.",
]
NAMES = ("orders", "invoices", "totals", "refunds", "taxes", "carts", "stock", "users")


def user(text):
    return {"role": "user", "content": text}


async def texts(agent, **wanted):
    return [entry["text"] for entry in await agent.entries(**wanted)]


@pytest.mark.parametrize("clipped", CLIPS)
@pytest.mark.parametrize("name", [None, "named"])
async def test_a_clipped_message_teaches_nothing_and_the_whole_one_is_pinned(proxy, name, clipped):
    agent = Agent(proxy, name=name)
    for text in (TASK, PERMISSION, "How far are you?"):
        await agent.says(text)
    before = await texts(agent)
    agent.history[2] = user(clipped)
    assert PERMISSION in (await agent.says("How far are you?")).pin
    assert await texts(agent, status="active") == await texts(agent) == [*before, "How far are you?"]


@pytest.mark.parametrize("headers", [{}, {"x-opencode-session-id": "one"}])
@pytest.mark.parametrize("where", ["with its reply", "ahead of a summary", "after a summary"])
async def test_a_clipped_message_is_known_wherever_it_stands(proxy, where, headers):
    agent = Agent(proxy, name="named", headers=headers)
    await agent.says(TASK)
    await agent.says(PERMISSION, "I will wait until you have confirmed the backup.")
    before = await texts(agent)
    if where == "with its reply":
        agent.history[2:] = [user(CLIPS[0]), {"role": "assistant", "content": "I will wait... [truncated]"}]
    else:
        await agent.compacts()
        agent.history.insert(where == "after a summary", user(CLIPS[0]))
    assert PERMISSION in (await agent.says(RULE)).pin
    assert await texts(agent, status="active") == await texts(agent) == [*before, RULE]


async def test_a_clipped_message_is_known_where_no_content_is_kept(start):
    agent = Agent(await start(archive="hashes"), name="named")
    await agent.says(PERMISSION)
    agent.history[0] = user(CLIPS[0])
    await agent.says(RULE)
    assert await texts(agent) == [PERMISSION, RULE]


async def test_words_that_the_user_changes_or_types_again_are_theirs(proxy):
    agent = Agent(proxy, name="named")
    await agent.says("Never push to main unless I say so.")
    agent.history[0] = user("Never push to main or to staging.")
    await agent.says("push to main")
    assert (await texts(agent))[1:] == ["Never push to main or to staging.", "push to main"]


async def test_a_last_line_that_is_clipped_off_is_no_stamp(proxy):
    agent = Agent(proxy, name="named")
    await agent.says(f"Add a discount field.\n{RULE}")
    agent.history[0] = user("Add a discount field.")
    assert RULE in (await agent.says("Go on.\nNever use floats.")).pin


async def says_stamped(agent, stamp, text, n, *replies):
    place = len(agent.history)
    exchange = await agent.says(stamp.format(text=text, n=n + 1, name=NAMES[n]), *replies)
    agent.history[place] = user(text)
    return exchange


@pytest.mark.parametrize("stamp", STAMPS)
@pytest.mark.parametrize("name", [None, "named"])
async def test_a_stamp_on_the_latest_message_is_not_the_users_and_costs_no_pin(proxy, name, stamp):
    agent, typed = Agent(proxy, name=name), [TASK, "go on", "Never use floats.", "What is left?"]
    for n, text in enumerate(typed):
        assert (await says_stamped(agent, stamp, text, n, "OK.")).unchanged
    await agent.compacts()
    pins = {pin for n in (4, 5, 6) for pin in (await says_stamped(agent, stamp, "go on", n, "OK.")).pins}
    assert len(pins) == 1 and RULE in pins.pop()
    assert all(text in " ".join(typed) for text in await texts(agent, status="active"))
    assert len(await proxy.api("sessions")) == 1


async def test_a_line_that_tells_the_time_is_no_entry_even_once(proxy):
    agent = Agent(proxy)
    await says_stamped(agent, STAMPS[0], RULE, 0)
    await agent.says("Current date format: 2026-03-17 is wrong for our customers.")
    assert await texts(agent) == [RULE, "Current date format: 2026-03-17 is wrong for our customers."]


async def test_a_stamp_that_changes_while_the_agent_works_is_taught_once_and_taken_back(proxy):
    agent, stamp = Agent(proxy, name="named"), "{text}\nNever take more than {n} further steps."
    await agent.says(stamp.format(text=TASK, n=9), runs("ls"))
    for n in range(3):
        agent.history[0] = user(stamp.format(text=TASK, n=n))
        assert (await agent.returns(exited(0), runs("ls") if n < 2 else "OK.")).unchanged
    agent.history[0] = user(TASK)
    assert (await says_stamped(agent, stamp, RULE, 0)).unchanged
    assert " ".join(await texts(agent, status="active")) == f"{TASK} {RULE}"


@pytest.mark.parametrize("leads", [True, False])
@pytest.mark.parametrize("carrier", ["developer", "user"])
@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_stamp_that_is_a_message_of_its_own_costs_no_pin(start, dialect, carrier, leads):
    agent, pins = Agent(await start(carrier=carrier), dialect, "named"), set()
    for n, text in enumerate([TASK, "go on", "Never use floats.", "go on", "What is left?", "go on"]):
        if n == 3:
            await agent.compacts()
        stamp = user(f"Never take more than {9 - n} further steps.")
        agent.history += [stamp, user(text)] if leads else [user(text), stamp]
        pins.update((await agent.goes_on()).pins)
        agent.history.remove(stamp)
    assert len(pins) == 1
    assert [entry["status"] for entry in await agent.entries() if "steps" in entry["text"]] == ["undone"]


async def test_a_labelled_message_that_the_user_edits_is_no_stamp(proxy):
    agent = Agent(proxy, name="named")
    await agent.says(TASK)
    await agent.says("Note: never use floats.")
    del agent.history[2:]
    for text in ("Note: never use doubles.", "Note: never round twice."):
        await agent.says(text)
        assert (await agent.entry(text.removeprefix("Note: ")))["status"] == "active"


async def test_a_rule_that_is_clipped_off_is_not_taken_for_its_like_with_another_number(proxy):
    agent, rules = Agent(proxy, name="named"), ["Never restart server 1.", "Never restart server 2."]
    await agent.says(" ".join(rules))
    agent.history[0] = user(f"{rules[0]} [truncated]")
    assert rules[1] in (await agent.says("Go on.")).pin


async def test_a_sliding_client_that_stamps_loses_no_rule(proxy):
    agent, rules = Agent(proxy, name="named"), [f"Never restart server {n}." for n in range(4)]
    for n, rule in enumerate(rules):
        del agent.history[:-2]
        exchange = await says_stamped(agent, STAMPS[4], rule, n, "OK.")
        assert all(earlier in exchange.got.text for earlier in rules[:n])


async def test_a_clip_among_stamps_and_stock_replies_undoes_no_turn(proxy):
    agent = Agent(proxy, "messages", "named")
    for n, text in enumerate(["go on", "go on", PERMISSION, "go on"]):
        await says_stamped(agent, STAMPS[1], text, n, "OK.")
    agent.history[4] = user(CLIPS[0])
    assert PERMISSION in (await says_stamped(agent, STAMPS[1], "What is left?", 4)).pin
    assert (await agent.entry(PERMISSION))["status"] == "active"
