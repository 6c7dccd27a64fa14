"""Puts a hidden exchange back into later requests, so that the model's history is the one that it lived."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

from msgspec import json

from ledger.prompt import FROM_MODEL
from ledger.sessions.events import GateRetry, Pin
from ledger.sessions.session import Session
from ledger.sessions.view import START, Anchor
from ledger.turns.request_view import RequestView
from rewriters.dialects.seam import NOTE_ID, SEPARATOR
from rewriters.pins.splice import Edit, in_order, pin_edits
from rewriters.request import Request
from rewriters.retries.objections import chain_to
from rewriters.values import is_text_part, objects, string


def all_edits(
    session: Session, request: Request, request_view: RequestView, anchors: Sequence[Anchor]
) -> list[Edit]:
    """Every change that a request needs: its pins, and the attempts and calls that earlier replies left out."""
    pins, items = session.pins.by_number, request.prompt.items
    edits = pin_edits(request, request_view, anchors, pins)
    # An objection's pin is anchored to the item that the turned-back reply answered.
    objections = [one for one in anchors if one.spot == "reply" and one.pin not in request_view.held]
    for item, group in groupby(objections, key=lambda anchor: anchor.item) if objections else ():
        first = 0 if item == START else request_view.numbers.index(item) - request_view.offset + 1
        if 0 <= first < len(items) and _is_reply(request, first):
            edits += _edits(request, first, [pins[anchor.pin] for anchor in group])
    if request.prompt.reference:
        edits += _stray_notes(request, edits)
    if session.work.stopped and request.has_conversation:
        # A result goes ahead of any pin in the same place, since nothing may come between it and its call.
        edits = [*_restored_calls(session, request, edits), *_owed_results(session, request, edits), *edits]
    if response := session.windows.continued.get(request.prompt.previous):
        edits.append(chain_to(request, response))
    return in_order(edits)


def _is_reply(request: Request, index: int) -> bool:
    """A client may send a stored reply back as its ids alone."""
    if (role := request.prompt.items[index].role) != "context":
        return role in FROM_MODEL
    return request.element(request.owners[index]).keys() <= {"type", "id"}


def _stray_notes(request: Request, others: list[Edit]) -> list[Edit]:
    """A server refuses an id that it never gave, so a note's is taken out also where no pin takes its place."""
    scan, mark = request.scan, NOTE_ID.encode()
    return [
        Edit(start, following, b"")
        for index, (start, following) in enumerate(pairwise(scan.starts))
        if scan.body.find(mark, start, following) >= 0
        and string(request.element(index).get("id")).startswith(NOTE_ID)
        and not any(start < edit.end and edit.start < following for edit in others)
    ]


def _restored_calls(session: Session, request: Request, pins: list[Edit]) -> list[Edit]:
    """Each note becomes its call again, because the reasoning before a call is refused without it."""
    calls = {key: one for one in session.work.stopped.values() for key in one.keys}
    if calls.keys().isdisjoint(request.prompt.keys):
        return []
    scan, items, owners, edits = request.scan, request.prompt.items, request.owners, []
    pinned = {edit.start for edit in pins}

    def end_of_batch(last: int) -> int:
        """A pin between two calls shows that they are of different attempts."""
        while scan.ends[owners[last]] not in pinned and last + 1 < len(items):
            if items[last + 1].role != "call" and items[last + 1].key not in calls:
                break
            last += 1
        return scan.ends[owners[last]]

    # A stop that the ledger has missed leaves its number to the next, whose note may then read the same.
    latest = {key: index for index, key in enumerate(request.prompt.keys) if key in calls}
    for index in sorted(latest.values()):
        stopped, owner, end = calls[items[index].key], owners[index], end_of_batch(index)
        edits.append(Edit(scan.starts[owner], scan.ends[owner], (stopped.call or stopped.emptied).encode()))
        edits.append(Edit(end, end, b"," + stopped.result.encode()))
    return edits


def _owed_results(session: Session, request: Request, others: list[Edit]) -> list[Edit]:
    """A server that holds a stopped call wants its result, which the client knows nothing of."""
    prompt, windows = request.prompt, session.windows
    previous = prompt.previous or (prompt.conversation and windows.replied.response)
    previous = windows.continued.get(previous, previous)
    owed = [one.result for one in session.work.stopped.values() if one.result and one.response == previous]
    if not (previous and owed):
        return []
    results, (start, end) = ",".join(owed).encode(), request.scan.fields[request.dialect.array]
    if request.bare:
        return [Edit(start, start, b'[%b,{"role":"user","content":' % results), Edit(end, end, b"}]")]
    followed = request.scan.ends or any(start < edit.start < end for edit in others)
    return [Edit(start + 1, start + 1, results + b"," * bool(followed))]


