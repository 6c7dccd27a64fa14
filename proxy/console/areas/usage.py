"""Tokens and cost, as a chart, a table and a download."""

from datetime import date, datetime, timedelta
from typing import cast

from ledger.errors import NotAllowed, NotFound
from proxy.console.area import ROWS, Area, Values, Visit
from proxy.operations.usage import (
    DIMENSIONS,
    PERIODS,
    UsageFilters,
    UsageRow,
    cost_text,
    dollars,
    tokens_of,
    usage_csv,
    usage_report,
)
from proxy.times import zone_named

_DAYS = 30
_MOST_COLUMNS = 400
_FILTERS = ("since", "until", "project", "user", "model", "client", "session")

area = Area()


@area.page("/usage")
def usage(visit: Visit) -> Values:
    by, offset, filters = visit.choice("by", DIMENSIONS), visit.number("offset"), _filters(visit)
    query = {**filters, "by": by, "chart": visit.choice("chart", ("cost", "tokens"))}
    values: Values = {"query": query, "dimensions": DIMENSIONS, "report": None, "problem": ""}
    size = _MOST_COLUMNS if by in PERIODS else ROWS
    try:
        report = usage_report(
            visit.access, by, size, offset, **cast(UsageFilters, filters | {"zone": visit.zone})
        )
    except (NotAllowed, NotFound) as error:
        return values | {"problem": str(error)}
    of_cost = query["chart"] == "cost" and bool(report["total"]["cost_usd"])
    top = (
        max(((row["cost_usd"] or 0) if of_cost else tokens_of(row) for row in report["rows"]), default=0) or 1
    )
    bars = [
        {"row": row, "name": row["key"][by], "parts": _parts(row, of_cost, top)} for row in report["rows"]
    ]
    values |= {
        "report": report,
        "bars": bars,
        "of_cost": of_cost,
        "top": top,
        "cost_text": cost_text,
        "dollars": dollars,
    }
    values |= {"columns": _in_time(bars, by) if by in PERIODS and bars else []}
    return values | {"size": size, "offset": offset, "more": report["row_count"] > offset + size}


@area.download("/usage.csv")
def download(visit: Visit) -> bytes:
    filters = cast(UsageFilters, _filters(visit) | {"zone": visit.zone})
    # Without this mark, Excel does not read the file as UTF-8.
    return b"\xef\xbb\xbf" + usage_csv(visit.access, visit.choice("by", DIMENSIONS), **filters)


def _filters(visit: Visit) -> dict[str, str]:
    """The page opens on the last 30 days. A field that was emptied means all time."""
    filters = {name: visit[name].strip() for name in _FILTERS}
    if "since" not in visit.values and not filters["session"]:
        filters["since"] = str(datetime.now(zone_named(visit.zone)).date() - timedelta(_DAYS - 1))
    return filters


def _parts(row: UsageRow, of_cost: bool, top: float) -> list[tuple[str, float, float]]:
    """The stretches of a bar, each with its kind, and its start and length in hundredths of the longest bar."""
    read, written = row["cache_read_tokens"], row["cache_write_tokens"]
    tokens = {"read": read, "written": written, "input": max(row["input_tokens"] - read - written, 0)}
    sizes = {"cost": row["cost_usd"] or 0} if of_cost else tokens | {"output": row["output_tokens"]}
    parts, start = [], 0.0
    for kind, size in sizes.items():
        parts.append((kind, start, length := round(100 * size / top, 2)))
        start = round(start + length, 2)
    return parts


def _in_time(bars: list[Values], period: str) -> list[Values]:
    """Oldest first, with an empty column for each period without a request."""
    from ledger.store.finding.usage import periods_of

    by_name = {bar["name"]: bar for bar in bars}
    first, last = (date.fromisoformat(f"{name}-01"[:10]) for name in (min(by_name), max(by_name)))
    names = dict.fromkeys(
        periods_of(first + timedelta(days))[period] for days in range((last - first).days + 1)
    )
    return [by_name.get(name, {"name": name, "row": None, "parts": []}) for name in names][-_MOST_COLUMNS:]
