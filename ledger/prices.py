"""What a request cost at list prices, in US dollars, by the table that comes with genai-prices.

The table is never updated over the network. It takes a quarter of a second to load, so import this lazily.
"""

from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

import genai_prices
from genai_prices.types import ModelPrice, TieredPrices

from ledger.prompt import Usage

Basis = Literal["listed", "subscription", "assumed"]
"""Whose price it is: the host's own, the API's behind a subscription, or the maker's for a host that has none."""

_SUBSCRIPTIONS = {"chatgpt.com": "openai", "cloudcode-pa.googleapis.com": "google"}
_BY_NAME = "litellm"
"""With this for a provider, genai-prices finds the maker by the model's name, also one such as `openai/gpt-5`."""


class _Rates(NamedTuple):
    """What one more of each costs."""

    request: float
    input: float
    cached: float
    written: float
    written_long: float
    output: float


@dataclass(slots=True)
class Tariff:
    """One model's prices at one moment.

    The library takes 14 seconds for 100,000 requests. But between two lengths at which the prices step up, a cost
    is linear in the counts. So the library is asked once for the rates of each step.
    """

    basis: Basis
    prices: ModelPrice
    steps: list[int]
    rates: dict[int, _Rates] = field(default_factory=dict)

    def cost(self, usage: Usage) -> float:
        step = bisect_left(self.steps, usage.input)
        rates = self.rates.get(step) or self.rates.setdefault(step, self._rates(step))
        cached = min(usage.cached, usage.input)
        written = min(usage.written or 0, usage.input - cached)
        return (
            rates.request
            + rates.input * usage.input
            + rates.cached * cached
            + rates.written * written
            + rates.written_long * min(usage.written_long, written)
            + rates.output * usage.output
        )

    def _rates(self, step: int) -> _Rates:
        length = self.steps[step - 1] + 1 if step else 1

        def price(**counts: int) -> Decimal:
            usage = genai_prices.Usage(**{"input_tokens": length, "output_tokens": 0} | counts)
            return self.prices.calc_price(usage)["total_price"]

        plain, written = price(), price(cache_write_tokens=1)
        one_more = price(input_tokens=length + 1) - plain
        return _Rates(
            request=float(plain - one_more * length),
            input=float(one_more),
            cached=float(price(cache_read_tokens=1) - plain),
            written=float(written - plain),
            written_long=float(price(cache_write_tokens=1, cache_write_1h_tokens=1) - written),
            output=float(price(output_tokens=1) - plain),
        )


class PriceList:
    """It remembers the rates that it has worked out, for the length of one report."""

    def __init__(self) -> None:
        self._sellers: dict[tuple[str, str, str], tuple[Basis, genai_prices.types.ModelInfo] | None] = {}
        self._tariffs: dict[tuple[object, ...], Tariff] = {}

    def tariff(self, host: str, path: str, model: str, tier: str, at: datetime) -> Tariff | None:
        """None if the price is unknown. So is that of a model whose tokens the table gives no price."""
        if (host, path, model) not in self._sellers:
            self._sellers[host, path, model] = _seller(host, path, model)
        if not (seller := self._sellers[host, path, model]):
            return None
        basis, known = seller
        prices = known.get_prices(at, {"service_tier": tier, "speed": tier} if tier else None)
        if prices.input_mtok is None:
            return None
        # The standard prices are the table's own objects, and those of a tier are made anew each time.
        key = basis, repr(prices) if tier else id(prices)
        if key not in self._tariffs:
            tiered = (price for price in vars(prices).values() if isinstance(price, TieredPrices))
            self._tariffs[key] = Tariff(basis, prices, sorted({t.start for p in tiered for t in p.tiers}))
        return self._tariffs[key]


def _seller(host: str, path: str, model: str) -> tuple[Basis, genai_prices.types.ModelInfo] | None:
    table, url = genai_prices.data_snapshot.get_snapshot(), f"https://{host}{path}"
    basis: Basis = "subscription"
    if not (provider := _SUBSCRIPTIONS.get(host.removesuffix(":443"))):
        basis, provider = "assumed", _BY_NAME
        with suppress(LookupError):
            basis, provider = "listed", table.find_provider(None, None, url).id
    with suppress(LookupError):
        return basis, table.find_provider_model(model, None, provider, None)[1]
    return None
