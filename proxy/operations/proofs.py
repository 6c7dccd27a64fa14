"""A proof of an auditor's answer, to take away."""

from datetime import datetime

from ledger.errors import NotAllowed, NotFound
from ledger.store.audit import proofs
from proxy.operations import AUDITORS, operation
from proxy.operations.access import Access
from proxy.operations.chain import read_head
from proxy.operations.survival import audit_at


# A member gets none, since the links tell who else was at work, and when.
@operation("GET", "/audit/proof", "application/octet-stream", roles=AUDITORS)
def audit_proof(
    access: Access,
    time: str,
    rule: str = "",
    session: str = "",
    zone: str = "",
    user: str = "",
    head: str = "",
) -> bytes:
    """What `/audit/at` answers, as a file that `standfast audit verify FILE` checks on any machine.

    It can be tied to any head from the answer's last record up to now, or up to `head` for a smaller file.
    """
    end = read_head(head)
    if end and (not end[0] or proofs.hash_at(access.database, end[0]) != end[1]):
        raise NotAllowed("That head is not part of this ledger's chain. Run `standfast audit verify --head`.")
    found = audit_at(access, time, rule, session, zone, user)
    asked: dict[str, list[str]] = {}
    for finding in found["findings"]:
        asked.setdefault(finding["session"], []).append(finding["entry"]["id"])
        if end and (last := finding["request"]) and last["id"] > end[0]:
            raise NotAllowed("That head is older than the answer. Give one that was kept after that time.")
    if not asked:
        raise NotFound("No rule matches, so there is no answer to prove. Try fewer words, or another time.")
    until = round(datetime.fromisoformat(found["time"]).timestamp() * 1000)
    try:
        return proofs.make(access.database, asked, until, access.actor, end[0] if end else None)
    except proofs.Unproven as error:
        raise NotAllowed(f"No proof can be made. {error}") from error
