"""Each request repeats the last one, so recent ones are remembered, and only the new bytes are read."""

from operator import attrgetter

from cachetools import FIFOCache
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
    """Short samples of the body, each with its offset."""


class Reader:
    """It is not thread-safe."""

    def __init__(self) -> None:
        self._recent = FIFOCache[int, _Remembered](CACHE_BYTES, getsizeof=attrgetter("size"))
        self._latest: tuple[str, Request, Request | None] | None = None

    def match(self, user: str, dialect: Dialect, body: bytes) -> tuple[Request | None, int]:
        """The user's recent request that this body goes on from, and how many elements they share."""
        if self._latest:
            self.tidy()
        if len(body) < _WORTH_CACHING:
            return None, 0
        candidates = list(self._recent)[-_CANDIDATES:]
        # The end of the last element tells conversations apart. Some clients reword their last few.
        for probe in (0, 1):
            compared = 0
            for key in reversed(candidates):
                recent = self._recent[key]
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
        """Keep a request in place of `earlier`. Freeing that one takes time, so it is left to `tidy`."""
        if self._latest:
            self.tidy()
        self._latest = user, request, earlier

    def tidy(self) -> None:
        """Finish the last `remember`. Call it when no request is waiting."""
        if not self._latest:
            return
        (user, request, earlier), self._latest = self._latest, None
        body, ends, size = request.scan.body, request.scan.ends, request.size
        if earlier:
            self._recent.pop(id(earlier), None)
        if not ends or len(body) < _WORTH_CACHING or size > CACHE_BYTES // 2 or request.prompt.chained:
            return
        spots = (ends[-1], ends[max(len(ends) - 4, len(ends) // 2)])
        probes = tuple((body[max(end - _PROBE, 0) : end], max(end - _PROBE, 0)) for end in spots)
        self._recent[id(request)] = _Remembered(user, request, size, probes)
