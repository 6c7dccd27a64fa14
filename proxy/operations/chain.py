"""The hash chain: its head, and the check that nothing behind the head has changed."""

import re
import time
from collections.abc import Iterator

from msgspec import json
from typing_extensions import TypedDict

from ledger.errors import NotAllowed
from ledger.store import records
from ledger.store.audit.verification import Fault, Head, Verification, What
from proxy.operations import AUDITORS, operation
from proxy.operations.access import Access
from proxy.terminal import timestamp

HEAD = re.compile(r"(?<![0-9])([0-9]{1,18}):([0-9a-fA-F]{64})(?![0-9a-fA-F])")


class HeadReport(TypedDict):
    head: str
    """The number of the last record, a colon, and its hash."""
    records: int
    time: str


class FaultReport(TypedDict):
    record: int
    what: What
    session: str
    message: str


class Verdict(TypedDict):
    whole: bool
    records: int
    """How many were found whole."""
    head: str
    forgotten: int
    expired: int
    hashed: int
    fault: FaultReport | None


def _written(head: Head) -> str:
    return f"{head[0]}:{head[1].hex()}"


def read_head(head: str) -> Head | None:
    found = HEAD.fullmatch(head.strip())
    anchor = (int(found[1]), bytes.fromhex(found[2])) if found else None
    if (head and not anchor) or (anchor and not anchor[0] and anchor[1] != records.GENESIS):
        raise NotAllowed(
            "That is not a head. `standfast audit head` prints one: a number, a colon, 64 hex digits."
        )
    return anchor


@operation("GET", "/audit/head", roles=AUDITORS)
def audit_head(access: Access) -> HeadReport:
    """The end of the chain. Kept somewhere else, it later proves that nothing up to here was changed or cut."""
    head = records.head(access.database)
    return HeadReport(head=_written(head), records=head[0], time=timestamp(time.time()))


@operation("GET", "/audit/verify", "application/x-ndjson", roles=AUDITORS)
def audit_verify(access: Access, head: str = "") -> Iterator[bytes]:
    """Check every record and all stored content, and that an exported `head` is still part of the chain.

    Lines of `{done, total}` give the progress. The last line has `whole`, and the first `fault` if there is one.
    """
    check, fault = Verification(access.database, read_head(head)), None
    try:
        for _ in check.steps():
            yield json.encode({"done": check.done, "total": check.total}) + b"\n"
    except Fault as error:
        fault = FaultReport(record=error.seq, what=error.what, session=error.session, message=str(error))
    verdict = Verdict(
        whole=fault is None,
        records=min(check.head[0], max(fault["record"] - 1, 0)) if fault else check.head[0],
        head=_written(check.head),
        forgotten=check.gaps["forgotten"],
        expired=check.gaps["expired"],
        hashed=check.gaps["hashed"],
        fault=fault,
    )
    yield json.encode(verdict) + b"\n"
