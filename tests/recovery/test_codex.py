import json
import re
import sys

import pytest
from aiohttp import web

from tests.support import wire
from tests.support.codex import FULL, Codex, request_kind, shell, summary_for
from tests.support.model import strings
from tests.support.proxy import ROOT, TOKEN
from tests.support.wire import Turn

LINE = "2026-03-14T09:26:53.589793Z ERROR req-7f3a9c21 gateway timed out after 30012 ms"


def server(proxy, transport):
    if transport == "http":
        return f'url = "{proxy.url}/_standfast/mcp"\nhttp_headers = {{ authorization = "Bearer {TOKEN}" }}'
    return (
        f'command = "{sys.executable}"\nargs = ["-m", "proxy", "mcp"]\ncwd = "{ROOT}"\n'
        f'env = {{ STANDFAST_HOME = "{proxy.home}" }}'
    )


def tool(name, **arguments):
    """Codex wants an MCP server's name beside the tool's."""
    reply = wire.responses(Turn(calls=[(name, arguments)]), name, 100)
    reply["output"][0]["namespace"] = "mcp__standfast"
    return web.Response(
        body=b"".join(map(wire.sse, wire.responses_events(reply))), content_type="text/event-stream"
    )


@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_a_log_line_from_window_1_comes_back_exactly_in_window_4(proxy, tmp_path, transport):
    config = (
        f"[mcp_servers.standfast]\nrequired = true\nstartup_timeout_sec = 120\n{server(proxy, transport)}"
    )
    codex = Codex(tmp_path, proxy, websocket=False, config=config)
    (codex.project / "app.log").write_text(f"boot\n{LINE}\nhalt\n")
    seen = []

    def read_hit(received):
        item, at = re.search(r"item (\d+) \(window 1, .*character (\d+)", seen[-1]).groups()
        return tool("read_history", item=int(item), start=int(at), length=len(LINE))

    # One reply that reports a full context closes each window.
    steps = iter(
        [
            Turn(calls=shell("true").calls, input_tokens=FULL),
            shell("cat app.log && rm app.log"),
            *[Turn(calls=shell("true").calls, input_tokens=FULL)] * 3,
            "I have looked around.",
            lambda _: tool("search_history", query="2026-03-14T req-7f3a9c21"),
            read_hit,
            "That is the line.",
        ]
    )

    def decide(received):
        if request_kind(received) == "compaction":
            return summary_for(received)
        seen.append("\n".join(strings(received.items[-1].get("output"))))
        step = next(steps)
        return step(received) if callable(step) else step

    proxy.model.decide = decide
    await codex.says("Find out why checkout is slow.")
    asked = len(proxy.model.received)
    await codex.says("When exactly did req-7f3a9c21 fail?")

    before = proxy.model.received[asked]
    assert "589793" not in before.text
    assert re.search(r"standfast://\w+/1/\d+", before.pins[-1])
    assert seen[-1].endswith(f"\n{LINE}")
    assert json.loads(proxy.model.last.body["client_metadata"]["x-codex-turn-metadata"])["window_number"] == 4
