"""Suspects a pin when the upstream refuses a request, and remembers which places a model will not have."""

from ledger.sessions.view import Spot
from proxy.pipeline.attempt import Attempt
from rewriters.pins.plan import Offer
from rewriters.pins.refusals import about_roles, worth_trying_without

_MOST_MODELS = 256
_NONE: frozenset[Spot] = frozenset()


def suspect(exchange: Attempt, status: int, error: str, *, repeatable: bool) -> Offer | None:
    """The pin that may be to blame. Where the request cannot be repeated, the error has to say so."""
    request, sent = exchange.request, exchange.sent
    if exchange.sent_back or not (exchange.id and exchange.edits and sent and request):
        return None
    if exchange.offer and (worth_trying_without if repeatable else about_roles)(status, error):
        return exchange.offer
    # The session has moved to a model that refuses what the last one took.
    moved = repeatable and exchange.attempt == 1 and request.prompt.kind == "turn" and sent.view.anchors
    return Offer(sent.view.anchors[0], None, ()) if moved and about_roles(status, error) else None


class RefusedSpots:
    def __init__(self) -> None:
        self._by_model: dict[tuple[str, str], frozenset[Spot]] = {}

    def of(self, upstream: str, model: str) -> frozenset[Spot]:
        return self._by_model.get((upstream, model), _NONE)

    def add(self, upstream: str, model: str, spots: frozenset[Spot]) -> None:
        self._by_model[upstream, model] = self._by_model.pop((upstream, model), _NONE) | spots
        if len(self._by_model) > _MOST_MODELS:
            del self._by_model[next(iter(self._by_model))]
