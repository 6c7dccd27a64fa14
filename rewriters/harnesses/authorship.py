"""Who wrote a piece of user-role text, judged by its form alone."""

import re

from ledger.prompt import Item, item

_HARNESS_TAG = re.compile(
    r"<(system[-_]reminder|system[-_]message|environment[-_](?:details|context)|ide_\w{1,30}|additional_data"
    r"|(?:tool|function)[-_](?:result|response|output)s?|observation|file_contents?|attached_files?)\b[^<>]{0,300}>",
    re.IGNORECASE,
)
_USER_TAG = re.compile(r"<(task|user_(?:query|message|request|input)|feedback|answer)>", re.IGNORECASE)
_SUMMARY = re.compile(
    r"""(?ix) [\s#*\[(]{0,8} (?:
        <(?:\w{1,20}[-_])?summary> | summary\s{0,2}:
      | (?:this|here)(?:\ is|'s)\ (?:a|the)\ (?:\w{1,20}\ )?(?:summary|recap)
          \ of\ (?:the|our)\ (?:\w{1,20}\ ){0,2}?(?:conversation|chat|session|discussion|work)
      | summary\ of\ (?:\w{1,20}\ ){0,3}?(?:conversation|chat|session|messages|history|work)
      | (?:previous|prior|earlier|conversation|context|session|chat)\ (?:\w{1,20}\ )?summary
      | this\ (?:session|conversation)\ is\ being\ continued
      | (?:以下是|这是)?(?:之前|此前|先前|历史)的?(?:对话|会话|聊天)的?(?:摘要|总结) )"""
)
_RESULT = re.compile(
    r"(?i)\s{0,8}(?:observation\s?:|(?:tool|function|command)[ _](?:result|output|response)s?\b[^\n:]{0,80}:)"
)


def read(text: str) -> Item:
    if _SUMMARY.match(text):
        return item("summary", text)
    if _RESULT.match(text):
        return item("result", text)
    typed = without_blocks(text, _HARNESS_TAG)
    if not typed.strip():
        return item("context", text)
    if (opening := _USER_TAG.match(typed.strip())) and typed.rstrip().endswith(f"</{opening[1]}>"):
        typed = typed.strip()[opening.end() : -len(opening[1]) - 3]
    return item("user", typed)


def without_blocks(text: str, opening: re.Pattern[str]) -> str:
    """The text outside the tags that the pattern opens. What is inside may imitate the closing tag."""
    first = opening.search(text)
    if not first:
        return text
    kept, position = [], 0
    closed: dict[str, int] = {}
    for match in opening.finditer(text, first.start()):
        if match.start() < position:
            continue
        closing = f"</{match[1]}>"
        if closing not in closed:
            closed[closing] = text.rfind(closing)
        # Several blocks of one name may have the user's words between them, so a block ends at the
        # last closing tag before the next opening one.
        following = text.find(f"<{match[1]}", match.end()) if closed[closing] > match.start() else -2
        if following == -2:
            continue
        end = closed[closing] if following < 0 else text.rfind(closing, match.end(), following)
        end = text.find(closing, match.end()) if end < 0 else end
        kept.append(text[position : match.start()])
        position = end + len(closing)
    return "\n".join(filter(str.strip, [*kept, text[position:]])) if kept else text
