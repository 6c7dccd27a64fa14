"""The real proxy on a real port: inside the test's process, which is quick, or as `standfast serve`."""

import asyncio
import json
import os
import re
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from proxy.server.wiring import serving
from proxy.settings import Settings

TOKEN = "a-token-for-tests-0123456789abcdef"
STANDFAST = [sys.executable, "-m", "proxy"]
ROOT = Path(__file__).parents[2]


def environment(home, **extra):
    """Nothing of the developer's own settings or proxies, and nothing to download."""
    kept = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith("STANDFAST_") and not k.lower().endswith("_proxy")
    }
    own = {"STANDFAST_HOME": str(home), "STANDFAST_ADMIN_TOKEN": TOKEN, "STANDFAST_TOKENIZER": "estimate"}
    own["STANDFAST_NOTIFY"] = "off"
    return kept | own | {"COLUMNS": "200", "NO_COLOR": "1", "PYTHONPATH": str(ROOT)} | extra


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


async def standfast(home, *arguments, stdin=b"", cwd=None, **env):
    """Run a command as a person would."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(
        *STANDFAST, *map(str, arguments), env=environment(home, **env), cwd=cwd, **pipes
    )
    try:
        out, err = await asyncio.wait_for(process.communicate(stdin), 180)
    finally:
        if process.returncode is None:
            process.kill()
    return Ran(process.returncode, out.decode(), err.decode())


class Proxy:
    def __init__(self, home, model, http):
        self.home, self.model, self.http = home, model, http
        self.url = ""

    async def api(self, path, method="GET", body=None, status=200, token=TOKEN):
        headers = {"authorization": f"Bearer {token}"}
        async with self.http.request(
            method, f"{self.url}/_standfast/api/{path}", json=body, headers=headers
        ) as reply:
            assert reply.status == status, await reply.text()
            return await (reply.json() if reply.content_type == "application/json" else reply.read())

    async def health(self):
        async with self.http.get(f"{self.url}/_standfast/health") as reply:
            return (await reply.json())["status"]

    async def cli(self, *arguments, **options):
        return await standfast(self.home, *arguments, **options)


def client():
    return aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(total=120), connector=aiohttp.TCPConnector(force_close=True)
    )


@asynccontextmanager
async def proxy_in_process(home, model, **settings):
    fixed = {
        "home": home,
        "port": 0,
        "upstream": f"{model.url}/v1",
        "admin_token": TOKEN,
        "tokenizer": "estimate",
        "notify": [],
    }
    async with serving(Settings(**fixed | settings)) as app, client() as http:
        proxy = Proxy(home, model, http)
        proxy.url, proxy.app = app.url, app
        yield proxy


class ProxyProcess(Proxy):
    """`standfast serve`, for tests of what it prints and of what outlives it."""

    def __init__(self, home, model, http, flags, env):
        super().__init__(home, model, http)
        self.flags, self.env, self.process, self.port = flags, env, None, 0
        self.log_path = Path(f"{home}.{id(self)}.log")

    @property
    def log(self):
        return self.log_path.read_text()

    async def start(self):
        command = [
            *STANDFAST,
            "serve",
            "--port",
            str(self.port),
            "--upstream",
            f"{self.model.url}/v1",
            *self.flags,
        ]
        with self.log_path.open("ab") as log:
            seen = log.tell()
            self.process = await asyncio.create_subprocess_exec(
                *command, env=environment(self.home, **self.env), stdout=log, stderr=log
            )
        self.port = int((await self.logged(r"BASE_URL=https?://127\.0\.0\.1:(\d+)/", seen))[1])
        self.url = f"http://127.0.0.1:{self.port}"

    async def logged(self, pattern, start=0):
        """Wait for the log to show something."""
        for _ in range(3000):
            if found := re.search(pattern, self.log_path.read_bytes()[start:].decode(errors="replace")):
                return found
            assert self.process.returncode is None, self.log
            await asyncio.sleep(0.02)
        raise AssertionError(f"{pattern!r} never appeared in:\n{self.log}")

    async def kill(self):
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()

    async def restart(self):
        await self.kill()
        await self.start()


@asynccontextmanager
async def proxy_process(home, model, *flags, **env):
    async with client() as http:
        proxy = ProxyProcess(home, model, http, flags, env)
        try:
            await proxy.start()
            yield proxy
        finally:
            await proxy.kill()
