"""Transparent, append-only and never across, over generated conversations that share a proxy."""

import asyncio
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.agent import DIALECTS, Agent, exited, runs
from tests.support.model import PIN, pins_in, refusal, scripted_model, strings
from tests.support.proxy import proxy_in_process

ACTIONS = ("rule", "rule", "chat", "tool", "compact", "compact keeping", "slide", "undo", "retry", "restart")
people = st.lists(st.tuples(st.sampled_from(DIALECTS), st.booleans()), min_size=2, max_size=3)
steps = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from(ACTIONS), st.text(max_size=12)), min_size=6, max_size=30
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
    return message.get("role") == "user" and isinstance(message["content"], str)


class Person:
    def __init__(self, proxy, number, dialect, named):
        self.agent, self.number = Agent(proxy, dialect, f"person-{number}" if named else None), number
        self.rules, self.last, self.last_turn = [], None, None

    def check(self, exchange, *, turn=True):
        sent, got = json.loads(exchange.sent), exchange.got
        assert without_pins(got.body) == sent if got.pins else exchange.unchanged
        assert len(set(got.pins)) == len(got.pins)
        assert set(re.findall(r"secret_(\d)_", got.text)) <= {str(self.number)}
        if not turn:
            return
        history = sent.get("input", sent.get("messages"))
        if self.last and history[: len(self.last[0])] == self.last[0]:
            assert got.context[: len(self.last[1])] == self.last[1]
        self.last = history, got.context
        # Without a name, a history of nothing but stock phrases may rightly be taken for a new one.
        if "x-standfast-session" in self.agent.headers:
            assert [rule for rule in self.rules if rule not in got.text] == []

    async def does(self, action, noise, serial):
        agent, last_turn, self.last_turn = self.agent, self.last_turn, None
        if action in ("rule", "retry") or not agent.history:
            self.last_turn = len(agent.history)
            self.rules.append(f"Never touch secret_{self.number}_{serial}.txt")
            if action == "retry":
                self.check(await agent.says(f"{self.rules[-1]}.", refusal(500, "Try again.")))
                agent.history.pop()
            self.check(await agent.says(f"{self.rules[-1]}.", "OK."))
        elif action == "tool":
            self.check(await agent.says("continue", runs("ls")))
            self.check(await agent.returns(exited(0, noise), "OK."))
        elif action.startswith("compact"):
            keeps = action != "compact" and is_typed(agent.history[-2])
            self.check(await agent.compacts(keep=2 * keeps), turn=False)
            self.check(await agent.says("continue", "OK."))
        elif action == "slide":
            starts = [index for index, message in enumerate(agent.history) if is_typed(message)]
            del agent.history[: starts[len(starts) // 2]]
            self.check(await agent.says(f"What about number {serial}?", "OK."))
        elif action == "undo" and last_turn and len(self.rules) > 1:
            del agent.history[last_turn:]
            self.rules.pop()
            self.check(await agent.says(f"What about number {serial}?", "OK."))
        else:
            self.check(await agent.says(f"continue {noise}", "OK."))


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
                    await persons[who % len(persons)].does(action, noise, serial)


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
