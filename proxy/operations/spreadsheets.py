"""Writes CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from proxy.terminal import inert


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, cells))
    return line.getvalue()


def _cell(value: object) -> object:
    """Text that a spreadsheet cannot take for a formula, even one that splits cells at semicolons."""
    if not isinstance(value, str):
        return value
    parts = inert(" ".join(value.split())).split(";")
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@＝＋－＠")) else part for part in parts
    )
