"""Old history may set out while the ledger commits. Nothing new ever does."""

import asyncio
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ledger.errors import LedgerError
from ledger.store.store import Transaction
from proxy.pipeline.steps import admitting
from proxy.relay.upstream import Upstream
from rewriters.pins.splice import Edit
from tests.faults.test_ledger import LATER_RULE, RULE
from tests.support import wire
from tests.support.agent import DIALECTS, Agent, runs


@pytest.fixture
def early(monkeypatch):
    """What each head start has sent of its body."""
    sent, begin = [], Upstream.begin

    def watched(self, url, headers, body, most):
        if begun := begin(self, url, headers, body, most):
            whole = b"".join(body)
            sent.append(whole[: len(whole) - sum(map(len, begun.rest))])
        return begun

    monkeypatch.setattr(Upstream, "begin", watched)
    return sent


async def at_work(proxy, dialect="chat", size=30_000):
    agent = Agent(proxy, dialect, "s")
    await agent.says(RULE)
    await agent.compacts()
    await agent.says("Carry on.", runs("cat a.txt"))
    await agent.returns("old " * (size // 4), runs("cat b.txt"))
    return agent, await agent.returns("Seen before.", runs("cat c.txt"))


@pytest.mark.parametrize("size", [30_000, 3_000_000])
@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_tool_step_arrives_whole_and_only_its_old_part_went_ahead(start, early, dialect, size):
    agent, before = await at_work(await start(reminder_tokens=0), dialect, size)
    early.clear()
    step = await agent.returns("Brand new.")
    assert (step.status, step.pins, json.loads(step.sent)["model"]) == (200, before.pins, "m")
    assert step.got.context[: len(before.got.context)] == before.got.context and "Brand new." in step.got.text
    (ahead,) = early
    assert len(ahead) > 16_000 and step.got.raw.startswith(ahead) and before.got.raw.startswith(ahead)


async def test_the_users_words_wait_for_the_commit_with_all_the_rest(proxy, early):
    agent, _ = await at_work(proxy)
    await agent.returns("Done.")
    early.clear()
    assert (await agent.says(LATER_RULE)).status == 200 and not early


async def test_where_a_failure_means_refusal_nothing_goes_ahead(start, early):
    agent, _ = await at_work(await start(on_error="refuse"))
    assert (await agent.returns("Done.")).status == 200 and not early


async def test_after_a_failed_commit_the_request_sets_out_afresh_and_arrives_once(proxy, early, monkeypatch):
    agent, before = await at_work(proxy)
    received = len(proxy.model.received)
    early.clear()

    def fails(_):
        raise LedgerError("The disk is full.")

    monkeypatch.setattr(Transaction, "save", fails)
    step = await agent.returns("Brand new.")
    await asyncio.sleep(0.05)
    assert (step.status, step.pins, await proxy.health()) == (200, before.pins, "degraded")
    assert (len(early), len(proxy.model.received)) == (1, received + 1)


@pytest.mark.parametrize("taken_out", [100, 9000, 29_000])
async def test_an_edit_that_shortens_the_old_part_lets_nothing_new_slip_ahead(
    proxy, early, monkeypatch, taken_out
):
    agent, _ = await at_work(proxy)
    edits_for = admitting.edits_for

    def shortening(session, request, *more):
        at = request.scan.body.index(b"old old")
        return [*edits_for(session, request, *more), Edit(at, at + taken_out, b"")]

    monkeypatch.setattr(admitting, "edits_for", shortening)
    early.clear()
    step = await agent.returns("Brand new.")
    assert ("Brand new." in step.got.text, await proxy.health()) == (True, "ok")
    assert [b"Brand" in ahead for ahead in early] == [False] * (taken_out < 10_000)


async def test_a_refusal_that_comes_during_the_commit_reaches_the_client(start, monkeypatch):
    refusing, save = threading.Event(), Transaction.save
    reply = json.dumps(wire.WHOLE["chat"](runs("cat a.txt"), "0" * 16, 1)).encode()

    class Impatient(BaseHTTPRequestHandler):
        protocol_version, wbufsize = "HTTP/1.1", -1

        def do_POST(self):
            refuses = self.close_connection = refusing.is_set()
            if not refuses:
                self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.1 %d -\r\n" % (429 if refuses else 200))
            self.wfile.write(b"content-length: %d\r\n\r\n%b" % (len(reply), reply))
            self.wfile.flush()

    def slow(transaction):
        time.sleep(0.2)
        save(transaction)

    with ThreadingHTTPServer(("127.0.0.1", 0), Impatient) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        agent = Agent(await start(upstream=f"http://127.0.0.1:{server.server_port}/v1"), name="s")
        await agent.says(RULE)
        for output in ("old " * 5000, "Seen before."):
            await agent.returns(output)
        refusing.set()
        monkeypatch.setattr(Transaction, "save", slow)
        status = (await agent.returns("Brand new.")).status
        server.shutdown()
    assert status == 429
