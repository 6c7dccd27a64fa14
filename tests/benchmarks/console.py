"""How the console's pages fare on a session of 2,000 requests and 300 entries, against one of 60 and 10.

Run `python -m tests.benchmarks.console [FOLDER]`. A folder gets screenshots of the large session.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.console.browsing import chromium, opened
from tests.support.agent import Agent, exited, runs
from tests.support.model import scripted_model
from tests.support.proxy import proxy_in_process

REDRAW = """() => {
  const picture = document.getElementById("picture"), start = performance.now();
  for (let i = 0; i < 50; i++) picture.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowLeft"}));
  return (performance.now() - start) / 50;
}"""


async def work(proxy, requests, entries):
    agent, added = Agent(proxy, name=f"{requests} requests"), 0
    await agent.says("Split the billing service into modules.", runs("ls"))
    for number in range(2, requests + 1):
        if number % 80 == 79:
            await agent.compacts()
        elif number % 80 == 0:
            await agent.says("Carry on.", runs("ls"))
        else:
            await agent.returns(exited(0), runs("ls"))
        while number % 20 == 0 and added < entries * min(2 * number / requests, 1):
            added += 1
            rule = {"text": f"Never rename the table ledger_{added}."}
            await proxy.api(f"sessions/{agent.session}/entries", "POST", rule)
    return agent.session


async def milliseconds(page, address):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        await page.goto(address)
        await page.locator("nav.tabs").wait_for()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


async def measure(home, shots):
    async with scripted_model() as model, proxy_in_process(home, model) as proxy:
        sessions = [await work(proxy, 60, 10), await work(proxy, 2000, 300)]
        async with chromium() as browser, opened(browser, proxy) as page:
            for tab in ("/contract", "/requests", "/history", "/notes", ""):
                small, large = [await milliseconds(page, f"sessions/{session}{tab}") for session in sessions]
                print(
                    f"{tab or 'picture':10} {small:5.0f} ms, then {large:5.0f} ms: {large / small:.1f} times"
                )
            if shots:
                await page.screenshot(path=f"{shots}/large.png", full_page=True)
            print(
                f"One move of the cursor redraws the large picture in {await page.evaluate(REDRAW):.1f} ms."
            )


def main():
    with tempfile.TemporaryDirectory() as home:
        asyncio.run(measure(Path(home), sys.argv[1] if sys.argv[1:] else None))


if __name__ == "__main__":
    main()
