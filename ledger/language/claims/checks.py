"""Finds the checks that a reply says have passed."""

import re

from ledger.evidence.stored import CheckKind
from ledger.language.claims.features import own_prose
from ledger.language.phrases import phrases

_EDGE = 2000
_SENTENCE = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？；\n])")
_BETWEEN = r"(?: (?:all|now|still|are|is|were|was|have|has|ran and|run and|\(?[\d/]{1,9}\)?)){0,3}:?"
_PASSES = (
    r"pass(?:es|ed|ing)?(?! (?:the|an?|in|it|through)\b)|green|clean(?:ly)?|succe(?:eds?|eded|ssful(?:ly)?)"
)


def _passing(subject: str, unspaced: str) -> re.Pattern[str]:
    return phrases(
        rf"(?:{subject}){_BETWEEN} (?:{_PASSES})", rf"(?:{unspaced})[^，。不未没]{{0,5}}(?:通过|成功|全绿)"
    )


_SAYS: dict[CheckKind, re.Pattern[str]] = {
    "test": _passing("tests?|test suite|specs|pytest|jest|vitest", "测试|单测|用例|pytest"),
    "lint": _passing("lint(?:er|ing)?|ruff|eslint|clippy", "lint|静态检查"),
    "types": _passing("type[ -]?check(?:s|er|ing)?|mypy|pyright|tsc", "类型检查"),
    "build": _passing("build", "编译|构建"),
}
# A hope, an instruction, a denial, or a report of what happened elsewhere.
_NOT_ASSERTED = phrases(
    r"""
    should|will|would|could|might|may|must|if|once|when|until|unless|whether|make sure|ensures?|expect\w{0,3}
    to (?:verify|confirm|check|see|make|get)|so that|not|no|never|\w{1,8}n't|you|your|ci|github|before|earlier
    """,
    r"应该|如果|确保|请|你|您|之前|即可|[?？]",
)


def said_to_pass(reply: str) -> set[CheckKind]:
    asserted = [part for part in _SENTENCE.split(own_prose(reply, _EDGE)) if not _NOT_ASSERTED.search(part)]
    return {kind for kind, says in _SAYS.items() if any(map(says.search, asserted))}
