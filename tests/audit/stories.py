"""A short session with one compaction, and a look at what the files hold."""

import asyncio
import re
import subprocess
import sys
from datetime import UTC, datetime

from tests.support.agent import Agent, exited, runs

RULE = "Always confirm with me before sending any email."
TASK = f"Tidy up my inbox for the Okapi launch. {RULE}"
KEY = "sk-proj-4fJ8s0Qm2LzX7wYb1TnV9cRe"


async def story(proxy, name="story", output="nothing new", dialect="chat"):
    """Five requests: two turns, a compaction, and two turns in the next window."""
    agent = Agent(proxy, dialect, name)
    await agent.says(TASK, runs("ls"))
    await agent.returns(exited(0, output), "The inbox has forty threads.")
    await agent.compacts()
    await agent.says("What is next?", runs("ls"))
    await agent.returns(exited(0), "The drafts are next.")
    return agent


async def moment():
    """A time that lies strictly between what came before and what comes after."""
    await asyncio.sleep(0.003)
    now = datetime.now(UTC).isoformat()
    await asyncio.sleep(0.003)
    return now


def on_disk(home):
    # In another process: closing a file here would drop this one's locks on the database.
    read = "import sys, pathlib; [sys.stdout.buffer.write(p.read_bytes()) for p in pathlib.Path(sys.argv[1]).rglob('*') if p.is_file()]"  # noqa: E501
    return subprocess.run([sys.executable, "-c", read, home], capture_output=True, check=True).stdout


def left_of(home, *words):
    files = on_disk(home)
    return [word for word in words if re.search(re.escape(word.encode()), files)]
