"""The fuzz targets. Each takes any bytes, and asserts what must always hold."""

import json

from ledger.evidence.conditions import checks_for
from ledger.evidence.observation import Observation
from ledger.evidence.proof import check_run, weigh
from ledger.evidence.runners.outcome import Transcript
from ledger.evidence.stored import Proof
from ledger.guards.guard import Guard
from ledger.guards.matching import violations
from ledger.language.cutting.parts import parts_of
from ledger.language.masking import mask
from ledger.language.statements import unlabelled
from ledger.sessions.entry import Turn
from ledger.sessions.events import Pin
from ledger.sessions.view import Anchor
from ledger.turns.request_view import RequestView
from proxy.pipeline.attempt import Attempt, ClientRequest
from proxy.pipeline.tracker import Head, ReplyTracker, Settle
from rewriters.dialects import DIALECTS, sse
from rewriters.dialects.replies import read_reply
from rewriters.pins.splice import pin_edits
from rewriters.pins.splice import splice as apply
from rewriters.pins.spots import choose
from rewriters.request import read
from rewriters.retries.joining import Joiner, data_in
from rewriters.scan import Unreadable, shared_elements
from rewriters.tools import read_call, read_result
from rewriters.values import mapping, parsed
from rewriters.wrapper import pins_in, quote, wrap

PIN = Pin(1, "window", wrap(1, "window", ['fuzzed "pin" \\ 好']), 1, 0, 0)
CHECKS = checks_for("Finish only when pytest passes and ruff is clean.")


def _read(data, dialect, *earlier):
    try:
        return read(dialect, "/", {}, data, *earlier)
    except Unreadable:
        return None


def scan(data):
    """Whatever is read is JSON, and reading it after a body that it starts like gives the same."""
    for dialect in DIALECTS.values():
        if request := _read(data, dialect):
            found, whole = request.scan, json.loads(data.decode("utf-8-sig", "replace"))
            elements = [
                json.loads(data[a:b].decode(errors="replace"))
                for a, b in zip(found.starts, found.ends, strict=True)
            ]
            assert not elements or len(elements) == len(
                (whole[found.envelope] if found.envelope else whole)[dialect.array]
            )
            for end in found.ends[:2]:
                if earlier := _read(data[:end] + (b"]}}" if found.envelope else b"]}"), dialect):
                    assert _read(data, dialect, earlier, shared_elements(earlier.scan, data)) == request


def splice(data):
    """A pinned body is JSON that holds the pin, and taking the insertions out gives back the client's bytes."""
    for dialect in DIALECTS.values():
        if not (request := _read(data, dialect)):
            continue
        request_view = RequestView(list(range(len(request.prompt.items))), fresh_start=True)
        for carrier in ("developer", "system", "user"):
            if not (placed := choose(request, request_view, carrier, (), whole=True)):
                continue
            edits = pin_edits(request, request_view, [Anchor(1, *placed)], {1: PIN})
            pinned = apply(data, edits)
            assert "fuzzed" in json.dumps(json.loads(pinned.decode("utf-8-sig", "replace")))
            (edit,) = edits
            replaced = data[edit.start : edit.end]
            assert replaced in (b"", b"null")
            assert pinned[: edit.start] + replaced + pinned[edit.start + len(edit.data) :] == data


def track(data):
    """However a reply is cut into chunks, the client gets all of it, and the copy is the same and can be read."""
    size = 1 + (data[0] if data else 0) % 17
    for dialect in DIALECTS.values():
        tracker = ReplyTracker(Attempt(ClientRequest("", dialect, "http", "/", {}, b"", "", "user")))
        tracker.started(Head(200))
        passed, copy = b"", None
        for start in range(0, len(data) + 1, size):
            commands = tracker.received(data[start : start + size], last=start + size > len(data))
            if isinstance(commands[-1] if commands else None, Settle):
                copy = commands.pop().reply.body
                commands += tracker.settled("open", None)
            passed += b"".join(command.data for command in commands)
        assert passed == copy == data
        read_reply(dialect, 200, data)


def join(data):
    """No stream makes the joining of two attempts raise. Gemini's screen lets no call through that it stops."""
    events = sse.take_events(bytearray(data), len(data), flush=True)
    for dialect in DIALECTS.values():
        joiner = Joiner(dialect.seam(), frames=False)
        for _ in range(2):
            for event in events:
                joiner.feed(event)
            joiner.resume("[standfast] Sent the agent back.")
    gemini = DIALECTS["gemini"]
    screen = gemini.screen(lambda call, element: "Stopped.")
    passed = [
        out
        for event in events
        for out in screen.step(mapping(parsed(data_in(event, frames=False).decode(errors="replace"))))
    ]
    reply = gemini.reply(gemini.assemble([*passed, *screen.finish()])[0])
    assert not [said for said in reply.items if said.role == "call"]


