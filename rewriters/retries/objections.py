"""A policy's objection to a reply, and the request that takes it to the model: the last one, the reply, a pin."""

from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Struct, json

from ledger.prompt import Reply
from ledger.sessions.events import Anchored, GateRetry, Pin, PinKind, Pinned
from ledger.sessions.session import Session
from ledger.sessions.view import START, Anchor
from ledger.turns.request_view import RequestView
from rewriters.dialects.replies import body_of
from rewriters.pins.plan import Pinning
from rewriters.pins.render import estimate
from rewriters.pins.splice import Edit, in_order
from rewriters.request import Request
from rewriters.values import mapping, string
from rewriters.wrapper import quote, wrap

Elements = list[dict[str, Any]]


class Objection(Struct, frozen=True):
    kind: PinKind
    lines: tuple[str, ...]
    """What the model is told."""
    notices: tuple[str, ...] = ()
    """The waiting notices that these lines make needless."""
    note: str = ""
    """What the user is told, where they have seen the reply that was turned back."""


class ReplyPolicy(Protocol):
    """May send the model back to work before the client has the end of a reply."""

    def watches(self, session: Session, request: Request) -> bool:
        """Asked when a turn is admitted. Nothing is held back from a reply that no policy watches."""

    def objection(
        self, session: Session, request: Request, reply: Reply, first_item: int
    ) -> Objection | None:
        """Asked once the reply is in the session, whose archive holds it from `first_item` on."""


def can_continue(request: Request) -> bool:
    """Whether a further attempt can be added to the reply without spoiling it."""
    choice = request.scan.field("tool_choice")
    return (
        request.has_conversation
        and request.dialect.allows_another_attempt(request.scan)
        and "none" not in (choice, mapping(choice).get("type"))
        and not request.prefilled
    )


def times_sent_back(session: Session, kind: PinKind) -> int:
    """Within the user's latest turn."""
    pins = session.pins.by_number.values()
    return sum(pin.kind == kind and pin.since > session.contract.turn_item for pin in pins)


class TurnedBack(Struct, frozen=True):
    """An attempt whose reply has met with an objection."""

    request: Request
    request_view: RequestView
    edits: Sequence[Edit]
    reply: Reply
    reply_body: bytes
    """As the upstream sent it."""
    screened: bytes | None
    """With notes in place of its stopped calls, if it has any."""
    client_gets_it: bool
    """The client's history will hold it. Otherwise the client gets only a later attempt."""
    server_holds_it: bool
    """The next attempt can name the reply, and need not repeat it."""

    def send_back(self, session: Session, objection: Objection, pinning: Pinning, now: float) -> list[Edit]:
        """Pin the objection after the reply, and give the edits of the next attempt."""
        dialect, numbers = self.request.dialect, self.request_view.numbers
        # A stopped call stays, with an answer, where later requests will have it back. Elsewhere its note does.
        results = [json.decode(stop.result) for stop in self.reply.stops if stop.call]
        body = self.reply_body if results else self.screened or self.reply_body
        output = dialect.output(self.request.scan, body_of(dialect, body)[0])
        as_developer = pinning.carrier == "developer" and dialect.has_developer_role
        as_developer &= "developer" not in (*session.pins.refused, *pinning.refused)
        hidden = "" if self.client_gets_it else json.encode(output)[1:-1].decode()
        said = next((item.text for item in reversed(self.reply.items) if item.role == "assistant"), "")
        reasoned = sum(len(string(element.get("reasoning_content"))) for element in output)
        retry = GateRetry(
            "developer" if as_developer else "user", said, hidden, reasoned, "" if hidden else objection.note
        )

        number = session.pins.made + 1
        text = wrap(number, objection.kind, [quote(line) for line in objection.lines])
        pin = Pin(
            number,
            objection.kind,
            text,
            estimate(text),
            session.windows.number,
            now,
            since=len(session.archive.keys),
            estimated=True,
            notices=objection.notices,
            retry=retry,
        )
        anchor = Anchor(number, "reply", numbers[-1] if numbers else START)
        session.emit(Pinned(pin))
        session.emit(Anchored((*session.windows.view.anchors, anchor)))
        added = [*results, dialect.message(retry.role, text)]
        return self._chained(added) if self.server_holds_it else self._appended([*output, *added])

    def _appended(self, elements: Elements) -> list[Edit]:
        scan, edits, added = self.request.scan, self.edits, json.encode(elements)[1:-1]
        start, end = scan.fields[self.request.dialect.array]
        if not self.request.bare:
            comma = b"," if scan.ends or any(start < edit.start < end for edit in edits) else b""
            more = [Edit(end - 1, end - 1, comma + added)]
        elif any(edit.start == end for edit in edits):
            # An earlier attempt has made a list of the bare string already.
            return [Edit(end, end, e.data[:-1] + b"," + added + b"]") if e.start == end else e for e in edits]
        else:
            more = [Edit(start, start, b'[{"role":"user","content":'), Edit(end, end, b"}," + added + b"]")]
        return in_order([*edits, *more])

    def _chained(self, elements: Elements) -> list[Edit]:
        request = self.request
        more = [Edit(*request.scan.fields[request.dialect.array], json.encode(elements))]
        more += [] if request.prompt.conversation else [chain_to(request, self.reply.id)]
        kept = [edit for edit in self.edits if not any(new.start <= edit.start <= new.end for new in more)]
        return in_order([*kept, *more])


def chain_to(request: Request, response: str) -> Edit:
    field = request.dialect.chain_field
    if span := request.scan.fields.get(field):
        return Edit(*span, json.encode(response))
    position = request.scan.body.rindex(b"}")
    return Edit(position, position, b",%b:%b" % (json.encode(field), json.encode(response)))
