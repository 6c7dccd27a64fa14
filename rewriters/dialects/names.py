"""Ids and tool names, which go into the ledger's events and so may not be of any length."""

from hashlib import sha256

LONGEST = 1024
"""Gateways pack their routing into a response's id, which has to go back to them whole."""
_KEPT = 200


def name_in(value: object) -> str:
    """A longer name is read as its digest and its end, which is where a tool's own name stands."""
    if not isinstance(value, str):
        return ""
    if len(value) <= LONGEST:
        return value
    return f"{sha256(value.encode(errors='surrogatepass')).hexdigest()[:32]}…{value[-_KEPT:]}"
