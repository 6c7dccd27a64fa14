"""Each request repeats the last one, so recent ones are remembered, and only the new bytes are read."""

from collections import OrderedDict
from itertools import islice

from msgspec import Struct

from rewriters.dialects.dialect import Dialect
from rewriters.request import Request
from rewriters.scan import shared_elements

CACHE_BYTES = 48 << 20
_WORTH_CACHING = 4096
_CANDIDATES = 512
_MOST_COMPARED = 3
_PROBE = 96


class _Remembered(Struct, frozen=True):
    user: str
    request: Request
    size: int
    probes: tuple[tuple[bytes, int], ...]


class Reader:
    """For one thread."""

    def __init__(self) -> None:
        self._recent: OrderedDict[int, _Remembered] = OrderedDict()
        self._size = 0
        self._latest: tuple[str, Request, Request | None] | None = None

    def match(self, user: str, dialect: Dialect, body: bytes) -> tuple[Request | None, int]:
        """The user's recent request that this body goes on from, and how many elements they share."""
        if self._latest:
            self.tidy()
        # The end of the last element tells conversations apart. Some clients reword their last few.
        for probe in (0, 1) if len(body) >= _WORTH_CACHING else ():
            compared = 0
            for recent in islice(reversed(self._recent.values()), _CANDIDATES):
                found = recent.request
                if (
                    body.startswith(*recent.probes[probe])
                    and recent.user == user
                    and found.dialect is dialect
                ):
                    shared = shared_elements(found.scan, body)
                    if 2 * shared > len(found.scan.ends):
                        return found, shared
                    if (compared := compared + 1) == _MOST_COMPARED:
                        break
        return None, 0

    def remember(self, user: str, request: Request, earlier: Request | None) -> None:
        """It takes the place of `earlier`, though only in `tidy`: letting that go takes time."""
        if self._latest:
            self.tidy()
        self._latest = user, request, earlier

    def tidy(self) -> None:
        """For a moment at which no request waits."""
        if not self._latest:
            return
        (user, request, earlier), self._latest = self._latest, None
        body, ends, size = request.scan.body, request.scan.ends, request.size
        if earlier and (old := self._recent.pop(id(earlier), None)):
            self._size -= old.size
        if not ends or len(body) < _WORTH_CACHING or size > CACHE_BYTES // 2 or request.prompt.chained:
            return
        spots = (ends[-1], ends[max(len(ends) - 4, len(ends) // 2)])
        probes = tuple((body[max(end - _PROBE, 0) : end], max(end - _PROBE, 0)) for end in spots)
        self._recent[id(request)] = _Remembered(user, request, size, probes)
        self._size += size
        while self._size > CACHE_BYTES:
            self._size -= self._recent.popitem(last=False)[1].size
