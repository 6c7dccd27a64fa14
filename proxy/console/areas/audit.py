"""The auditor's question: did the agent know this rule at that time?"""

from ledger.errors import NotAllowed, NotFound
from proxy.console.area import Area, Values, Visit
from proxy.operations.survival import audit_at

area = Area()


@area.page("/audit")
def audit(visit: Visit) -> Values:
    if not visit["time"]:
        return {"answer": None, "problem": ""}
    try:
        answer = audit_at(visit.access, visit["time"], visit["rule"], visit["session"].strip(), visit.zone)
    except (NotAllowed, NotFound) as error:
        return {"answer": None, "problem": str(error)}
    return {"answer": answer, "problem": ""}