def _edits(request: Request, first: int, pins: list[Pin]) -> list[Edit]:
    # Retention may have erased a pin's attempt.
    attempts = [(pin.retry, request.dialect.message(pin.retry.role, pin.text)) for pin in pins if pin.retry]
    hidden = b"".join(
        b"%b,%b," % (retry.elements.encode(), json.encode(message))
        for retry, message in attempts
        if retry.elements
    )
    # The attempts that the client never saw come first. Reasoning has no item, so go by what precedes the reply.
    position = request.scan.starts[request.owners[first - 1] + 1 if first else 0]
    shown = [(retry, message) for retry, message in attempts if not retry.elements]
    return [Edit(position, position, hidden)] * bool(hidden) + _between(request, first, shown)


def _between(request: Request, first: int, attempts: list[tuple[GateRetry, dict[str, object]]]) -> list[Edit]:
    """Each pin goes after its attempt and in place of its note, within the one reply that the client has kept."""
    scan, items, owners = request.scan, request.prompt.items, request.owners
    if not request.dialect.merges_attempts:
        edits, index = [], first
        for retry, message in attempts:
            replies = range(index, min(index + 16, len(items)))
            note = next((i for i in replies if retry.note and _is_note(request, i, retry.note)), None)
            said = next((i for i in replies if items[i].text.strip() == retry.said.strip()), None)
            if note is not None:
                edits.append(Edit(scan.starts[owners[note]], scan.ends[owners[note]], json.encode(message)))
                index = note + 1
            elif said is not None:
                edits.append(
                    Edit(scan.ends[owners[said]], scan.ends[owners[said]], b"," + json.encode(message))
                )
                index = said + 1
        return edits

    rest, elements, noted = request.element(owners[first]), [], False
    for retry, message in attempts:
        if halves := _split(rest, retry.said):
            attempt, rest = halves[0], _without_note(halves[1], retry.note)
            noted |= bool(retry.note) and rest != halves[1]
            # DeepSeek refuses a message that has lost its reasoning.
            if retry.reasoned and (reasoning := string(rest.get("reasoning_content"))):
                attempt["reasoning_content"] = reasoning[: retry.reasoned]
                rest["reasoning_content"] = reasoning[retry.reasoned :]
            elements += [attempt, message]
    # An API refuses an empty message. If the last attempt said nothing, it goes, and its pin and note with it.
    if elements and (rest.get("content") or rest.get("tool_calls")):
        elements.append(rest)
    elif noted:
        elements.pop()
    else:
        return []
    start = scan.starts[request.dialect.opening(scan, owners[first])]
    return [Edit(start, scan.ends[owners[first]], json.encode(request.dialect.spelled(elements))[1:-1])]


def _is_note(request: Request, index: int, note: str) -> bool:
    if (found := request.prompt.items[index]).role == "assistant" and found.text.strip() == note:
        return True
    return string(request.element(request.owners[index]).get("id")).startswith(NOTE_ID)


def _without_note(message: dict[str, Any], note: str) -> dict[str, Any]:
    """A message without the note at its start, which may be a part of its own or share one with what follows."""

    def rest(text: str) -> str:
        opens = note and text.lstrip().startswith(note)
        return text.lstrip().removeprefix(note).removeprefix(SEPARATOR) if opens else text

    if isinstance(content := message.get("content"), str):
        return message | {"content": rest(content) if rest(content).strip() else None}
    blocks = objects(content)
    if not (blocks and is_text_part(blocks[0]) and (text := rest(blocks[0]["text"])) != blocks[0]["text"]):
        return message
    return message | {"content": [blocks[0] | {"text": text}] * bool(text.strip()) + blocks[1:] or None}


def _split(message: dict[str, Any], said: str) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """An assistant message cut in two after the words of its first attempt."""
    content = message.get("content")
    if isinstance(content, str):
        before, found, after = content.partition(said.strip())
        if not found:
            return None
        first = said if content.startswith(said) else before + found
        second = content[len(first) :].removeprefix(SEPARATOR) if after.strip() else None
        return {"role": "assistant", "content": first}, message | {"content": second}
    blocks, text = objects(content), ""
    for index, block in enumerate(blocks):
        text += block["text"] if is_text_part(block) else ""
        if said.strip() in text:
            extra = text.partition(said.strip())[2]
            head, tail = blocks[: index + 1], blocks[index + 1 :]
            if extra.strip():
                head[-1] = block | {"text": block["text"][: -len(extra)]}
                tail.insert(0, block | {"text": extra.removeprefix(SEPARATOR)})
            # Gemini signs a streamed reply in a last part with no text.
            while tail and tail[0].get("text") == "":
                head.append(tail.pop(0))
            return {"role": "assistant", "content": head}, message | {"content": tail or None}
    return None
