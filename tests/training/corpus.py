"""The labelled text that the reader learns from: real sessions, and model-written turns and revisions."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tests.training import transcripts

DATA = Path(__file__).parent.parent / "data"
CACHE = Path.home() / ".cache" / "standfast-training"
HELD_OUT_REVISIONS = ("held-out", "sealed", "unseen")
_TURN_MARK = re.compile(r"⟦([RAGSOQE]) ([^⟦⟧]+)⟧")
_REVISION_MARK = re.compile(r"\[([-+~])(.+?)\1\]")


class Mark(NamedTuple):
    start: int
    end: int
    label: str


class Marked(NamedTuple):
    text: str
    marks: tuple[Mark, ...]
    reply: str = ""


class Reversal(NamedTuple):
    """Words of one turn that reverse, replace or lift something in an earlier one."""

    turn: int
    start: int
    end: int
    earlier: int
    earlier_start: int


@dataclass(frozen=True)
class RealSession:
    id: str
    author: str
    language: str
    split: str
    turns: list[Marked]
    reversals: list[Reversal]
    task: int


class RevisionCase(NamedTuple):
    kind: str
    turns: list[Marked]
    source: str


def real_sessions(split=None, name="labels"):
    """Only the labels are in this repository. The text comes from each author's own."""
    found = []
    rows = map(json.loads, _lines(DATA / "sessions" / f"{name}.jsonl"))
    for row in (row for row in rows if split in (None, row["split"])):
        typed = [turn for source in row["sources"] for turn in _transcript(source)]
        turns = [
            Marked(
                turn.user, tuple(Mark(*mark[1:]) for mark in row["marks"] if mark[0] == number), turn.reply
            )
            for number, turn in enumerate(typed[: row["turns"]])
        ]
        reversals = [Reversal(*one) for one in row["reversals"]]
        author = row["sources"][0]["repo"].partition("/")[0]
        found.append(
            RealSession(row["id"], author, row["language"], row["split"], turns, reversals, row["task"])
        )
    return found


def _transcript(source):
    clone = CACHE / "repositories" / source["repo"].replace("/", "+")
    if not clone.exists():
        subprocess.run(["git", "clone", "--bare", f"https://github.com/{source['repo']}", clone], check=True)
    shown = ["git", "--git-dir", clone, "cat-file", "blob", f"{source['commit']}:{source['path']}"]
    return transcripts.turns(source["path"], subprocess.check_output(shown).decode(errors="replace"))


def _marked(line, pattern):
    text, marks = "", []
    parts = pattern.split(line.replace("\\n", "\n"))
    for between, label, words in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        text += between
        marks.append(Mark(len(text), len(text) + len(words), label))
        text += words
    return Marked(text + parts[-1], tuple(marks))


def _lines(path):
    return [line for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def written_turns(source="*"):
    lines = (line for path in sorted((DATA / "training").glob(f"{source}.txt")) for line in _lines(path))
    return [_marked(line, _TURN_MARK) for line in dict.fromkeys(lines)]


def revision_cases():
    cases = []
    for path in sorted((DATA / "revisions").glob("*.txt")):
        kind = ""
        for line in _lines(path):
            if line.startswith("#"):
                kind = line.removeprefix("## ")
            else:
                turns = [_marked(turn, _REVISION_MARK) for turn in line.split(" >> ")]
                cases.append(RevisionCase(kind, turns, path.stem))
    return cases
