"""Reads the counts of tokens in OpenAI's two APIs, which differ only in their names."""

from typing import Any

from ledger.prompt import Usage
from rewriters.values import mapping, number

_PRICED_APART = ("flex", "priority", "fast", "ultrafast")


def openai_usage(body: dict[str, Any], read: str, made: str) -> Usage:
    """`read` and `made` are the keys of the input and the output."""
    used, tier = mapping(body.get("usage")), body.get("service_tier")
    details = mapping(used.get(f"{read}_details"))
    return Usage(
        input=number(used.get(read)),
        cached=number(details.get("cached_tokens") or used.get("prompt_cache_hit_tokens")),
        output=number(used.get(made)),
        written=number(details.get("cache_write_tokens")) or None,
        tier=tier if tier in _PRICED_APART else "",
    )
