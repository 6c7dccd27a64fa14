"""Read the marked-up turns in tests/data/training."""

import re
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

DATA = Path(__file__).parent.parent / "data" / "training"
LABELS = "RAGSOQ"
_MARK = re.compile(rf"⟦([{LABELS}]) ([^⟦⟧]+)⟧")


@dataclass(frozen=True)
class Turn:
    text: str
    marks: tuple[tuple[int, int, str], ...]
    source: str

    def fold(self, folds):
        return crc32(self.text.encode()) % folds

    def label(self, start, end):
        """The label of a span. A rule outweighs whatever was left uncut beside it."""
        shared = dict.fromkeys(LABELS, 0.0)
        for left, right, label in self.marks:
            overlap = min(end, right) - max(start, left)
            if overlap > 0.4 * min(end - start, right - left):
                shared[label] += overlap * {"R": 1000, "A": 1000, "G": 10}.get(label, 1)
        best = max(shared, key=shared.get)
        return best if shared[best] else None


def parse(line, source=""):
    text, marks = "", []
    parts = _MARK.split(line.replace("\\n", "\n"))
    for between, label, words in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        text += between
        marks.append((len(text), len(text) + len(words), label))
        text += words
    text += parts[-1]
    if not marks or "⟦" in text or "⟧" in text:
        raise ValueError(f"{source}: marks must look like ⟦R words⟧ and must not nest: {line[:80]}")
    return Turn(text, tuple(marks), source)


def turns():
    found = {}
    for path in sorted(DATA.glob("*.txt")):
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
            if line.strip():
                turn = parse(line, f"{path.name}:{number}")
                found.setdefault(turn.text, turn)
    return list(found.values())
