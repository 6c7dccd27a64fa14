"""Requests as OpenTelemetry spans, through a real collector."""

import asyncio
import json
import socket
from importlib.resources import files

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from tests.audit.stories import KEY, TASK
from tests.support.agent import Agent, exited, runs
from tests.support.model import refusal
from tests.team.people import until

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


class Collector:
    """Rotel takes the spans in, and passes them on to be read here."""

    def __init__(self):
        self.url, self.spans, self.raw = "", [], b""

    async def take(self, request):
        self.raw += (body := await request.read())
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return web.Response(content_type="application/x-protobuf")

    async def has(self, number):
        async def arrived():
            return len(self.spans) >= number

        await until(arrived)
        return sorted(self.spans, key=lambda span: span.start_time_unix_nano)


def attributes(span):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in span.attributes}


@pytest.fixture
async def collector(monkeypatch):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
    found, app = Collector(), web.Application()
    app.router.add_post("/v1/traces", found.take)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    async with Server(app) as sink:
        process = await asyncio.create_subprocess_exec(
            *(str(files("rotel") / "rotel-agent"), "start", "--otlp-http-endpoint", f"127.0.0.1:{port}"),
            *("--otlp-grpc-endpoint", "127.0.0.1:0", "--otlp-exporter-protocol", "http"),
            *("--otlp-exporter-endpoint", f"http://127.0.0.1:{sink.port}"),
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            assert b"Starting" in await process.stdout.readline()
            found.url = f"http://127.0.0.1:{port}"
            yield found
        finally:
            process.kill()
            await process.wait()


async def test_each_request_is_a_span_with_its_usage_and_none_of_its_words(start, collector):
    proxy = await start(otlp_url=collector.url)
    agent = Agent(proxy, "messages", headers={"traceparent": f"00-{TRACE}-{PARENT}-01"})
    await agent.says(TASK, "The Okapi mail is sorted.")
    await agent.compacts()
    await agent.says("What is next?", refusal(429, "Too fast for Okapi."))

    first, _, refused = await collector.has(3)
    record = (await agent.requests())[0]
    assert (first.name, first.kind) == ("chat m", Span.SPAN_KIND_CLIENT)
    assert (first.trace_id.hex(), first.parent_span_id.hex()) == (TRACE, PARENT)
    assert (
        attributes(first).items()
        >= {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "anthropic",
            "gen_ai.request.model": "m",
            "gen_ai.conversation.id": agent.session,
            "gen_ai.usage.input_tokens": record["usage"]["input"],
            "gen_ai.usage.output_tokens": record["usage"]["output"],
            "server.address": "127.0.0.1",
            "standfast.request.id": record["id"],
        }.items()
    )
    assert (first.status.code, refused.status.code) == (Status.STATUS_CODE_UNSET, Status.STATUS_CODE_ERROR)
    assert attributes(refused).items() >= {"error.type": "429", "gen_ai.conversation.compacted": True}.items()
    assert b"Okapi" not in collector.raw
    assert b"made-up-key" not in collector.raw


async def test_a_client_that_does_not_sample_its_trace_cannot_switch_the_spans_off(start, collector):
    proxy = await start(otlp_url=collector.url)
    await Agent(proxy, headers={"traceparent": f"00-{TRACE}-{PARENT}-00"}).says(TASK)
    await Agent(proxy).says("Hello.")
    assert (await collector.has(1))[0].trace_id.hex() == TRACE


async def test_content_is_sent_only_when_asked_for_and_then_masked(start, collector):
    agent = Agent(await start(otlp_url=f"{collector.url}/v1/traces", otlp_content=True))
    await agent.says(TASK, runs("cat .env"))
    await agent.returns(exited(0, f"OPENAI_API_KEY={KEY}"), "It is set.")

    first, second = map(attributes, await collector.has(2))
    assert json.loads(first["gen_ai.input.messages"])[-1]["parts"] == [{"type": "text", "content": TASK}]
    assert json.loads(first["gen_ai.output.messages"])[0]["parts"][0]["name"] == "bash"
    (result,) = json.loads(second["gen_ai.input.messages"])
    assert "OPENAI_API_KEY=[masked]" in result["parts"][0]["response"]
    assert KEY.encode() not in collector.raw


async def test_a_receiver_that_is_away_costs_no_request_and_is_logged(serve):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/a-key-in-the-path"
        proxy = await serve(STANDFAST_OTLP_URL=url, OTEL_BSP_SCHEDULE_DELAY="50")
        assert (await Agent(proxy).says("Hello.")).status == 200
        await proxy.logged("Spans did not reach the OTLP receiver")
    assert "`otlp_url`" in proxy.log.partition("What is kept")[2].partition("Spans")[0]
    assert "a-key-in-the-path" not in proxy.log
