"""Checks a set-up, and says how to mend it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    verdict: Literal["ok", "warn", "fail"]
    detail: str
    """It includes the remedy, unless all is well."""
