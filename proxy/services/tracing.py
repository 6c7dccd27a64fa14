"""Sends a span for each request to an OTLP receiver, under OpenTelemetry's conventions for generative AI."""

import json
import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from itertools import takewhile
from urllib.parse import urlsplit

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ledger.language.masking import clipped, masked_slice
from ledger.prompt import FROM_MODEL, Item, Reply
from proxy.log import Throttle, log, notify
from proxy.pipeline.attempt import Attempt, UpstreamReply

Attributes = dict[str, str | int | float | bool | None]

_PATH = "/v1/traces"
_SECONDS = 5
_MOST_MESSAGES, _MOST_CHARACTERS = 16, 8000
# By the end of the upstream's host. Any other is named for the API that it speaks, as the conventions ask.
_PROVIDERS = {
    "openai.azure.com": "azure.ai.openai",
    "aiplatform.googleapis.com": "gcp.vertex_ai",
    "googleapis.com": "gcp.gemini",
    "api.anthropic.com": "anthropic",
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral_ai",
    "api.x.ai": "x_ai",
}
_MAKERS = {"messages": "anthropic", "gemini": "gcp.gen_ai"}


class _Exporter(OTLPSpanExporter):
    """The library's own log lines show the URL, which may hold a key, so a failure is told here."""

    _throttle = Throttle(300)

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        result = SpanExportResult.FAILURE
        try:
            result = super().export(spans)
        finally:
            if result is SpanExportResult.FAILURE and self._throttle.allows():
                log.warning("Spans did not reach the OTLP receiver, and are lost. Check `otlp_url`.")
        return result


class Tracing:
    def __init__(self, url: str, *, content: bool) -> None:
        logging.getLogger("opentelemetry").addHandler(logging.NullHandler())
        parts = urlsplit(url)
        endpoint = parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
        resource = Resource.create({"service.name": "standfast", "service.version": version("standfast")})
        # The provider stays ours alone: the global one would also carry the MCP library's spans.
        # The default sampler would let a client's `traceparent` keep its requests out of the export.
        self._provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(_Exporter(endpoint, timeout=_SECONDS)))
        self._tracer, self._content = self._provider.get_tracer("standfast"), content
        self._thread = ThreadPoolExecutor(1, "tracing")

    def settled(self, attempt: Attempt, upstream_reply: UpstreamReply, reply: Reply) -> None:
        ended = time.time_ns()
        began = ended - int(
            1e9 * (time.perf_counter() - (upstream_reply.forwarded or attempt.client.arrived))
        )
        self._thread.submit(notify, [self._record], attempt, upstream_reply, reply, began, ended)

    def close(self) -> None:
        self._thread.shutdown()
        self._provider.shutdown()

    def _record(
        self, attempt: Attempt, upstream_reply: UpstreamReply, reply: Reply, began: int, ended: int
    ) -> None:
        found = _attributes(attempt, upstream_reply, reply)
        if self._content and attempt.request:
            found |= _content(attempt.request.prompt.items, reply)
        parent = {"traceparent": attempt.client.headers.get("traceparent", "")}
        span = self._tracer.start_span(
            f"{found['gen_ai.operation.name']} {found['gen_ai.request.model']}".strip(),
            TraceContextTextMapPropagator().extract(parent),
            SpanKind.CLIENT,
            {name: value for name, value in found.items() if value is not None and value != ""},
            start_time=began,
        )
        if found["error.type"]:
            span.set_status(StatusCode.ERROR)
        span.end(ended)


def _attributes(attempt: Attempt, upstream_reply: UpstreamReply, reply: Reply) -> Attributes:
    client, usage, status = attempt.client, reply.usage, upstream_reply.status
    prompt, server = attempt.request and attempt.request.prompt, urlsplit(client.url)
    by_host = (name for end, name in _PROVIDERS.items() if (server.hostname or "").endswith(end))
    streamed = client.transport == "ws" or "event-stream" in upstream_reply.content_type
    waited = upstream_reply.first_byte - upstream_reply.forwarded
    broken = {"failed": "error_reply", "open": "unfinished"}.get(reply.state)
    return {
        "gen_ai.operation.name": "generate_content" if client.dialect.name == "gemini" else "chat",
        "gen_ai.provider.name": next(by_host, _MAKERS.get(client.dialect.name, "openai")),
        "gen_ai.conversation.id": attempt.session,
        "gen_ai.conversation.compacted": bool(attempt.sent and attempt.sent.view.window) or None,
        "gen_ai.request.model": clipped(prompt.model) if prompt else "",
        "gen_ai.request.stream": streamed or None,
        "gen_ai.response.id": clipped(reply.id),
        "gen_ai.response.time_to_first_chunk": waited if streamed and upstream_reply.first_byte else None,
        "gen_ai.usage.input_tokens": usage.input or None,
        "gen_ai.usage.output_tokens": usage.output or None,
        "gen_ai.usage.cache_read.input_tokens": usage.cached or None,
        "gen_ai.usage.cache_write.input_tokens": usage.written or None,
        "server.address": server.hostname,
        "server.port": server.port or (80 if server.scheme in ("http", "ws") else 443),
        "http.response.status_code": status,
        "error.type": str(status) if status >= 400 else broken,
        "user.name": client.user,
        "standfast.request.id": attempt.id or None,
        "standfast.request.kind": attempt.kind,
        "standfast.client": prompt.client if prompt else None,
        "standfast.pins": len(attempt.sent.view.anchors) if attempt.sent else None,
    }


def _content(items: Sequence[Item], reply: Reply) -> Attributes:
    """Only what is new since the model last spoke, or each span would repeat the whole history."""
    new = list(takewhile(lambda item: item.role not in FROM_MODEL, reversed(items[-_MOST_MESSAGES:])))
    roles = {"system": "system", "result": "tool"}
    asked = [{"role": roles.get(item.role, "user"), "parts": [_part(item)]} for item in reversed(new)]
    parts = [_part(item) for item in reply.items[:_MOST_MESSAGES]]
    reason = {"complete": "stop" if reply.ends_turn else "tool_call", "incomplete": "length"}
    answered = [{"role": "assistant", "parts": parts, "finish_reason": reason.get(reply.state, "error")}]
    return {
        "gen_ai.input.messages": json.dumps(asked),
        "gen_ai.output.messages": json.dumps(answered) if parts else None,
    }


def _part(item: Item) -> dict[str, str]:
    text = masked_slice(item.text, 0, _MOST_CHARACTERS)
    if item.role == "call":
        return {"type": "tool_call", "id": item.call_id, "name": item.tool, "arguments": text}
    if item.role == "result":
        return {"type": "tool_call_response", "id": item.call_id, "response": text}
    return {"type": "text", "content": text}
