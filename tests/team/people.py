"""A team's server, and the people who use it."""

import asyncio
from dataclasses import dataclass

from yarl import URL

from tests.support.agent import Agent
from tests.support.proxy import Proxy

HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello."}]}


@dataclass
class Person:
    proxy: Proxy
    name: str
    token: str

    @property
    def as_key(self):
        return {"authorization": f"Bearer {self.token}"}

    def agent(self, dialect="chat", name=None):
        """One that brings a provider key of its own."""
        return Agent(self.proxy, dialect, name, {"x-standfast-token": self.token})

    async def api(self, path, method="GET", body=None, status=200):
        return await self.proxy.api(path, method, body, status, self.token)

    async def send(self, path="/v1/chat/completions", body=HELLO, method="POST"):
        """With the token as the API key."""
        return await send(self.proxy, path, body, self.as_key, method)

    def socket(self):
        return self.proxy.http.ws_connect(f"{self.proxy.url}/v1/responses", headers=self.as_key)


class Team:
    KEY = "the-servers-own-provider-key"

    def __init__(self, proxy):
        self.proxy, self.model = proxy, proxy.model

    async def add(self, name, role="member"):
        added = await self.proxy.api("users", "POST", {"name": name, "role": role})
        return Person(self.proxy, name, added["token"])


@dataclass
class Answer:
    status: int
    headers: dict
    body: dict


async def send(proxy, path, body=HELLO, headers=None, method="POST"):
    sent = {"data": body} if isinstance(body, bytes) else {"json": body if method == "POST" else None}
    async with proxy.http.request(
        method, URL(proxy.url + path, encoded=True), headers=headers, **sent
    ) as reply:
        is_json = reply.content_type == "application/json"
        return Answer(reply.status, reply.headers, await (reply.json() if is_json else reply.text()))


async def turn(socket, **fields):
    """Ask for a response on a WebSocket, and give its last event."""
    await socket.send_json({"type": "response.create", "model": "m", "input": "Hello.", **fields})
    while (event := await socket.receive_json())["type"] not in ("response.completed", "error"):
        pass
    return event


async def until(check):
    async with asyncio.timeout(60):
        while not await check():
            await asyncio.sleep(0.05)
