"""What a request from an unknown client is for, judged by its words.

A turn mistaken for a compaction is taught with the next request, which still holds it. The opposite
mistake would put a harness's words into the contract.
"""

import re

from ledger.prompt import FROM_MODEL, Item, RequestKind
from rewriters.harnesses.forms.transcripts import is_transcript

_CONVERSATION = (
    r"(?:conversation|chat|dialog(?:ue)?|transcript|history|session|messages|discussion|interaction)"
)
_WHICH = r"(?:(?:the|this|our|these|your|all|following|above|entire|whole|previous|prior|earlier|partial|full)\s){1,4}"
_OF_WHAT = rf"{_WHICH}(?:\w{{1,15}}\s(?:of\s(?:th\w{{1,3}}\s)?)?)?{_CONVERSATION}"
# The noun asks for nothing by itself: it as often heads a summary that is already written.
_A_SUMMARY = re.compile(
    rf"""(?ix)
        \b(?:summary|summari[sz]ation|recap)\ (?:of|about)\s(?:{_OF_WHAT}|(?:a\s)?{_CONVERSATION})
      | \bsummaries\ of\ (?:\w{{1,15}}\ ){{0,2}}{_CONVERSATION} | \bhand-?off\ summary
      | \b(?:context|conversation|chat|previous|running)\ (?:summary|checkpoint|compaction)(?=[*\ ]{{0,3}}[:\]])"""
)
_TO_WRITE = re.compile(
    r"""(?ix) \b(?: (?:writ|creat|generat|provid|produc|prepar|compos|updat|giv|mak)(?:es?|ing)
                  | (?:draft|maintain|output|return|build|need|want)(?:s|ing)? | (?:respond|reply)\ with )
        (?:,?\s(?!(?:using|from|given|with|on|in|to|by|this|following)\b)[\w-]{1,20}){0,7}\s\Z"""
)
_EXTENDS = re.compile(
    r"(?i)\b(?:extend|update) th(?:e|is) (?:existing )?summary\b[^\n.]{0,80}\b(?:messages|conversation)"
)
_SUMMARISE = re.compile(
    rf"""(?ix)
        \b(?:summari[sz](?:e|ing)|condense|compress|distill|recap)\s{_OF_WHAT}
      | \byou\ are\ [^\n.]{{0,80}}\bsummari[sz]es\ (?:\w{{1,15}}\ ){{0,2}}{_CONVERSATION}
      | \b(?:checkpoint|summary)\ before\ (?:the\ )?(?:history|context)\ is\ (?:compacted|condensed)
      | \b(?:fact|information)\ extraction\b[^\n.]{{0,80}}\b{_CONVERSATION}
      | \b(?:context|conversation)\ (?:summari[sz](?:ation|er)|checkpoint|compaction|extraction)
      | \bsummari[sz]ing\ conversations
      | (?:总结|概括|压缩|摘要)(?:一下)?(?:以上|上述|之前|下面|以下|这段|我们)的?(?:对话|会话|聊天)"""
)
_MENTIONS_SUMMARY = re.compile(
    r"(?i)summar|condens|compact|compress|distill|recap|extraction|总结|摘要|概括|压缩"
)
_FLATTENED = re.compile(
    r"""(?imx) <(?:conversation|transcript|history|messages|chat_history)>
      | ^[\s\[#*<]{0,4}(?:assistant|ai|助手)[\]*>]{0,2}\s?(?::|：|$) | "role":\s?"assistant" """
)
_ASKS_TITLE = re.compile(
    r"(?i)\b(?:generate|write|create|suggest)\b[^\n.]{0,50}"
    r"\b(?:title\b[^\n.]{0,60}\b(?:conversation|chat|thread|session)|(?:conversation|chat|session) titles?\b)"
    r"|\btitle generator\b"
)
# Clients ask for these in the background, from a transcript.
_BY_PRODUCT = re.compile(r"(?i)\b(?:commit messages?|follow-up questions|standalone question|tags|title)\b")
_HOUSEKEEPING = re.compile(
    r"(?i)\bmemory (?:extraction|consolidation) (?:sub-?)?agent\b|\bwho should (?:\w{1,12} )?speak next\b"
    r"|\[suggestion mode\b"
)
_EDGE = 1500


def guess(instructions: str, has_tools: bool, items: list[Item], stop: bytes = b"") -> RequestKind:
    """`stop` is the request's stop sequences, as it spells them."""
    last = next((found for found in reversed(items[-4:]) if found.role != "system"), None)
    # A step that only plans ends at a mark of its own, and its prompt never joins the history.
    if _HOUSEKEEPING.search(instructions[:200]) or (not has_tools and b"plan>" in stop):
        return "side"
    if not last or last.role not in ("user", "context", "summary"):
        return "compaction" if last and _instructs_summary(instructions, has_tools, items[-1]) else "turn"
    text = _edges(last.text)
    has_history = any(found.role in FROM_MODEL for found in reversed(items))
    # An agent's own prompt may well speak of summaries; a summariser's opens with them.
    role = "" if has_tools else instructions[:400]
    if _HOUSEKEEPING.search(text[:400]) or _ASKS_TITLE.search(role):
        return "side"
    if not (has_tools or has_history) and _ASKS_TITLE.search(text[:400]):
        return "side"
    if _MENTIONS_SUMMARY.search(text) or _MENTIONS_SUMMARY.search(role):
        asks = _asks_summary(text)
        # A summary may itself speak of summarising, but does not end by asking to be extended.
        is_asking = _EXTENDS.search(text[-200:]) if last.role == "summary" else asks
        if _asks_summary(role) or (has_history and is_asking):
            return "compaction"
        flattened = not has_history and any(
            _FLATTENED.search(found.text[:100_000]) for found in items[-3:] if found.role != "system"
        )
        if flattened and (asks or not has_tools):
            return "compaction"
    if has_history and _instructs_summary("", has_tools, items[-1]):
        return "compaction"
    if not (has_tools or has_history) and _BY_PRODUCT.search(role or text[:200]) and is_transcript(last.text):
        return "side"
    return "turn"


def asks_summary_of(turns: list[Item]) -> bool:
    """Whether the words around a flattened history ask for its summary."""
    opening = turns[0].text if turns[0].role == "context" else ""
    return _asks_summary(_edges(opening)) or _asks_summary(turns[-1].text[-_EDGE:])


def _asks_summary(text: str) -> bool:
    """Whether the text asks for a summary. What a summary that it holds says does not count."""
    named = list(_A_SUMMARY.finditer(text))
    if _EXTENDS.search(text) or any(
        _TO_WRITE.search(text, max(n.start() - 120, 0), n.start()) for n in named
    ):
        return True
    if named:
        held = text[named[0].end() :].partition(":")[2]
        text = text.removesuffix(held) + held.lstrip().partition("\n\n")[2]
    return bool(_SUMMARISE.search(text))


def _instructs_summary(instructions: str, has_tools: bool, last: Item) -> bool:
    """The request is made in the system role, ahead of the history or after it."""
    texts = (instructions[:400], last.text[:400] if last.role == "system" else "")
    return not has_tools and any(map(_asks_summary, texts))


def _edges(text: str) -> str:
    return text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}"
