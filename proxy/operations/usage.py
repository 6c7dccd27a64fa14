"""Tokens and cost, by period, session, person, project, model or client."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any, Unpack, cast

from typing_extensions import TypedDict

from ledger.errors import NotAllowed
from ledger.language.masking import mask
from ledger.store import listing
from ledger.store.finding.titles import titles
from ledger.text import count, shortened
from proxy.operations import MAX_PAGE, operation, page
from proxy.operations.access import Access
from proxy.operations.audit import selection
from proxy.operations.spreadsheets import csv_line
from proxy.times import zone_named

if TYPE_CHECKING:
    from ledger.store.finding.usage import Tallies, Tally

PERIODS = ("day", "week", "month")
DIMENSIONS = (*PERIODS, "session", "person", "project", "model", "client")
_MOST_NAMED = 4


class UsageFilters(TypedDict, total=False):
    session: str
    user: str
    project: str
    model: str
    client: str
    since: str
    until: str
    zone: str


class Amounts(TypedDict):
    requests: int
    failed_requests: int
    requests_without_usage: int
    """A model answered them, and the provider gave no count of tokens."""
    unfinished_requests: int
    """They are under way, or ended before any answer or error came."""
    input_tokens: int
    """Cache reads and writes are among them."""
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    alerts: int
    cost_usd: float | None
    """Null if it is unknown."""
    cost_complete: bool
    """False if it leaves out requests whose price or tokens are unknown."""
    unpriced_requests: int
    assumed_price_requests: int
    """Their host has no prices of its own, so those of the model's maker were taken."""
    subscription_requests: int


class UsageRow(Amounts):
    key: dict[str, str]
    title: str
    """The session's, in a report by session."""


class UsageReport(TypedDict):
    by: list[str]
    rows: list[UsageRow]
    """The latest period first, and within it the highest cost."""
    row_count: int
    total: Amounts
    """Of all rows, also those of other pages."""
    notes: list[str]
    """What the figures assume, and what they leave out."""


@operation("GET", "/usage")
def usage_report(
    access: Access, by: str = "day", limit: int = MAX_PAGE, offset: int = 0, **filters: Unpack[UsageFilters]
) -> UsageReport:
    """Tokens, alerts and cost at list prices, `by` day, week, month, session, person, project, model or client.

    Join several with commas, as in `month,person`. Periods are those of `zone`. A session includes its sub-agents.
    """
    page(limit, offset)
    dimensions, tallies = _add_up(access, by, filters)
    rows = _rows(dimensions, tallies)
    shown = rows[offset : offset + limit]
    if "session" in dimensions:
        names = {row["key"]["session"] for row in shown}
        about = titles(
            access.database, [one for name in names for one in listing.by_id(access.database, name)]
        )
        for row in shown:
            row["title"] = about.get(row["key"]["session"], "")
    total = _total(tallies)
    return UsageReport(
        by=dimensions,
        rows=shown,
        row_count=len(rows),
        total=_amounts(total),
        notes=list(_notes(total, tallies)),
    )


@operation("GET", "/usage.csv", "text/csv; charset=utf-8")
def usage_csv(access: Access, by: str = "day", **filters: Unpack[UsageFilters]) -> bytes:
    """Every row of the same report, for a spreadsheet. An unknown cost is the word `unknown`."""
    dimensions, tallies = _add_up(access, by, filters)
    columns, titled = list(Amounts.__annotations__), "session" in dimensions

    def cells(row: UsageRow) -> Iterable[object]:
        found = listing.by_id(access.database, row["key"]["session"]) if titled else []
        cost = "unknown" if row["cost_usd"] is None else f"{row['cost_usd']:.6f}"
        values: dict[str, object] = {
            **row,
            "cost_usd": cost,
            "cost_complete": str(row["cost_complete"]).lower(),
        }
        title = [mask(found[0].title) if found else ""] * titled
        return [*row["key"].values(), *title, *(values[column] for column in columns)]

    lines = chain([[*dimensions, *["title"] * titled, *columns]], map(cells, _rows(dimensions, tallies)))
    return "".join(map(csv_line, lines)).encode(errors="replace")


def cost_text(amounts: Amounts) -> str:
    """Such as "$1.20". The report's notes explain a `~` before it and a `+` after it."""
    if (cost := amounts["cost_usd"]) is None:
        return "unknown"
    assumed = amounts["assumed_price_requests"] or amounts["subscription_requests"]
    return f"{'~' * bool(assumed)}{dollars(cost)}{'+' * (not amounts['cost_complete'])}"