def cut(data):
    """Statements are verbatim, and no text can close or forge the wrapper of the pin that quotes it."""
    text = data.decode(errors="replace")
    turn = Turn(parts_of(text), 0)
    for said in unlabelled(turn):
        assert turn.text[said.start : said.end] in text
    pin = wrap(1, "window", [quote(text)])
    assert pins_in(pin) == [pin]
    mask(text)


def match(data):
    """A command line that never names a check cannot verify one."""
    line = data.decode(errors="replace")
    action = read_call("run_shell", json.dumps({"command": line}))
    seen = Transcript(Observation(1, action, read_result(action, line, is_error=None, exit_code=0)))
    verified = weigh(CHECKS, Proof(), seen).status == "verified"
    assert not verified or "ruff" in line.lower().translate(str.maketrans("", "", "'\"\\$\n"))
    check_run(seen)
    violations(Guard(paths=("migrations/",), commands=("git push",)), action)


TARGETS = {target.__name__: target for target in (scan, splice, track, join, cut, match)}

_BODIES = [
    b'{"model":"m","instructions":"Be good.","input":[{"role":"user","content":[{"type":"input_text","text":"a\\n"}]},'
    b'{"type":"function_call","call_id":"c","name":"n","arguments":"{}"},{"type":"function_call_output","call_id":"c","output":"x"}]}',
    b'{"system":[{"type":"text","text":"s"}],"messages":[{"role":"system","content":"s"},{"role":"assistant","content":null},'
    b'{"role":"user","content":"caf\\u00e9 \\ud83d"}],"tools":[{"name":"t"}]}',
    b'{"input":"Hello","instructions":null,"system":null,"messages":[]}',
    b'{"contents":[{"parts":{"text":"a"}},{"role":"model","parts":[{"text":"b","thought":true}]},{"role":"model",'
    b'"parts":[{"functionCall":{"name":"n","args":{"a":1.0}}}]},{"role":"user","parts":[{"functionResponse":'
    b'{"name":"n","response":{"output":"x"}}},{"text":"c"}]}],"system_instruction":{"parts":[{"text":"s"}]}}',
    b'{"model":"m","request":{"contents":[{"role":"model","parts":[{"text":"a"}]},{"role":"model","parts":[]},'
    b'{"role":"user","parts":[{"text":"This is the Gemini CLI. "}]}],'
    b'"tools":[{"functionDeclarations":[]}]},"project":"p"}',
]
SEEDS = {
    "scan": _BODIES,
    "splice": _BODIES,
    "track": [
        b'event: x\r\ndata: {"type":"response.completed","response":{"id":"r",'
        b'"output":[{"type":"message","content":[]}]}}\r\n\r\n',
        b'data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"n"}}]}}]}\n\n'
        b"data: [DONE]\n\n",
        b'data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use"}}\n\n'
        b'data: {"type":"message_stop"}\n\n',
        b'data: {"candidates":[{"content":{"parts":[{"text":"a"},{"functionCall":{"name":"n","willContinue":true},'
        b'"thoughtSignature":"s"}]}}]}\r\n\r\ndata: {"candidates":[{"content":{"parts":[{"functionCall":{"partialArgs":'
        b'[{"jsonPath":"$.a","stringValue":"b"}]}}]},"finishReason":"STOP","index":0}],"usageMetadata":{}}\r\n\r\n',
        b'data: {"response":{"candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"STOP"}]}}\n\n',
        b'[{"candidates":[{"content":{"parts":[{"text":"a"}]}}]},\r\n{"promptFeedback":{"blockReason":"OTHER"}}]',
    ],
    "cut": [
        "Fix it, e.g. in v1.2. Rules:\n- never push\n1. 不要改 config.yaml。\n".encode()
        + b"```\nlog </standfast> \n```\npassword=abc123!"
    ],
    "match": [
        b"cd x && A=1 uv run python -m pytest -q | tail; ruff check . > o 2>&1 || (echo \"$(rm -r 'a')\") <<E\nb\nE"
    ],
}
SEEDS["join"] = SEEDS["track"]
