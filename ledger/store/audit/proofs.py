"""A proof of an auditor's answer: a stretch of the chain, with the bodies of just the records that the answer needs.

The maker and the checker draw the answer with the same function, `_answers`. Whatever body it asks for, the maker
puts in the proof, and the checker must find there. Every other record is only a link: its heading and its digest.

A digest covers a body whole, so events that hold a credential or a note cannot be shown. A masked copy stands in for
them, and a record in the access log seals the copies. They are only as good as the ledger was when it sealed them,
so no copy may stand in for the record of a request or a reply, which say what was carried and what was answered.
"""

import hashlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from ledger.errors import NotAllowed, StandfastError
from ledger.language.masking import mask, mask_json
from ledger.pieces import digest_of
from ledger.recovery.verdicts import Answer, Turn, verdict_at
from ledger.sessions import events as ev
from ledger.sessions.contract import ContractEvent
from ledger.sessions.session import Session
from ledger.store import records
from ledger.store.audit.queries import back_to_answered
from ledger.store.audit.survival import turn_of
from ledger.store.audit.verification import Head
from ledger.store.content.requests import Logged
from ledger.store.database import Database
from ledger.store.records import EVENTS, GENESIS, ReplyRecord, RequestRecord
from ledger.store.team.access_records import ACCESS, Act, note_handed_out

LARGEST = 64 << 20
MOST_LINKS = 300_000
_LATEST_TIME = 2**46


class Unproven(StandfastError):
    """The file is a proof, and does not hold."""


