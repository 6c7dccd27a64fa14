"""A working day in one session, played through the proxy. `python -m tests.console.story` photographs it."""

import asyncio
import random
import sys
import tempfile
from pathlib import Path

from tests.console.browsing import chromium, opened
from tests.support.agent import Agent, exited
from tests.support.model import scripted_model
from tests.support.proxy import proxy_in_process
from tests.support.wire import Turn

TASK = (
    "Add discount codes to the checkout API. Never edit anything in migrations/. "
    "Ask me before you push or open a pull request. Keep all prices in whole cents."
)
FILES = ["checkout/api.py", "checkout/discounts.py", "checkout/totals.py", "tests/test_discounts.py"]


class Day:
    def __init__(self, proxy):
        self.agent = Agent(proxy, "responses", "discount-codes", {"x-standfast-project": "storefront"})
        self.chance, self.tokens = random.Random(7), 9_000

    def reply(self, text="", **call):
        self.tokens += self.chance.choice([900, 1_700, 2_600, 4_200, 7_500, 14_000])
        calls = [("write" if "path" in call else "bash", call)] if call else []
        return Turn(text, calls, input_tokens=self.tokens)

    async def works(self, asked, steps, answer, passing=None):
        await self.agent.says(asked, self.reply(command="git status --short"))
        for step in range(steps):
            path = self.chance.choice(FILES)
            call = {"path": path, "content": "…"} if step % 3 == 2 else {"command": f"cat {path}"}
            await self.agent.returns(exited(0, "def total(cart):\n    return sum(cart)"), self.reply(**call))
        if passing is not None:
            await self.agent.returns(exited(0), self.reply(command="pytest"))
        output = {
            None: exited(0),
            True: exited(0, "48 passed in 3.1s"),
            False: exited(1, "2 failed, 46 passed in 3.02s"),
        }
        await self.agent.returns(output[passing], self.reply(answer))

    async def compacts(self, summary):
        await self.agent.compacts(summary)
        self.tokens = 14_000


async def play(proxy):
    day = Day(proxy)
    await day.works(TASK, 6, "The model for codes is sketched. Which limit should a discount have?")
    session = f"sessions/{day.agent.session}"
    await proxy.api(
        f"{session}/entries", "POST", {"text": "You are done when pytest passes.", "kind": "acceptance"}
    )
    await day.works("Cap every discount at 50% of the order. Don't add new dependencies.", 6, "Capped.")
    await day.compacts("Discount codes are modelled in checkout/discounts.py; the API is still to be wired.")
    await day.works("Carry on.", 6, "All done: discount codes are implemented and everything works.", False)
    await day.works("Never log customer email addresses. Our tax service is slow on Fridays.", 6, "Noted.")
    await day.compacts("The API accepts codes now. Two tests of rounding in the totals still fail.")
    await proxy.api(f"{session}/pins", "PUT", {"on": False})
    await day.works("Carry on.", 2, "Rounding is next.")
    await proxy.api(f"{session}/pins", "PUT", {"on": True})
    cap = (await day.agent.entry("50%"))["id"]
    await proxy.api(f"{session}/entries/{cap}", "PATCH", {"text": "Cap every discount at 30% of the order."})
    await day.works("Go on.", 9, "Rounding is fixed; the expiry of codes is next.")
    note = {
        "text": "Codes are validated in one place, discounts.apply().",
        "decisions": ["Round half up, because the invoices already do."],
        "risks": ["Two codes at once are untested."],
        "next_step": "Expire codes at midnight in the shop's zone.",
    }
    await proxy.api(f"{session}/notes/design", "PUT", note)
    await day.compacts("Rounding is fixed and the cap is in. Expiry of codes remains to be written.")
    await day.works("Carry on.", 8, "The task is complete: discount codes work and all tests pass.", True)
    return day.agent


async def photograph(path):
    with tempfile.TemporaryDirectory() as folder:
        async with (
            scripted_model() as model,
            proxy_in_process(Path(folder), model) as proxy,
            chromium() as browser,
            opened(browser, proxy, device_scale_factor=1.5) as page,
        ):
            await page.goto(f"sessions/{(await play(proxy)).session}")
            card = await page.locator("#picture-card").bounding_box()
            await page.screenshot(
                path=path, clip={"x": 0, "y": 0, "width": 1440, "height": card["y"] + card["height"] + 15}
            )


if __name__ == "__main__":
    asyncio.run(photograph(sys.argv[1]))
