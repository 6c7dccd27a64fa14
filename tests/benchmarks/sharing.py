"""How much disk content takes that many sessions repeat: python -m tests.benchmarks.sharing

The image is random and the prompt is random words, so the figures owe little to compression.
"""

import asyncio
import base64
import random
import string
import tempfile
from contextlib import closing
from pathlib import Path

from ledger.store.audit.erasure import scrub
from proxy.home import open_database
from tests.support.agent import Agent
from tests.support.model import scripted_model
from tests.support.proxy import proxy_in_process


def prose(size, seed=0):
    chance = random.Random(seed)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(5000)]
    lines = (" ".join(chance.choices(words, k=12)) for _ in range(size // 40))
    return "\n".join(lines)[:size]


def with_image(text, size):
    url = f"data:image/png;base64,{base64.b64encode(random.Random(0).randbytes(size)).decode()}"
    return [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]


async def forks_of(agent, opening, forks):
    """The agent's session, and then each of its forks."""
    await agent.says(opening, "It shows a plan of a house with a long and narrow garden. " * 3)
    others = [agent.copy() for _ in range(forks)]
    await agent.says("Where is the kitchen?")
    await agent.says("And the stairs?")
    for number, fork in enumerate(others):
        await fork.says(f"Count the windows of room {number} instead.")
    assert len({one.session for one in (agent, *others)}) == forks + 1
    return [agent, *others]


async def image_in_forks(proxy):
    await forks_of(Agent(proxy), with_image("What does this show?", 2_000_000), 5)


async def one_shots(proxy, instructions="", document="", requests=3000):
    for number in range(requests):
        agent = Agent(proxy)
        agent.instructions = instructions
        await agent.says(f"{document}Classify ticket {number}.")
        proxy.model.received.clear()


CASES = {
    "A 2 MB image in a session and its five forks": image_in_forks,
    "3,000 one-shot requests with no long prompt": one_shots,
    "The same, with 100 KB of instructions": lambda proxy: one_shots(proxy, instructions=prose(100_000)),
    "300, with 100 KB ahead of each question": lambda proxy: one_shots(proxy, "", prose(100_000), 300),
}


async def measure(play):
    with tempfile.TemporaryDirectory() as folder:
        async with scripted_model() as model, proxy_in_process(Path(folder), model) as proxy:
            await play(proxy)
        with closing(open_database(Path(folder))) as database:
            assert scrub(database)
            return Path(database.where).stat().st_size


if __name__ == "__main__":
    for case, play in CASES.items():
        print(f"{asyncio.run(measure(play)) / 1e6:8.1f} MB  {case}", flush=True)
