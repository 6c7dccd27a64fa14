"""Agents that name their model and folder, and replies with the usage that each provider spells."""

from urllib.parse import urlencode

from aiohttp import web

from tests.support import wire
from tests.support.agent import Agent
from tests.support.wire import Turn


class Worker(Agent):
    def __init__(self, proxy, dialect="chat", name=None, headers=None, *, model="gpt-5", folder=None):
        super().__init__(
            proxy, dialect, name, (headers or {}) | ({"x-standfast-project": str(folder)} if folder else {})
        )
        self.model = model

    def body(self, *arguments, **keywords):
        return super().body(*arguments, **keywords) | {"model": self.model}


def using(dialect, usage, **more):
    """A whole reply with exactly this `usage`."""
    reply = wire.WHOLE[dialect](Turn("That is looked at."), str(id(usage)), 0)
    return web.json_response(reply | {"usage": usage} | more)


async def talked(proxy, *lines, **options):
    """Each line is what the user types, or that and the agent's reply."""
    agent = Worker(proxy, **options)
    for line in lines:
        await agent.says(*([line] if isinstance(line, str) else line))
    return agent


async def found(proxy, search="", **filters):
    return await proxy.api(f"sessions?{urlencode({'search': search} | filters)}")


async def ids(proxy, search="", **filters):
    return [one["id"] for one in await found(proxy, search, **filters)]
