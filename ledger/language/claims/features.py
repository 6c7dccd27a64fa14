"""Turn a reply into the features that the claim model weighs."""

import re
from itertools import combinations

from ledger.caching import memoised
from ledger.language.claims.lexicon import ROLES
from ledger.language.terms import UNSPACED

# A reply gives its verdict at the start or the end; the middle of a long one is detail.
EDGE = 320

_QUOTED = re.compile(r"\"[^\"\n]{1,200}\"|“[^“”\n]{1,200}”|「[^「」\n]{1,200}」|`[^`\n]{1,200}`|\n>.*")
_COUNT = re.compile(r"(\d{1,6}) (?:of (?:the )?|/ )(\d{1,6})")
_UNDER_WAY = re.compile(r"[a-z]{2,16}(?<!th)ing")
_UNSPACED = re.compile(f"([{UNSPACED}])")
_MARKS = (
    ("[ ]", " pending "),
    # What follows these stands on its own, whatever was denied or reported before.
    *((mark, " . ") for mark in (", so ", ", and the ", ", and now ", "，现在", "，所以")),
    *((mark, " . ") for mark in (". ", ": ", "!", ";", "\n", "。", "！", "；")),
    *((mark, " ? . ") for mark in "?？"),
    *((mark, " ") for mark in ",()-—#|%，、：（）¿¡"),
    ("/", " / "),
)
_CLAIMS = frozenset({"plain claim", "plain result"})
_DOUBTS = frozenset({"not", "yet", "next", "left", "part", "fails", "if", "question"})
_HEDGES = frozenset({"not", "yet", "next", "part", "but", "if", "says"})


def _tokens(text: str) -> list[str]:
    """Words and Chinese characters, with "." after each sentence. Plain replacing is the fastest way here."""
    text += "\n"
    text = text.replace(".\n", "\n").replace(":\n", "\n")
    for mark, spaced in _MARKS:
        text = text.replace(mark, spaced)
    return (text if text.isascii() else " ".join(_UNSPACED.split(text))).split()


_ROLE_OF = {" ".join(_tokens(phrase)[:-1]): role for phrase, role in ROLES.items()}
_BEGINNINGS = {phrase[:at] for phrase in _ROLE_OF for at, letter in enumerate(f"{phrase} ") if letter == " "}


def own_prose(reply: str, edge: int = EDGE) -> str:
    """The start and end of a reply in lower case, without code and quotations."""
    if len(reply) > 40 * edge:
        reply = f"{_without_code(reply[: 20 * edge])}\n{_without_code(reply[-20 * edge :], from_end=True)}"
    text = _without_code(reply).strip()
    if len(text) > 2 * edge:
        text = f"{text[:edge]}\n{text[-edge:]}"
    return _QUOTED.sub(" quoted ", f"\n{text}".lower().replace("’", "'").replace("*", ""))


def features(reply: str) -> set[str]:
    """The words, the roles that phrases play, and the roles that meet in one sentence."""
    tokens = _tokens(own_prose(reply))
    found = set(tokens)
    sentences = _sentences(tokens)
    for roles in sentences:
        found.update(_meetings(roles))
    if sentences:
        found.update(f"first {name}" for name in _verdicts(sentences[0]))
        found.update(f"last {name}" for name in _verdicts(sentences[-1]))
    found.update(_course(sentences))
    if "of" in found or "/" in found:
        counts = (_COUNT.match(" ".join(tokens[at : at + 4])) for at, t in enumerate(tokens) if t.isdigit())
        found.update("count all" if count[1] == count[2] else "count some" for count in counts if count)
    return found


def _course(sentences: list[tuple[str, ...]]) -> list[str]:
    """What follows the last claim can take it back: "The parser is done. Next, the formatter"."""
    for at in reversed(range(len(sentences))):
        if not _CLAIMS.isdisjoint(_meetings(sentences[at])):
            after = {role for roles in sentences[at + 1 :] for role in roles} & _DOUBTS
            return ["then doubt", *(f"then+{role}" for role in after)] if after else ["then nothing"]
    return ["no claim"]


def _without_code(text: str, *, from_end: bool = False) -> str:
    parts = text.split("```")
    return "\n".join(parts[(len(parts) - 1) % 2 if from_end else 0 :: 2])


def _sentences(tokens: list[str]) -> list[tuple[str, ...]]:
    """The roles in each sentence that has any, in order."""
    sentences, roles = [], []
    start = resume = 0
    for at, token in enumerate(tokens):
        if token in _BEGINNINGS and at >= resume:
            role, end = None, at + 1
            while token in _BEGINNINGS:  # the closing "." begins no phrase, so this stays in range
                if token in _ROLE_OF:
                    role, resume = _ROLE_OF[token], end
                token, end = f"{token} {tokens[end]}", end + 1
            if role and role != "idle":
                roles.append(role)
        elif token == ".":
            if tokens[at - 1] == "?" and "offer" not in roles:
                roles = ["question"]
            elif roles == ["done"] and at - start <= 3:
                roles.append("terse")
            elif "done" not in roles and _UNDER_WAY.fullmatch(tokens[start + (tokens[start] == "now")]):
                roles.append("next")  # "Unpacking it now"
            if roles:
                sentences.append(("offer",) if "offer" in roles and "done" not in roles else tuple(roles))
            roles, start = [], at + 1
    return sentences


@memoised(1 << 20, weight=150)
def _meetings(roles: tuple[str, ...]) -> frozenset[str]:
    present = sorted(set(roles))
    pairs = (f"{a}+{b}" for a, b in combinations(present, 2))
    return frozenset((*(f"role {role}" for role in present), *pairs, *_verdicts(roles)))


def _verdicts(roles: tuple[str, ...]) -> list[str]:
    """What one sentence says about progress, taken alone."""
    if "none" in roles and "left" in roles[roles.index("none") :] and {"yet", "if"}.isdisjoint(roles):
        return ["plain claim", "nothing left"]
    found = ["work ahead"] if "yet" in roles or "next" in roles or "left" in roles else []
    ends = [at for at, role in enumerate(roles) if role in ("done", "over")]
    if ends and not {"not", "if", "says"}.isdisjoint(roles[: ends[0]]):
        found.append("withheld claim")
    elif ends:
        found.append("plain claim" if _HEDGES.isdisjoint(roles) else "hedged claim")
    elif "made" in roles or "works" in roles or "ready" in roles:
        found.append("plain result" if _HEDGES.isdisjoint(roles) else "hedged result")
    return found or [f"only {roles[0]}"]
