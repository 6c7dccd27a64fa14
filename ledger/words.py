"""The words that people read, in the terminal and the console alike.

Events, JSON, CSV, flags, MCP tools and pins have names of their own, which never change. Each table gives the
plain words for one set of those names.
"""

import re


class Words(dict[str, str]):
    """A name that is plain already, or that only a newer server knows, stands for itself."""

    def __missing__(self, name: str) -> str:
        return name.replace("_", " ")


KINDS = Words(rule="rule", acceptance="finish condition", goal="goal", said="statement")
WAYS = Words(native="in the conversation", pinned="pinned", absent="missing", unanswered="sent, not answered")
STATUSES = Words(active="in force", superseded="replaced", revoked="dropped")
EVIDENCE = Words(open="not proved yet", attested="proof cited", stale="needs a new check")
CLAIMS = Words(supported="proved", unsupported="unproven", unchecked="unchecked")
CAUSES = Words(
    start="the session began",
    summary="the history was summarised",
    compaction="the server compacted the history",
    empty="the history was dropped",
    sliding="the oldest messages slid out",
    truncation="the server dropped the oldest messages",
)
PINS = Words(
    window="for a new window",
    delta="an update",
    reminder="a reminder",
    gate='the agent is sent back after an unproven "done"',
    guard="the agent is sent back after a stopped call",
)
REQUESTS = Words(side="side job", extractor="rule search")
LAYERS = Words(
    contract="Your rules",
    checkpoint="Record of the work",
    evidence="Proof of being done",
    scaffold="Instructions and tools",
)
ROLES = Words(
    system="instructions",
    user="user",
    context="added by the client",
    summary="summary",
    compaction="unreadable summary",
    assistant="agent",
    call="tool call",
    result="tool result",
)
ALERTS = Words(
    secret="credential sent to the model",
    violation="rule broken",
    stopped="call stopped",
    unsupported_claim='unproven "done"',
    missed_words="your words may not have been kept",
    degraded="request not recorded",
    absent="rule missing from a request",
    control="command to standfast failed",
    policy="fault in a policy",
    untraced="earlier session not found",
    scaffold="instructions or tools lost",
    adopted="adopted file changed",
    unreadable="request not understood",
    reader="rules not recognised",
)

GLOSSARY = {
    "Session": "One conversation between a person and their agent.",
    "Request": "One call from the agent to the model. A turn is a request that carries the work on, unlike one "
    "that asks for a summary or a title.",
    "Answered": "The model replied, wholly or in part, so it read the request. One that failed, or whose reply "
    "nobody saw, proves nothing.",
    "Window": "What the model can see, until the agent shortens its history. When this context window is full, "
    "the agent replaces it with a summary or empties it, and the next one begins. This is called compaction.",
    "Contract": "Your goal, rules and finish conditions, in your own words. It has your other statements too. "
    "Each has an id, such as R1.",
    "Finish condition": "What must be true before the task is done. It is not proved yet, verified by a check that "
    "passed, has a result cited as its proof, has failed, or needs a new check because files have changed.",
    "Statement": "Anything else that the user typed. A pin quotes it, and does not call it a rule. Confirm one to "
    "make it a rule, and dismiss a rule to make it a statement.",
    "In force": "It still holds. Otherwise it was dropped, replaced by newer words, done, or undone by going back "
    "in the conversation.",
    "Pin": "A message in which standfast puts your words back before the model.",
    "Carried": "A request held the rule: in the conversation, where the user typed it, or in a pin. Otherwise the "
    "rule was missing.",
    "Guard": "A check of the agent's tool calls against your rules. It alerts, or blocks the call. A rule without "
    "one is only pinned.",
    "Gate": 'A check of the agent\'s "done" against your finish conditions. It warns, or sends the agent back.',
    "Claim": "The agent's word that the task is done. It is proved if each finish condition has evidence, and "
    "unchecked if there is no condition.",
    "Checkpoint": "Where the work stood: changed files, checks, open steps and notes. One is written whenever a "
    "window ends.",
    "Kept rule": "A rule that holds in each of your sessions in one project.",
    "Policy": "Rules that hold in everybody's sessions. Only an admin can change them.",
    "Ledger": "The database in which standfast records your sessions.",
    "Upstream": "The model provider's API, to which standfast passes requests.",
    "[masked]": "Something that looks like a credential is hidden here. Leave the word in place when you edit, "
    "and the value is kept.",
}
"""The terminal shows only the first sentence, so that must stand alone."""

_COINED = re.compile(
    r"\b(window|contract|pin|guard|gate|checkpoint|ledger|upstream)(?:s|ned)?\b", re.IGNORECASE
)
_NUMBERED = re.compile(r"(kept|promoted|adopted)-(\d+)/?(.*)")


def origin_words(origin: str) -> str:
    """Where a rule comes from. A policy's name for it, such as `team/no-push v2`, is the one that people gave it."""
    if not (found := _NUMBERED.fullmatch(origin)):
        return origin
    kind, number, name = found.groups()
    how = {
        "kept": "kept for the project,",
        "promoted": "kept for later sessions,",
        "adopted": f"{name}, adopted",
    }
    return f"{how[kind]} as number {number}"


def explained(text: str) -> list[str]:
    """A line for each word in the text that a newcomer cannot know."""
    used = {word.capitalize() for word in _COINED.findall(text)}
    firsts = {term: meaning.split(". ")[0].rstrip(".") for term, meaning in GLOSSARY.items() if term in used}
    return [f"{term}: {first[0].lower()}{first[1:]}." for term, first in firsts.items()]
