"""Reads the counts of tokens in OpenAI's two APIs, which differ only in their names."""

from typing import Any

from ledger.prompt import Usage
from rewriters.values import mapping, number

_PRICED_APART = ("flex", "priority", "fast", "ultrafast")
_CACHED = ("prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens")
"""Other hosts' names for the input that was read from the cache."""


def openai_usage(body: dict[str, Any], read: str, made: str) -> Usage:
    """`read` and `made` are the keys of the input and the output."""
    used, tier = mapping(body.get("usage")), body.get("service_tier")
    details = mapping(used.get(f"{read}_details"))
    prompt, output = number(used.get(read)), number(used.get(made))
    reasoning = number(mapping(used.get(f"{made}_details")).get("reasoning_tokens"))
    return Usage(
        input=prompt,
        cached=number(details.get("cached_tokens") or next(filter(None, map(used.get, _CACHED)), 0)),
        # xAI leaves reasoning out of the output, which its total shows.
        output=output + reasoning * (used.get("total_tokens") == prompt + output + reasoning),
        written=number(details.get("cache_write_tokens")) or None,
        tier=tier if tier in _PRICED_APART else "",
    )
