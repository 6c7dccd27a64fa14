"""Read the reply that ends a turn: does it call the whole task finished, or wait for the user?"""

import re

_FINISHED = re.compile(
    r"\b(?:all (?:done|set|finished)|(?:task|work|everything|implementation) is (?:now )?"
    r"(?:done|complete|finished))\b|^done\b|(?:全部|都|任务)已?经?完成|已全部完成|搞定了"
)
_UNFINISHED = re.compile(r"\b(?:not|yet|still|next|remaining)\b|n't\b|[?？]|还没|尚未|接下来")
_COURTESY = re.compile(r"anything else|还有什么|还有其他")


def claims_completion(reply: str) -> bool:
    """Whether the reply says, directly or not, that the whole task is finished."""
    text = reply[:4000].lower()
    return bool(_FINISHED.search(text)) and not _UNFINISHED.search(text)


def waits_for_user(reply: str) -> bool:
    """Whether the reply asks the user something that it needs answered."""
    text = reply[-400:].lower()
    return ("?" in text or "？" in text) and not _COURTESY.search(text)
