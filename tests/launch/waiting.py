"""Stand-in agents that wait under `standfast run`, and ways to wait for the proxy."""

import asyncio
import socket
import sys

from proxy.presence import find_server
from tests.support.proxy import STANDFAST, environment

ASK = """
import json, os, sys, urllib.request
def ask():
    body = {"model": "m", "tools": [], "messages": [{"role": "user", "content": "Never edit migrations/."}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    print(json.load(urllib.request.urlopen(url, json.dumps(body).encode()))["choices"][0]["message"]["content"])
"""


async def waiting_agent(home, env, code, *flags):
    """An agent that has started, and goes on with `code` when its input closes."""
    script = f"{ASK}\nprint('up', flush=True)\nsys.stdin.read()\n{code}"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(
        *STANDFAST,
        "run",
        *flags,
        "--",
        sys.executable,
        "-c",
        script,
        env=environment(home, **env),
        start_new_session=True,
        **pipes,
    )
    assert await process.stdout.readline() == b"up\n", await process.stderr.read()
    return process


async def stops(home):
    async with asyncio.timeout(60):
        while (home / "server.json").exists():
            await asyncio.sleep(0.05)


async def replaced(home, old, by=None):
    """The proxy that takes the place of another."""
    async with asyncio.timeout(120):
        while True:
            server = await asyncio.to_thread(find_server, home)
            if server and server.pid != old and by in (None, server.started_by):
                return server
            await asyncio.sleep(0.05)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
