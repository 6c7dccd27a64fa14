"""Questions about the ledger as a whole: what requests carried, whether the record is intact, and erasing it."""

from proxy.operations.audit.question import Finding, Findings, audit_at

__all__ = ["Finding", "Findings", "audit_at"]
