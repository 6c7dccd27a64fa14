"""Cuts an adopted Markdown file, such as AGENTS.md or a skill, into passages, each under all its headings.

The user has vouched for the whole file, so nothing is ranked. Only its front matter and comments are left out,
and `left_out` names them.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ledger.contract.declared import Declared
from ledger.contract.edits import MAX_ENTRY_CHARACTERS
from ledger.errors import NotAllowed
from ledger.guards.rules import guard_for
from ledger.prompt import fingerprint

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

MAX_CHARACTERS = 16_000
_BOLD_LEVEL = 7
_LONGEST_LEAD = 300
_COLONS = (":", "：")
_FRONT_MATTER = re.compile(r"\s*+(---[^\S\n]*\n(?=[\w-]+:).*?\n---)[^\S\n]*(?=\n|$)", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
# Word processors and web pages bring spaces and bullets that Markdown does not know.
_ODD_SPACE = re.compile(r"[^\S\n\t ]")
_ODD_BULLET = re.compile(r"^([ \t]*)[•◦▪‣·](?=[ \t])", re.MULTILINE)
_BULLET = re.compile(r"\A[-*+•◦▪‣·](?:\s+|\Z)")
_BOLD_LINE = re.compile(r"(\*\*|__)([^*\n]*[^*\n.!。！])\1[:：]?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])(?=.)")


class _Section(NamedTuple):
    level: int
    title: str
    name: str
    """The nearest `#` heading, from which ids are made."""
    body: list["SyntaxTreeNode"]


class _Passage(NamedTuple):
    context: tuple[str, ...]
    words: str
    section: str


def passages(name: str, text: str) -> tuple[Declared, ...]:
    if len(text) > MAX_CHARACTERS:
        raise NotAllowed(
            f"{name} has {len(text):,} characters, and a pin has no room for more than {MAX_CHARACTERS:,}. "
            "Adopt a file with only the parts that must outlive a compaction."
        )
    for start, end in reversed(_hidden(text)):
        text = text[:start] + text[end:]
    label, found = re.sub(r"[^\w.-]", "_", name)[-40:], dict[str, Declared]()
    for above, words, section in _cut(text):
        context = " ".join(part if part[-1] in ".!?:。！？：" else f"{part}:" for part in above)
        if len(words) > MAX_ENTRY_CHARACTERS or len(context) > MAX_ENTRY_CHARACTERS:
            long = words if len(words) > MAX_ENTRY_CHARACTERS else context
            raise NotAllowed(
                f"{name} has a paragraph of over {MAX_ENTRY_CHARACTERS:,} characters, which starts "
                f"{long[:40]!r}. Split it with a blank line."
            )
        # Stored ledgers hold ids made from the nearest heading, so the others count only to tell two apart.
        key = _key(label, section.rstrip("# \t")[:100], words)
        if key in found and found[key].context != context:
            key = _key(label, context, words)
        guard = guard_for(f"{context} {words}".strip())
        found[key] = Declared(key, words, source="adopted", context=context, guard=guard)
    return tuple(found.values())


def left_out(text: str) -> list[str]:
    """What `passages` does not quote, as in "a comment (lines 3-4)"."""
    named = []
    for start, end in _hidden(text):
        first, last = (text.count("\n", 0, at) + 1 for at in (start, end))
        what = "a comment" if text.startswith("<", start) else "the front matter"
        named.append(f"{what} ({f'line {first}' if first == last else f'lines {first}-{last}'})")
    return named


def _key(label: str, heading: str, words: str) -> str:
    return f"{label}#{fingerprint(f'{heading} {words}') >> 31:08x}"


@cache
def _parser(*, html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # A link's definition would vanish, and `<rules>` would hide the list under it.
    return MarkdownIt("commonmark", {"html": html}).disable(["reference", "inline"])


def _plain(text: str) -> str:
    """The same lines, spelled as the parser needs them."""
    return textwrap.dedent(_ODD_BULLET.sub(r"\1-", _ODD_SPACE.sub(" ", text.replace("\u200b", ""))))


def _hidden(text: str) -> list[tuple[int, int]]:
    """Where the front matter stands, and each comment that starts a line outside code."""
    spans = [front.span(1)] if (front := _FRONT_MATTER.match(text)) else []
    after = front.end() if front else 0
    starts = [after, *(after + found.end() for found in re.finditer("\n", text[after:])), len(text)]
    for token in _parser(html=True).parse(_plain(text[after:])):
        if token.type == "html_block" and token.map and token.content.lstrip().startswith("<!--"):
            start, end = (starts[line] for line in token.map)
            spans += [found.span() for found in _COMMENT.finditer(text, start, end)]
    return spans


def _cut(text: str) -> Iterator[_Passage]:
    from markdown_it.tree import SyntaxTreeNode

    lines = text.split("\n")
    sections = [_Section(0, "", "", [])]
    for node in SyntaxTreeNode(_parser(html=False).parse(_plain(text))).children:
        name = sections[-1].name
        if node.type == "heading" and not _is_prose_above_a_line(node):
            title = node.children[0].content
            sections.append(_Section(int(node.tag[1:]), title, title if "#" in node.markup else name, []))
        elif node.type == "paragraph" and (bold := _BOLD_LINE.fullmatch(_words(node, lines))):
            sections.append(_Section(_BOLD_LEVEL, bold[2].strip(), name, []))
        elif node.type != "hr":
            sections[-1].body.append(node)
    above: list[_Section] = []
    for section, following in zip(sections, [*sections[1:], sections[0]], strict=True):
        above = [*(one for one in above if one.level < section.level), section]
        titles = tuple(one.title for one in above if one.title)
        found = list(_group(section.body, lines))
        yield from (_Passage((*titles, *leads), words, section.name) for leads, words in found)
        # A heading with nothing under it is a statement of its own.
        has_parts = following.level > section.level and following.title
        if section.title and not (found or has_parts):
            yield _Passage(titles[:-1], section.title, section.name)


def _group(nodes: Sequence["SyntaxTreeNode"], lines: Sequence[str]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each paragraph and list item, with the words that lead into it."""
    blocks = [block for node in nodes for block in (node.children if _is_list(node) else [node])]
    leads: tuple[str, ...] = ()
    while blocks:
        block, words = blocks[0], _words(blocks[0], lines)
        led = _led_by_first(blocks, words)
        whole = "\n".join([words, *(_source(one, lines) for one in led)])
        if len(whole) > MAX_ENTRY_CHARACTERS:
            whole, led = words, []
        if block.type == "paragraph" and not "".join(leads).endswith(_COLONS):
            leads = ()
        if len(whole) > MAX_ENTRY_CHARACTERS and block.type in ("list_item", "blockquote"):
            yield from (((*leads, *inner), part) for inner, part in _group(block.children, lines))
        elif whole:
            yield leads, whole
        blocks = blocks[1 + len(led) :]
        if block.type == "paragraph" and words and not led:
            last = _SENTENCE_END.split(words)[-1]
            leads = (last,) if len(last) <= _LONGEST_LEAD else ()
        elif not (blocks and block.type == "list_item" and blocks[0].type == "list_item"):
            leads = ()


def _led_by_first(blocks: Sequence["SyntaxTreeNode"], words: str) -> list["SyntaxTreeNode"]:
    """ "Before you commit:" stays in one passage with the list or the code that it leads into."""
    if not blocks[1:] or "\n" in words or not words.endswith(_COLONS):
        return []
    if blocks[1].type != "list_item":
        return [blocks[1]]
    return [block for block in blocks[1:] if block.parent is blocks[1].parent]


def _is_prose_above_a_line(heading: "SyntaxTreeNode") -> bool:
    """Markdown makes a heading of a paragraph with `---` under it, where people mean a dividing line."""
    title = heading.children[0].content
    return heading.markup == "-" and ("\n" in title or title.endswith((".", "。")))


def _is_list(node: "SyntaxTreeNode") -> bool:
    return node.type in ("bullet_list", "ordered_list")


def _source(node: "SyntaxTreeNode", lines: Sequence[str]) -> str:
    assert node.map
    start, end = node.map
    is_underlined = node.type == "heading" and node.markup == "-"
    return "\n".join(lines[start : end - is_underlined]).rstrip()


def _words(node: "SyntaxTreeNode", lines: Sequence[str]) -> str:
    return _BULLET.sub("", _source(node, lines).strip())
