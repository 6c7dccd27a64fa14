"""A session as a file to take away."""

from proxy.console.area import Area, Visit
from proxy.operations.transcript import export_session

area = Area()


@area.download("/sessions/{session}/export")
def transcript(visit: Visit) -> bytes:
    return b"".join(export_session(visit.access, visit["session"]))
