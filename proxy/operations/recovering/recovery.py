"""Recovery: the document from which work resumes, and the layer that failed."""

from typing import Literal

from typing_extensions import TypedDict

from ledger.carried import carried_by_id
from ledger.recovery import diagnosis, handoff
from ledger.secrets import mask
from ledger.store.content import requests
from proxy.operations import operation
from proxy.operations.access import Access

RECENT_REQUESTS = 5000


class Handoff(TypedDict):
    session: str
    markdown: str


class FindingReport(TypedDict):
    severity: diagnosis.Severity
    what: str
    remedy: str


class LayerReport(TypedDict):
    layer: diagnosis.Layer
    status: Literal["ok", "warning", "failed"]
    findings: list[FindingReport]


class Diagnosis(TypedDict):
    session: str
    windows: int
    turns: int
    failed: list[diagnosis.Layer]
    layers: list[LayerReport]


@operation("GET", "/sessions/{session}/handoff")
def write_handoff(access: Access, session: str) -> Handoff:
    """A resume document: the contract, the checkpoint, what to read first and what needs a person."""
    found = access.read(session)
    return Handoff(session=found.id, markdown=handoff.handoff(found))


@operation("GET", "/sessions/{session}/diagnosis")
def diagnose_session(access: Access, session: str) -> Diagnosis:
    """Which layer failed, over the last 5,000 requests: contract, checkpoint, evidence or scaffold."""
    found = access.read(session)
    skipped = max(found.requests - RECENT_REQUESTS, 0)
    logged = requests.of_session(access.database, found.id, limit=RECENT_REQUESTS, offset=skipped)
    turns = [
        diagnosis.Turn(
            one.number,
            one.request.window,
            carried_by_id(found, one.request.carried, one.number),
            one.request.pins,
        )
        for one in logged
        if one.request.kind == "turn"
    ]
    findings = diagnosis.diagnose(found, turns)
    layers = [_layer(layer, [f for f in findings if f.layer == layer]) for layer in diagnosis.LAYERS]
    failed = [layer["layer"] for layer in layers if layer["status"] == "failed"]
    return Diagnosis(
        session=found.id, windows=len(found.windows), turns=len(turns), failed=failed, layers=layers
    )


def _layer(layer: diagnosis.Layer, findings: list[diagnosis.Finding]) -> LayerReport:
    failed = any(finding.severity == "failed" for finding in findings)
    return LayerReport(
        layer=layer,
        status="failed" if failed else "warning" if findings else "ok",
        findings=[FindingReport(severity=f.severity, what=mask(f.what), remedy=f.remedy) for f in findings],
    )
