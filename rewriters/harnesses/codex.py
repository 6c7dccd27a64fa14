"""The Codex CLI."""

import re
from typing import Any

from msgspec.structs import replace

from ledger.prompt import Item, RequestKind, Thread, item
from rewriters.harnesses.harness import Clues, Harness
from rewriters.values import mapping, objects, parsed, string

_METADATA = "x-codex-turn-metadata"
_TYPED_IN = ("user", "tui_side_chat", "")
_USERS_LABELS = ("user.text", "user.goal")
_SUMMARY = "Another language model started"
_UNTAGGED = (
    "# AGENTS.md instructions",
    "Side conversation boundary.",
    "You are performing a CONTEXT CHECKPOINT",
    "Generate a file named AGENTS.md that serves as",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec",
    "Warning: Your account was flagged",
)
# Codex names its own tags in snake case and wraps the whole part; people's tags are plain words.
_WRAPPED = re.compile(r"\s*<(skill|[a-z]+(?:_[a-z]+)+)[ >]")
_GOAL = re.compile(
    r'<codex_internal_context source="user_goal">[^"]{0,100}"(.*)"\s*</codex_internal_context>', re.DOTALL
)
_ANSWERS = "<send_user_message_question_reply>"
# An editor puts its open tabs and selection ahead of this line. The desktop app's is one that a person might
# write too, so it counts only after a heading in the app's style.
_AFTER_EDITOR, _AFTER_APP = "## My request for Codex:\n", "## My request:\n"
_APP_HEADING = re.compile(r"\s{0,4}# [^\n]{1,80}:\n")
# The unescaped quote shows that the tag opens a part of its own, so no file that a part holds can forge it.
_FOLDER = re.compile(rb'<environment_context>(?<=[:\s]"<environment_context>)\\n *<cwd>([^<"]{1,1000})</cwd>')
_OPENING_ITEMS, _OPENING_BYTES = 4, 1 << 16
_TRUNCATED = re.compile(r"…\d+ (?:tokens|chars) truncated…")


class Codex(Harness):
    name = "codex"

    def matches(self, clues: Clues) -> bool:
        return _METADATA in clues.headers or (
            "client_metadata" in clues.scan.fields and _METADATA.encode() in clues.scan.raw("client_metadata")
        )

    def thread(self, clues: Clues) -> Thread:
        # On a WebSocket the headers are those of the handshake, and go stale.
        sent = mapping(clues.scan.field("client_metadata")).get(_METADATA) or clues.headers.get(_METADATA)
        facts = mapping(parsed(string(sent)))
        helper = string(facts.get("subagent_kind"))
        # Most side jobs call themselves turns.
        works = helper == "thread_spawn" or (not helper and string(facts.get("thread_source")) in _TYPED_IN)
        kind: RequestKind = "turn"
        if not works or facts.get("request_kind") not in ("turn", "compaction", "prewarm", None):
            kind = "side"
        elif facts.get("request_kind") == "compaction":
            kind = "compaction"
        window = facts.get("window_number")
        return Thread(
            id=string(facts.get("thread_id")),
            parent=string(facts.get("parent_thread_id")),
            forked_from=string(facts.get("forked_from_thread_id")),
            window=window if isinstance(window, int) and 0 <= window < 2**31 else None,
            kind=kind,
            project=next(iter(mapping(facts.get("workspaces"))), ""),
            folder=_folder(clues),
        )

    def read_user(self, parts: list[str], element: dict[str, Any]) -> list[Item]:
        labels = mapping(element.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
        # What a compaction has cut was taught when it was whole.
        if any(_TRUNCATED.search(part) for part in parts if "truncated…" in part):
            return [item("context", "".join(parts))]
        if (
            isinstance(labels, list)
            and len(labels) == len(parts)
            and not any(p.startswith(_SUMMARY) for p in parts)
        ):
            typed = [part for part, label in zip(parts, labels, strict=True) if label in _USERS_LABELS]
            if not typed:
                return [item("context", "\n\n".join(parts))]
            parts = typed
        return super().read_user(parts, element)

    def read_part(self, text: str) -> Item:
        if text.startswith(_SUMMARY):
            return item("summary", text)
        if text.startswith("#") and not text.startswith(_UNTAGGED) and _AFTER_EDITOR in text:
            text = text.rpartition(_AFTER_EDITOR)[2]
        elif _APP_HEADING.match(text) and not text.startswith(_UNTAGGED):
            text = text.rpartition(_AFTER_APP)[2]
        if goal := _GOAL.match(text):
            quoted = parsed(f'"{goal[1]}"')
            return item("user", quoted if isinstance(quoted, str) else goal[1])
        if text.startswith(_ANSWERS):
            answers = objects(parsed(text.removeprefix(_ANSWERS).rpartition("</")[0]))
            said, asked = ("\n".join(string(a.get(key)) for a in answers) for key in ("answer", "question"))
            return item("user", said, question=asked)
        wrapped = _WRAPPED.match(text)
        if text.startswith((*_UNTAGGED, "<image", "</image")) or (
            wrapped and text.rstrip().endswith(f"</{wrapped[1]}>")
        ):
            return item("context", text)
        return item("user", text)

    def read_result(self, result: Item) -> Item:
        if not result.text.startswith('{"answers"'):
            return result
        answers = [
            mapping(one).get("answers")
            for one in mapping(mapping(parsed(result.text)).get("answers")).values()
        ]
        said = [string(text) for texts in answers if isinstance(texts, list) for text in texts]
        return replace(result, tool="request_user_input", answer="\n".join(said))

    def workflow_files(self, opening: list[Item]) -> dict[str, str]:
        found = (i.text for i in opening if i.role == "context" and i.text.startswith("# AGENTS.md"))
        text = "".join(text.partition("</INSTRUCTIONS>")[0] for text in found)
        return {"AGENTS.md": text} if text else {}


def _folder(clues: Clues) -> str:
    """The metadata names the top of a git checkout, if there is one. Only a message names the working folder."""
    scan = clues.scan
    for start, end in zip(scan.starts[:_OPENING_ITEMS], scan.ends, strict=False):
        if found := _FOLDER.search(scan.body, start, min(end, start + _OPENING_BYTES)):
            return string(parsed(f'"{found[1].decode(errors="replace")}"'))
    return ""


HARNESS = Codex()