def dollars(cost: float) -> str:
    """In cents or, below ten of them, to two significant digits."""
    return f"${Decimal(f'{cost:.2g}'):f}" if 0 < cost < 0.095 else f"${cost:,.2f}"


def tokens_of(amounts: Amounts) -> int:
    return amounts["input_tokens"] + amounts["output_tokens"]


def _add_up(access: Access, by: str, filters: UsageFilters) -> tuple[list[str], "Tallies"]:
    asked = (word.strip().lower() for word in by.split(","))
    dimensions = list(dict.fromkeys("person" if word == "user" else word for word in asked))
    if not set(dimensions) <= set(DIMENSIONS):
        raise NotAllowed(f"`by` takes {', '.join(DIMENSIONS)}, or several of them with commas between.")
    # This loads the table of prices.
    from ledger.store.finding.usage import add_up

    scope: dict[str, Any] = dict(filters)
    project, zone = scope.pop("project", ""), zone_named(scope.get("zone", ""))
    return dimensions, add_up(access.database, selection(access, cast(Any, scope)), project, dimensions, zone)


def _rows(dimensions: list[str], tallies: "Tallies") -> list[UsageRow]:
    rows = [
        UsageRow(key=dict(zip(dimensions, map(mask, key), strict=True)), title="", **_amounts(tally))
        for key, tally in tallies.rows.items()
    ]
    periods = [name for name in dimensions if name in PERIODS]
    return sorted(
        rows,
        key=lambda r: ([r["key"][name] for name in periods], r["cost_usd"] or 0, tokens_of(r)),
        reverse=True,
    )


def _total(tallies: "Tallies") -> "Tally":
    from ledger.store.finding.usage import Tally

    rows = tallies.rows.values()
    return Tally(*(sum(getattr(row, field.name) for row in rows) for field in fields(Tally)))


def _amounts(tally: "Tally") -> Amounts:
    complete = not (tally.unpriced or tally.without_usage or tally.unfinished)
    return Amounts(
        requests=tally.requests,
        failed_requests=tally.failed,
        requests_without_usage=tally.without_usage,
        unfinished_requests=tally.unfinished,
        input_tokens=tally.input,
        cache_read_tokens=tally.cache_read,
        cache_write_tokens=tally.cache_write,
        output_tokens=tally.output,
        alerts=tally.alerts,
        cost_usd=round(tally.cost, 9) if tally.priced or complete else None,
        cost_complete=complete,
        unpriced_requests=tally.unpriced,
        assumed_price_requests=tally.assumed,
        subscription_requests=tally.subscription,
    )


def _notes(total: "Tally", tallies: "Tallies") -> Iterator[str]:
    models = _some(f"{model or 'an unnamed model'} at {host}" for model, host in tallies.unpriced)
    left_out = "A cost with + leaves out {}" if total.priced else "The cost is unknown for {}"
    for number, note in (
        (total.unpriced, left_out + " with no known price: {models}."),
        (total.without_usage, left_out + " whose reply gave no count of tokens."),
        (total.unfinished, left_out + " still under way, or cut off before any answer."),
        (
            total.assumed,
            "A cost with ~ assumes the prices of the model's maker for {} to a host with none known ({hosts}), "
            "though a model on your own machine costs nothing.",
        ),
        (
            total.subscription,
            "A cost with ~ includes what the API would have charged for {} to a subscription.",
        ),
        (total.failed, "{} failed. A failed request adds only the tokens that the provider reported for it."),
        (
            total.writes_unknown,
            "An earlier release recorded {} without cache writes. These count as plain input, which costs less.",
        ),
    ):
        if number:
            yield note.format(count(number, "request"), models=models, hosts=_some(tallies.assumed))
    if total.requests:
        yield (
            "Input includes cache reads and writes. Costs are list prices for tokens in US dollars, and no bill: "
            "a subscription or a discount changes what you pay."
        )


def _some(names: Iterable[str]) -> str:
    listed = sorted(names)
    shown = ", ".join(shortened(mask(name), 80) for name in listed[:_MOST_NAMED])
    return f"{shown} and {len(listed) - _MOST_NAMED:,} more" if listed[_MOST_NAMED:] else shown
