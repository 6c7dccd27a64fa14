"""Tagged blocks in user-role text, whose content is not the user's and may imitate any tag."""

import re

_TAG = re.compile(r"<(/?)([\w-]{1,80}+)(?=[\s>])")
# On a line of its own, a tag that names a sender, or that is named for what an agent or a job sends.
ENVELOPE = re.compile(
    r"""(?x) <(?<![^\n]<)(
        [a-z]{1,20}(?:[-_][a-z]{1,20}){1,3}
          (?=\s(?:[^<>\n]{0,300}\s)?(?:from|sender|(?:agent|teammate|peer)[-_]?(?:id|name))=")
      | (?:[a-z]{1,20}[-_])?(?:(?:sub)?agent|teammate|peer|session|coordinator|observer|task)
          [-_](?:message|notification|report|result|event)s?
    )[\s>]"""
)
_LEAD_IN = re.compile(r"\s*+(?:[^\n<]{1,300}:\s*+)?")


def is_relayed(text: str) -> bool:
    """Whether it opens with an envelope, or with a line that announces one. The rest is the client's advice."""
    lead_in = _LEAD_IN.match(text)
    return lead_in is not None and bool(ENVELOPE.match(text, lead_in.end()))


def without_blocks(text: str, opening: re.Pattern[str]) -> str:
    """The text outside the tags that the pattern opens. Where they do not pair up, more is left out."""
    first = opening.search(text)
    spans = sorted(_blocks(text, opening, first.start())) if first else []
    if not spans:
        return text
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start])
        position = max(position, end)
    return "\n".join(filter(str.strip, [*kept, text[position:]]))


def _blocks(text: str, opening: re.Pattern[str], position: int) -> list[tuple[int, int]]:
    """Spans that may overlap. Several blocks of one name may have the user's words between them."""
    spans = []
    first: dict[str, int] = {}
    unclosed: dict[str, list[int]] = {}
    for tag in _TAG.finditer(text, position):
        closes, name = tag.groups()
        starts = unclosed.get(name)
        if not closes:
            if starts or opening.match(text, tag.start()):
                first.setdefault(name, tag.start())
                unclosed.setdefault(name, []).append(tag.start())
        elif name in first and text.startswith(">", tag.end()):
            # With nothing left to close, it shows that an earlier closing tag was only content.
            spans.append((starts[0] if starts else first[name], tag.end() + 1))
            if starts:
                starts.pop()
    return spans
