"""Read one user turn: what was typed, what was pasted, and how long each statement matters."""

import re
from dataclasses import dataclass
from typing import Literal

from ledger.language.statements import MAX_STATEMENT_CHARS, Statement, sentences

MAX_STATEMENTS = 200


@dataclass(frozen=True, slots=True)
class Ranked:
    statement: Statement
    kind: Literal["goal", "rule", "acceptance", "said"]
    score: float
    passing: bool
    answers: bool


@dataclass(frozen=True, slots=True)
class Reading:
    statements: tuple[Ranked, ...]
    pasted: tuple[tuple[int, int], ...]


_ACCEPTANCE = re.compile(r"(?i)\b(?:finish|done|complete)\b.{0,20}\b(?:when|until|means)\b|才算")
_RULE = re.compile(r"(?i)\b(?:never|always|don't|do not|must|only|keep|use|no)\b|不要|别|必须|只能|不能")
_GOAL = re.compile(r"(?i)(?:please )?(?:add|build|fix|write|implement|plan|refactor|migrate)\b|帮我")
_ANSWER = re.compile(r"(?i)(?:yes|no|ok|sure|the \w+ one|好的|是的)\W{0,3}$")


def read_turn(text: str) -> Reading:
    """Cut a turn into statements and name them by cue words."""
    ranked: list[Ranked] = []
    for line in re.finditer(r"[^\r\n]+", text[:100_000]):
        for start, end in sentences(text, *line.span()):
            words = text[start:end].strip()[:MAX_STATEMENT_CHARS]
            if words and len(ranked) < MAX_STATEMENTS:
                ranked.append(_rank(Statement(words, text.index(words, start))))
    return Reading(tuple(ranked), ())


def _rank(statement: Statement) -> Ranked:
    if _ANSWER.match(statement.text):
        return Ranked(statement, "said", 0.3, passing=False, answers=True)
    if statement.text.endswith(("?", "？")):
        return Ranked(statement, "said", 0.0, passing=True, answers=False)
    if _ACCEPTANCE.search(statement.text):
        return Ranked(statement, "acceptance", 0.9, passing=False, answers=False)
    if _RULE.search(statement.text):
        return Ranked(statement, "rule", 0.9, passing=False, answers=False)
    kind: Literal["goal", "said"] = "goal" if _GOAL.match(statement.text) else "said"
    return Ranked(statement, kind, 0.4, passing=False, answers=False)


def closing_question(reply: str) -> str:
    """The question that an assistant's reply ends on, or ""."""
    last = reply.rstrip().rpartition("\n")[2]
    return last[-300:] if last.endswith(("?", "？")) else ""
