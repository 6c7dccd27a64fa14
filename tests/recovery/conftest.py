from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.proxy import TOKEN
from tests.support.wire import Turn


@asynccontextmanager
async def connected(proxy, token=TOKEN):
    headers = {"authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(f"{proxy.url}/_standfast/mcp", http_client=http)) as client,
    ):
        yield client


@pytest.fixture
def mcp():
    """Connects the official client to a proxy."""
    return connected


@pytest.fixture
def use():
    async def use(client, agent, tool, **arguments):
        """The model calls a tool, and the client runs it and returns the result."""
        await agent.says("Go on.", Turn(calls=[(f"standfast_{tool}", arguments)]))
        result = await client.call_tool(tool, arguments)
        text = result.content[0].text
        await agent.returns(text)
        return f"ERROR {text}" if result.is_error else text

    return use