class Link(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    seq: int
    kind: str
    session: str
    owner: str
    ref: int
    time: int
    digest: str


class Stated(Struct, frozen=True, forbid_unknown_fields=True):
    session: str
    user: str
    entry: str
    text: str
    origin: str
    verdict: str
    request: int | None


class Proof(Struct, frozen=True, forbid_unknown_fields=True):
    standfast_proof: Literal[1]
    time: int
    """The moment that was asked about, in milliseconds."""
    answers: list[Stated]
    head: str
    previous: str
    """The hash of the record before the first link."""
    bodies: dict[int, str]
    copies: dict[int, str]
    seal: Act | None
    """The record in the access log that holds the digest of the copies."""
    links: list[Link]
    checksum: str = ""
    """It finds damage anywhere in the file. Only the chain stands against forgery."""


class Proven(NamedTuple):
    stated: Stated
    answer: Answer
    turn: Turn | None


class Checked(NamedTuple):
    proof: Proof
    answers: list[Proven]
    anchor: Link | None
    """The record whose hash was kept elsewhere."""
    seal: Link | None
    """The record that seals the copies."""

    @property
    def last(self) -> Link:
        """The last record that counts. Anyone could have added those after the anchor."""
        return self.anchor or self.proof.links[-1]

    @property
    def time(self) -> int:
        """The moment for which the answers are proven. A chain cannot show what was cut from its end."""
        return min(self.proof.time, self.last.time)


def _answers(
    links: Sequence[Link], body: Callable[[Link], str], asked: Mapping[str, Sequence[str]], until: int
) -> Iterator[Proven]:
    by_session: dict[tuple[str, str], list[Link]] = {}
    for link in links:
        if link.session in asked:
            by_session.setdefault((link.session, link.kind), []).append(link)
    for name, ids in asked.items():
        events, requests, replies = (
            by_session.get((name, kind), []) for kind in ("events", "request", "reply")
        )
        session, pins = _replayed(name, events, body, ids, until)
        turns = [turn_of(session, turn) for turn in back_to_answered(_turns(requests, replies, body, until))]
        last = turns[0] if turns else None
        for entry in (session.contract.entries[entry_id] for entry_id in ids):
            answer, origin = verdict_at(entry, until, turns, pins), str(entry.origin or "")
            stated = Stated(
                name,
                events[0].owner,
                entry.id,
                mask(entry.whole),
                origin,
                answer.verdict,
                last.id if last else None,
            )
            yield Proven(stated, answer, last)


def _replayed(
    name: str, events: list[Link], body: Callable[[Link], str], ids: Sequence[str], until: int
) -> tuple[Session, dict[int, ev.Pin]]:
    """Every record of events up to the moment counts, since one that was left out could have retired the entry."""
    session, pins = Session(name), dict[int, ev.Pin]()
    contract = session.contract
    for version, link in enumerate(events, 1):
        if link.ref != version:
            raise Unproven(f"The records of session {name} do not start at its beginning, or have a gap.")
        unread = any(turn.at * 1000 <= until for turn in contract.unread)
        if link.time > until and not unread and all(entry in contract.entries for entry in ids):
            break
        for event in EVENTS.decode(body(link)):
            if isinstance(event, ev.Inherited):
                contract.inherit(event)
                pins = {pin.number: pin for pin in event.pins}
            elif isinstance(event, ContractEvent):
                contract.apply(event)
            if isinstance(event, ev.Pinned):
                pins[event.pin.number] = event.pin
    if missing := [entry for entry in ids if entry not in contract.entries]:
        raise Unproven(f"No chained record of session {name} holds {missing[0]} yet.")
    return session, pins


def _turns(
    requests: list[Link], replies: list[Link], body: Callable[[Link], str], until: int
) -> Iterator[Logged]:
    last_replies = {link.ref: link for link in replies}
    for link in reversed(requests):
        if link.time <= until and (request := json.decode(body(link), type=RequestRecord)).kind == "turn":
            ending = last_replies.get(link.ref)
            reply = json.decode(body(ending), type=ReplyRecord) if ending else None
            yield Logged(link.seq, link.session, link.owner, link.ref, link.time / 1000, request, reply)


def make(
    database: Database, asked: Mapping[str, Sequence[str]], until: int, by: str, end: int | None
) -> bytes:
    """The proof for these entries, by session. It reaches record `end`, or else the head."""
    firsts = (
        database.rows("SELECT MIN(seq) FROM records WHERE session = ?", (name,))[0][0] for name in asked
    )
    first, last = min(firsts), records.head(database)[0]
    if min(end or last, last) - first >= MOST_LINKS:
        raise NotAllowed(
            f"A proof links at most {MOST_LINKS:,} records, and this one would start at record {first:,} of "
            f"{last:,}. Ask about one session, and end the proof at a head that you kept soon after that time."
        )
    links, shown = _links(database, first, end or last), _Disclosure(database)
    answers = [proven.stated for proven in _answers(links, shown.body, asked, until)]
    seal = Act(by, "audit_proof", digest=_digest_of_copies(shown.copies)) if shown.copies else None
    if seal and (sealed := note_handed_out(database, seal, time.time())) > links[-1].seq:
        if end:
            raise NotAllowed(
                "This proof needs masked copies, which are sealed after that head. Give no head."
            )
        links += _links(database, links[-1].seq + 1, sealed)
    head = f"{links[-1].seq}:{hash_at(database, links[-1].seq).hex()}"
    proof = Proof(
        1, until, answers, head, hash_at(database, first - 1).hex(), shown.bodies, shown.copies, seal, links
    )
    written = json.encode(replace(proof, checksum=checksum_of(proof))) + b"\n"
    if len(written) > LARGEST:
        raise NotAllowed(f"The proof would be over {LARGEST >> 20} MiB. Ask about one session.")
    return written


def hash_at(database: Database, seq: int) -> bytes:
    rows = database.rows("SELECT hash FROM records WHERE seq = ?", (seq,))
    return bytes(rows[0][0]) if rows else GENESIS


def _links(database: Database, first: int, last: int) -> list[Link]:
    sql = "SELECT seq, kind, session, owner, ref, time, digest FROM records WHERE seq BETWEEN ? AND ? ORDER BY seq"
    return [
        Link(seq, kind, session, owner, ref, at, bytes(digest).hex())
        for seq, kind, session, owner, ref, at, digest in database.rows(sql, (first, last))
    ]


class _Disclosure:
    """Hands out each body as the checker will see it, and keeps it for the proof."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.bodies: dict[int, str] = {}
        self.copies: dict[int, str] = {}
        self._with_notes: set[str] = set()

    def body(self, link: Link) -> str:
        ((body,),) = self._database.rows("SELECT body FROM records WHERE seq = ?", (link.seq,))
        if not isinstance(body, str) or digest_of(body.encode()).hex() != link.digest:
            raise Unproven(f"Record {link.seq} is not as it was written. Run `standfast audit verify`.")
        # Somebody else may have written a note, and later pins quote it.
        if has_note := '"author":' in body:
            self._with_notes.add(link.session)
        quotes_note = link.session in self._with_notes and '"event":"Pinned"' in body
        if not (has_note or quotes_note) and mask_json(body) == body:
            return self.bodies.setdefault(link.seq, body)
        if link.kind != "events":
            raise Unproven(f"Record {link.seq} holds something like a credential, and cannot be shown.")
        body = json.encode(list(filter(None, map(_essence, EVENTS.decode(body))))).decode()
        return self.copies.setdefault(link.seq, mask_json(body))


def _essence(event: ev.Event) -> ev.Event | None:
    """As much of an event as an answer needs."""
    if isinstance(event, ev.Inherited):
        return ev.Inherited(
            event.entries, event.turns, pins=tuple(replace(pin, text="") for pin in event.pins)
        )
    if isinstance(event, ev.Pinned):
        return ev.Pinned(replace(event.pin, text="", notices=()))
    return event if isinstance(event, ContractEvent) else None


def _digest_of_copies(copies: Mapping[int, str]) -> str:
    return hashlib.sha256(json.encode(sorted(copies.items()))).hexdigest()


def checksum_of(proof: Proof) -> str:
    """It does not depend on the file's layout, which an editor may change."""
    bodies, copies = (dict(sorted(found.items())) for found in (proof.bodies, proof.copies))
    return hashlib.sha256(json.encode(replace(proof, bodies=bodies, copies=copies, checksum=""))).hexdigest()


def check(written: str, heads: Sequence[Head] = ()) -> Checked:
    """Draw the answers anew from the records. It raises `Unproven`, or `NotAllowed` for what is no proof at all."""
    try:
        proof = json.decode(written, type=Proof)
    except (DecodeError, RecursionError) as error:
        raise NotAllowed(f"It is not a whole proof that this release can read ({error}).") from error
    hashes, used = _follow_chain(proof), set[int]()

    def body(link: Link) -> str:
        used.add(link.seq)
        if link.seq in proof.copies and link.kind == "events":
            return proof.copies[link.seq]
        if link.seq not in proof.bodies:
            raise Unproven(f"The answer depends on record {link.seq}, whose content is left out.")
        if digest_of(proof.bodies[link.seq].encode()).hex() != link.digest:
            raise Unproven(f"The content of record {link.seq} was changed.")
        return proof.bodies[link.seq]

    asked: dict[str, list[str]] = {}
    for stated in proof.answers:
        asked.setdefault(stated.session, []).append(stated.entry)
    try:
        answers = list(_answers(proof.links, body, asked, proof.time))
    except (DecodeError, LookupError, ValueError, OverflowError, RecursionError) as error:
        raise Unproven("It holds records that standfast does not write.") from error
    for stated, proven in zip(proof.answers, answers, strict=True):
        if stated != proven.stated:
            raise Unproven(f"What it states about {stated.entry} is not what its records give.")
    if not answers or sorted(used) != sorted([*proof.bodies, *proof.copies]):
        raise Unproven("It holds no answer, or content that no answer rests on.")
    seal = proof.seal and replace(proof.seal, digest=_digest_of_copies(proof.copies))
    sealing = (ACCESS, digest_of(json.encode(seal)).hex())
    sealed = next((link for link in proof.links if (link.kind, link.digest) == sealing), None)
    if proof.copies and not sealed:
        raise Unproven("Its masked copies are not the ones that the ledger sealed.")
    if proof.checksum != checksum_of(proof):
        raise Unproven("It was changed after it was made: its checksum does not match.")
    anchor = _anchor(proof, hashes, heads, max(used)) if heads else None
    if anchor and sealed and anchor.seq < sealed.seq:
        raise Unproven(
            "It rests on masked copies that were sealed after that head, and so could say anything. Take a new head "
            "with `standfast audit head`, download the proof again, and check it with both heads in one file."
        )
    return Checked(proof, answers, anchor, sealed)


def _follow_chain(proof: Proof) -> list[bytes]:
    """The hash of each link."""
    hashes, times = [], [proof.time, *(link.time for link in proof.links)]
    with suppress(ValueError):
        last = bytes.fromhex(proof.previous)
        for seq, link in enumerate(proof.links, proof.links[0].seq if proof.links else 0):
            heading = (link.kind, link.session, link.owner, link.ref, link.time)
            last = records.link(last, link.seq, *heading, bytes.fromhex(link.digest))
            hashes.append(last if seq == link.seq else b"")
    whole = hashes and len(hashes) == len(proof.links) and all(hashes)
    if not whole or proof.head != f"{proof.links[-1].seq}:{hashes[-1].hex()}":
        raise Unproven("Its records do not chain up to its head: one was changed, removed or moved.")
    if not 0 <= min(times) <= max(times) < _LATEST_TIME:
        raise Unproven("It holds a time that cannot be.")
    return hashes


def _anchor(proof: Proof, hashes: list[bytes], heads: Sequence[Head], needed: int) -> Link:
    first, last = proof.links[0].seq, proof.links[-1].seq
    within = [(seq, kept) for seq, kept in heads if first <= seq <= last]
    for seq, kept in within:
        if hashes[seq - first] != kept:
            raise Unproven(f"Up to record {seq}, its chain is not the one whose head you kept.")
    if not within or max(within)[0] < needed:
        raise Unproven(
            f"It is sound in itself, but cannot be tied to that head. That takes a head from record {needed} to "
            f"{last}. For a later head, download the proof again."
        )
    anchor = proof.links[max(within)[0] - first]
    if anchor.time < proof.time and max(heads)[0] > last:
        raise Unproven(
            "What can be tied of its chain ends before the time that it speaks of, and a later head of yours shows "
            "that the ledger went on. Download the proof again."
        )
    return anchor
