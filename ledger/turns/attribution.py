"""What the place of a new item in the history tells about who wrote it.

A profile vouches for its client's messages. Of an unknown client's, the ledger knows one thing that no
reader of a single request does: which replies came from the model.
"""

import re

from msgspec.structs import replace

from ledger.language.cutting.cues import BINDING
from ledger.prompt import FROM_MODEL, Item, Prompt
from ledger.sessions.alignment import NEW, Alignment
from ledger.sessions.boundaries import RECOGNISED, Shift
from ledger.sessions.linking import is_acknowledged
from ledger.sessions.marks import phrases_in, share_held
from ledger.sessions.rewording import unstamped
from ledger.sessions.session import Session

_WRITTEN_CALL = re.compile(r"</(?:tool_call|tool_use|function|function_calls|invoke)>\s*\Z")
_ENDS_TASK = re.compile(r"(?i)answer\b|finish|complet|ask_")
_LOOKBACK = 8
_REPORTS = re.compile(
    r"(?i)\s{0,8}(?:here (?:is|are)\b|i(?: have|'ve)? \W?(?:added|applied|committed|edited|ran|switched|updated)\b"
    r"|i am not sharing\b)"
)
_MOST_LINES = 3
_LONGEST_OPENING = 600


def attribute(
    session: Session, prompt: Prompt, alignment: Alignment, moved: Shift, fresh: list[int]
) -> list[Item]:
    """The items at the `fresh` positions, each in the role that it really has."""
    offset, places = alignment.offset, None
    items = [prompt.items[position - offset] for position in fresh]
    for index, position in enumerate(fresh):
        if position in moved.summaries:
            items[index] = replace(items[index], role="summary")
        elif items[index].role == "user" and not unstamped(items[index].text, session.windows.stamps):
            items[index] = replace(items[index], role="context", doubtful=False)
        # Only the model makes a call, and only a tool answers one by its id.
        elif prompt.client == "generic" and not items[index].call_id:
            places = places or _Places(session, prompt, alignment, moved)
            items[index] = places.judge(items[index], position - offset)
    return items


class _Places:
    def __init__(self, session: Session, prompt: Prompt, alignment: Alignment, moved: Shift) -> None:
        self.session, self.alignment, self.moved = session, alignment, moved
        self.items, self.numbers = prompt.items, alignment.numbers[alignment.offset :]
        self.reworded = {position - alignment.offset for position in alignment.rewritten.values()}
        self.has_tools = prompt.has_tools
        later = range(len(self.numbers) - 1, alignment.shared - alignment.offset - 1, -1)
        self.last_known = next((index for index in later if index >= 0 and self._is_past(index)), -1)

    def judge(self, item: Item, index: int) -> Item:
        if item.role == "assistant":
            return replace(item, role="context") if index and self._is_scripted(index - 1) else item
        if item.role == "result" and self._is_scripted(index):
            return replace(item, role="context")
        if item.role != "user" or index in self.reworded:
            return item
        if self._is_output(item, index):
            return replace(item, role="result")
        if self._is_scripted(index):
            return replace(item, role="context", doubtful=not _hands_over(item.text))
        if self._trails(index):
            return replace(item, role="context", doubtful=False)
        following = self.items[index + 1 : index + 3]
        roles = [other.role for other in following]
        # An answer that the proxy never relayed may be the client's own script.
        unheard = roles[:1] == ["assistant"] and "call" not in roles and not self._was_relayed(index + 1)
        # Nobody types into the past.
        inserted = index < self.last_known and self.alignment.base is not None
        opens = self.moved.cause is not None and roles[:1] == ["user"] and not following[0].doubtful
        return replace(item, doubtful=True) if (unheard and not item.tool) or inserted or opens else item

    def _is_past(self, index: int) -> bool:
        number = self.numbers[index]
        return number != NEW and self.session.archive.roles[number] not in ("system", "context")

    def _was_relayed(self, index: int) -> bool:
        if self.numbers[index] != NEW:
            return self._is_past(index)
        # The user may have asked for a summary, which passed for a compaction.
        summaries = self.session.windows.summaries
        held = set(phrases_in(self.items[index].text)) if summaries else set()
        return any(share_held(summary, held) >= RECOGNISED for summary in summaries)

    def _is_scripted(self, index: int) -> bool:
        return (
            is_acknowledged(self.items, index)
            and not self._is_past(index)
            and not self._was_relayed(index + 1)
        )

    def _is_output(self, item: Item, index: int) -> bool:
        """Whether a tool's output stands here: the model has written a call out as text, and waits for it."""
        earlier = reversed(self.items[max(index - _LOOKBACK, 0) : index])
        reply = next((other.text for other in earlier if other.role in FROM_MODEL), "")
        if item.tool:  # words at the end of a result, which are the user's only after that tool
            return not re.search(rf"\b{re.escape(item.tool)}[('\"]", reply)
        if self.has_tools:
            return False
        _, action, arguments = reply.rpartition("\nAction Input:")
        if action:
            return "Answer:" not in arguments
        return bool(_WRITTEN_CALL.search(reply[-40:])) and not _ENDS_TASK.search(reply)

    def _trails(self, index: int) -> bool:
        """Whether it takes the place of a note that the client put after the last request's history."""
        old = self.alignment.old
        if not (old and 0 < index == len(self.items) - 1) or self.alignment.extends:
            return False
        noted = old[-1] in self.moved.scripted or self.session.archive.roles[old[-1]] == "context"
        return noted and not self.moved.cause and self.items[index - 1].role in ("user", "result")


def _hands_over(text: str) -> bool:
    """Whether a scripted message holds material. Otherwise it may be something that the user once said."""
    opening, _, rest = text.lstrip().partition("\n\n")
    # A person's words above a paste, whose real answer went by while the proxy was not recording.
    typed = rest and len(opening) <= _LONGEST_OPENING and "```" not in text and not _REPORTS.match(text)
    if typed and BINDING.search(opening):
        return False
    lines = [line for line in text.splitlines() if line.strip()]
    listed = all(re.match(r"\s{0,8}(?:[-*•]|\d{1,2}[.)]) ", line) for line in lines[_MOST_LINES:])
    return "```" in text or bool(_REPORTS.match(text)) or not listed
