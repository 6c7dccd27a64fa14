"""Reads a history that a client has flattened into one message, as the items that it stands for."""

import re

from ledger.prompt import Item, Role, item
from rewriters.harnesses.forms.authorship import unsure

_LABEL = re.compile(
    r"""(?imx) ^(?:\#{1,4}\ |\*\*|\[)? (?:
        (?P<user>human|user|question|用户|(?:current|new|latest)\ (?:user\ )?(?:message|question|input|request))
      | (?P<assistant>ai|assistant|thought|助手)
      | (?P<result>tool|function|observation)
      | (?P<context>system)
    ) (?:(?:\]|\*\*)?[:：](?:\*\*)?|\]|$)"""
)
_CLOSING = re.compile(r"\n</\w{1,30}>\s*\Z")
_ROLES: dict[str | None, Role] = {"user": "user", "assistant": "assistant", "result": "result"}
_LONGEST = 2 << 20
_MOST_TURNS = 4000


def is_transcript(text: str) -> bool:
    return {"user", "assistant"} <= {label.lastgroup for label in _LABEL.finditer(text[:100_000])}


def unflatten(text: str) -> list[Item]:
    """The items of a transcript that ends where the assistant should speak. One that is only quoted gives none."""
    labels = list(_LABEL.finditer(text)) if len(text) <= _LONGEST else []
    speakers = {label.lastgroup for label in labels}
    if len(labels) > _MOST_TURNS or not {"user", "assistant"} <= speakers:
        return []
    preamble, last = text[: labels[0].start()], labels[-1]
    cued = last.lastgroup == "assistant" and not text[last.end() :].strip()
    if not (cued or last.lastgroup in ("user", "result")) or preamble.count("```") % 2:
        return []

    items = [item("context", preamble)] if cued and preamble.strip() else unsure(preamble)
    latest = next(label for label in reversed(labels) if label.lastgroup == "user")
    for label, end in zip(labels, [*(label.start() for label in labels[1:]), len(text)], strict=True):
        said = text[label.end() : end].strip()
        if closing := _CLOSING.search(said, max(len(said) - 40, 0)):
            said = said if closing[0].strip().replace("/", "") in said else said[: closing.start()]
        if said:
            # Anything quoted may hold a label. The earlier turns were taught when each was the latest.
            role = _ROLES.get(label.lastgroup, "context")
            items.append(item(role, said, doubtful=role == "user" and label is not latest))
    return items
