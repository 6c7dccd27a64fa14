"""Transparent, carried, append-only, true and never across, over generated conversations that share a proxy."""

import asyncio
import copy
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.agent import DIALECTS, Agent, exited, runs, writes
from tests.support.model import PIN, pins_in, refusal, scripted_model, strings
from tests.support.proxy import proxy_in_process

ACTIONS = (
    *("rule", "rule", "chat", "tool", "slide", "undo", "retry", "restart", "twin", "rerun", "clip"),
    *("compact", "compact keeping", "compact mid-turn", "compact mid-turn whole"),
)
STAMPS = ("{}", "{}", "{}\n\nStep count: {} so far", "Always mind clock {1}.\n\n{0}")
MOST_PERSONS = 6
people = st.lists(
    st.tuples(st.sampled_from(DIALECTS), st.booleans(), st.sampled_from(STAMPS)), min_size=2, max_size=3
)
steps = st.lists(
    st.tuples(st.integers(0, MOST_PERSONS - 1), st.sampled_from(ACTIONS), st.text(max_size=12)),
    min_size=8,
    max_size=30,
)


def without_pins(value):
    if isinstance(value, str):
        return re.sub(rf"\n\n{PIN.pattern}|{PIN.pattern}\n\n", "", value, flags=re.DOTALL)
    if isinstance(value, list):
        return [
            without_pins(inner) for inner in value if not any(PIN.fullmatch(text) for text in strings(inner))
        ]
    return {key: without_pins(inner) for key, inner in value.items()} if isinstance(value, dict) else value


def is_typed(message):
    return message.get("role") == "user" and isinstance(message.get("content"), str)


class Person:
    def __init__(self, proxy, number, dialect, named, stamp):
        self.agent, self.stamp = Agent(proxy, dialect, f"person-{number}" if named else None), stamp
        self.named, self.done = named, []
        self.rules, self.secrets = [], set()
        self.last, self.last_turn = None, None

    def twin(self):
        """Someone with the same history so far, as when a cache has answered them."""
        twin = copy.copy(self)
        twin.agent, twin.last = self.agent.copy(), None
        twin.done, twin.rules, twin.secrets = list(self.done), list(self.rules), set(self.secrets)
        return twin

    def check(self, exchange, *, turn=True):
        sent, got = json.loads(exchange.sent), exchange.got
        assert without_pins(got.body) == sent if got.pins else exchange.unchanged
        assert len(set(got.pins)) == len(got.pins)
        assert set(re.findall(r"secret_\d+", got.text)) <= self.secrets
        if not turn:
            return
        history = sent.get("input") or sent.get("messages") or sent["contents"]
        if self.last and history[: len(self.last[0])] == self.last[0]:
            assert got.context[: len(self.last[1])] == self.last[1]
        self.last = history, got.context
        # Without a name, a history of nothing but stock phrases may rightly be taken for a new one.
        if self.named:
            assert [rule for rule in self.rules if rule not in got.text] == []
            assert not [pin for pin in got.pins if "[clipped]" in pin]

    async def says(self, text, serial, reply="OK."):
        place = len(self.agent.history)
        self.check(await self.agent.says(self.stamp.format(text, serial), reply))
        self.agent.history[place]["content"] = text

    async def does(self, action, noise, serial):
        agent, last_turn, self.last_turn = self.agent, self.last_turn, None
        self.done.append((action, noise, serial))
        if action in ("rule", "retry") or not agent.history:
            self.last_turn = len(agent.history)
            self.secrets.add(f"secret_{serial}")
            self.rules.append(f"Never touch secret_{serial} unless I say so")
            if action == "retry":
                await self.says(f"{self.rules[-1]}.", serial, refusal(500, "Try again."))
                agent.history.pop()
            await self.says(f"{self.rules[-1]}.", serial)
        elif action == "tool":
            await self.says("continue", serial, runs("ls"))
            self.check(await agent.returns(exited(0, noise), "OK."))
        elif action.startswith("compact mid-turn"):
            await self.says("continue", serial, writes(f"edit_{serial}.py"))
            agent.adds_result("Written.")
            self.check(await agent.compacts(flattened="whole" not in action), turn=False)
            self.check(resumed := await agent.goes_on("OK."))
            assert f"edit_{serial}.py" in resumed.got.text or not self.named
        elif action.startswith("compact"):
            keeps = action != "compact" and is_typed(agent.history[-2])
            self.check(await agent.compacts(keep=2 * keeps), turn=False)
            await self.says("continue", serial)
        elif action == "slide":
            starts = [index for index, message in enumerate(agent.history) if is_typed(message)]
            del agent.history[: starts[len(starts) // 2]]
            await self.says(f"What about number {serial}?", serial)
        elif action == "clip":
            for message in filter(is_typed, agent.history):
                message["content"] = message["content"].replace(" unless I say so.", "... [clipped]")
            await self.says(f"What about number {serial}?", serial)
        elif action == "undo" and last_turn and len(self.rules) > 1:
            del agent.history[last_turn:]
            self.rules.pop()
            await self.says(f"What about number {serial}?", serial)
        else:
            await self.says(f"continue {noise}", serial)


async def take_step(persons, who, action, noise, serial):
    person, room = persons[who % len(persons)], len(persons) < MOST_PERSONS
    if action == "twin" and room and not person.named:
        persons.append(person.twin())
    elif action == "rerun" and room:
        persons.append(Person(person.agent.proxy, len(persons), person.agent.dialect, False, person.stamp))
        for step in person.done[: 1 + serial % 4]:
            await persons[-1].does(*step)
    else:
        await person.does(action, noise, serial)
        # Twins share a session until they differ, and a window that one of them has closed keeps no pins.
        for other in persons:
            if other is not person and other.agent.session == person.agent.session:
                other.last = None


async def play(home, described, actions):
    async with scripted_model() as model:
        persons, remaining = [], list(enumerate(actions))
        while remaining:
            async with proxy_in_process(home, model) as proxy:
                persons = persons or [Person(proxy, number, *facts) for number, facts in enumerate(described)]
                for person in persons:
                    person.agent.proxy = proxy
                while remaining:
                    serial, (who, action, noise) = remaining.pop(0)
                    if action == "restart":
                        break
                    await take_step(persons, who, action, noise, serial)


@settings(max_examples=25)
@given(people, steps)
def test_only_pins_are_added_prefixes_are_kept_and_no_words_cross(described, actions):
    with TemporaryDirectory() as folder:
        asyncio.run(play(Path(folder), described, actions))


def test_the_checks_above_see_a_pin_in_each_of_its_forms():
    pin = '<standfast pin="1">x</standfast>'
    body = [{"content": f"a\n\n{pin}"}, {"content": f"{pin}\n\nb"}, {"role": "developer", "content": pin}]
    assert len(pins_in(body)) == 3
    assert without_pins(body) == [{"content": "a"}, {"content": "b"}]
