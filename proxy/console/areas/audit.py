"""The auditor's question: did the agent know this rule at that time?"""

from ledger.errors import NotAllowed, NotFound
from proxy.console.area import Area, Values, Visit
from proxy.operations import AUDITORS
from proxy.operations.access import Forbidden
from proxy.operations.proofs import audit_proof
from proxy.operations.survival import audit_at

area = Area()


@area.page("/audit")
def audit(visit: Visit) -> Values:
    values = {"answer": None, "problem": "", "may_prove": visit.access.role in AUDITORS}
    try:
        return values | {"answer": audit_at(visit.access, *_question(visit)) if visit["time"] else None}
    except (NotAllowed, NotFound, Forbidden) as error:
        return values | {"problem": str(error)}


@area.download("/audit/proof")
def proof(visit: Visit) -> bytes:
    return audit_proof(visit.access, *_question(visit))


def _question(visit: Visit) -> tuple[str, str, str, str, str]:
    return visit["time"], visit["rule"], visit["session"].strip(), visit.zone, visit["user"].strip()
