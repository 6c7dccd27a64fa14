"""Cuts an adopted Markdown file, such as AGENTS.md or a skill, into passages, each under its heading.

The user has vouched for the whole file, so nothing is ranked or left out but its front matter and comments.
"""

import re
from collections.abc import Iterator

from ledger.contract.declared import Declared
from ledger.contract.edits import MAX_ENTRY_CHARACTERS
from ledger.errors import NotAllowed
from ledger.evidence.guards import guard_for
from ledger.prompt import fingerprint

MAX_CHARACTERS = 16_000
_HEADING = re.compile(r"#{1,6}[ \t]+(\S.*)")
_ITEM = re.compile(r"[-*+][ \t]+|(?=\d{1,3}[.)][ \t])")
_BREAK = re.compile(r"[-*_= \t]*")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w-]+:).*?\n---[ \t]*(?:\n|$)", re.DOTALL)


def passages(name: str, text: str) -> tuple[Declared, ...]:
    if len(text) > MAX_CHARACTERS:
        raise NotAllowed(
            f"{name} has {len(text):,} characters, and a pin has no room for more than {MAX_CHARACTERS:,}. "
            "Adopt a file with only the parts that must outlive a compaction."
        )
    label, found = re.sub(r"[^\w.-]", "_", name)[-40:], {}
    for heading, words in _blocks(text):
        if len(words) > MAX_ENTRY_CHARACTERS:
            raise NotAllowed(
                f"{name} has a paragraph of over {MAX_ENTRY_CHARACTERS:,} characters. Split it with a blank line."
            )
        key = f"{label}#{fingerprint(f'{heading} {words}') >> 31:08x}"
        context = f"{heading.rstrip(':：')}:" if heading else ""
        found[key] = Declared(key, words, source="adopted", context=context, guard=guard_for(words))
    return tuple(found.values())


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    text = text.lstrip()
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
    heading, fenced, commented = "", False, False
    lines: list[str] = []
    for line in [*text.split("\n"), None]:
        bare = (line or "").strip()
        if line is not None and not fenced and (commented or bare.startswith("<!--")):
            commented = "-->" not in line
            continue
        fence = bare.startswith(("```", "~~~"))
        if line is not None and (fenced or fence):
            fenced ^= fence
            lines.append(line)
            continue
        title = _HEADING.fullmatch(line or "")
        item = _ITEM.match(line or "")
        ends = title or item or _BREAK.fullmatch(bare)
        # "Before you commit:" stays with the list or the code that it leads into.
        led = line is not None and not title and bool(lines) and lines[0].rstrip().endswith((":", "："))
        if ends and not (led and (item or len(lines) == 1)):
            if words := "\n".join(lines).strip():
                yield heading, words
            lines = []
        if title:
            heading = title[1].rstrip("# \t")[:100]
        elif line and not _BREAK.fullmatch(bare):
            lines.append(line[item.end() :] if item and not lines else line)
