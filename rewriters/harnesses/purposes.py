"""What a request from an unknown client is for, judged by its words.

A turn mistaken for a compaction is taught with the next request, which still holds it. The opposite
mistake would put a harness's words into the contract.
"""

import re

from ledger.prompt import FROM_MODEL, Item, RequestKind

_CONVERSATION = (
    r"(?:conversation|chat|dialog(?:ue)?|transcript|history|session|messages|discussion|interaction)"
)
_WHICH = r"(?:(?:the|this|our|these|your|all|following|above|entire|whole|previous|prior|earlier|partial|full)\s){1,4}"
_ASKS_SUMMARY = re.compile(
    rf"""(?ix)
        \b(?:summari[sz](?:e|ing)|condense|recap|(?:summary|recap)\ of)\s{_WHICH}(?:\w{{1,15}}\s)?{_CONVERSATION}
      | \b(?:context|conversation)\ (?:summari[sz](?:ation|er)|checkpoint|compaction|extraction)
      | \bsummari[sz]ing\ conversations | \bhand-?off\ summary
      | (?:总结|概括|压缩|摘要)(?:一下)?(?:以上|上述|之前|下面|以下|这段|我们)的?(?:对话|会话|聊天)"""
)
_MENTIONS_SUMMARY = re.compile(r"(?i)summar|condens|compact|总结|摘要")
_FLATTENED = re.compile(
    r"""(?imx) <(?:conversation|transcript|history|messages|chat_history)>
      | ^[\s\[#*<]{0,4}(?:assistant|ai|助手)[\]*>]{0,2}\s?(?::|：|$) | "role":\s?"assistant" """
)
_ASKS_TITLE = re.compile(
    r"(?i)\b(?:generate|write|create|suggest)\b[^\n.]{0,50}\btitle\b[^\n.]{0,60}\b(?:conversation|chat|thread|session)"
    r"|\btitle generator\b"
)
_EDGE = 1500


def guess(instructions: str, has_tools: bool, items: list[Item]) -> RequestKind:
    last = items[-1] if items else None
    if not last or last.role not in ("user", "context", "summary", "system"):
        return "turn"
    text = last.text if len(last.text) <= 2 * _EDGE else f"{last.text[:_EDGE]}\n{last.text[-_EDGE:]}"
    has_history = any(item.role in FROM_MODEL for item in reversed(items))
    # An agent's own prompt may well speak of summaries; a summariser's opens with them.
    role = "" if has_tools else instructions[:400]
    if not has_tools and (_ASKS_TITLE.search(role) or (_ASKS_TITLE.search(text[:400]) and not has_history)):
        return "side"
    if not (
        _MENTIONS_SUMMARY.search(text) or _MENTIONS_SUMMARY.search(role) or "recap" in text or "概括" in text
    ):
        return "turn"
    asks = _ASKS_SUMMARY.search(role) or _ASKS_SUMMARY.search(text)
    if has_history:
        return "compaction" if asks and last.role != "summary" else "turn"
    flattened = any(_FLATTENED.search(item.text[:100_000]) for item in items[-3:] if item.role != "system")
    return "compaction" if (flattened and (asks or not has_tools)) or _ASKS_SUMMARY.search(role) else "turn"
