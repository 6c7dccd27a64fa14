"""The credentials in what was sent upstream: their kind, their name and where they came from, never their value."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from ledger.evidence.observation import NO_ITEM, Action
from ledger.language.credentials import is_random
from ledger.language.masking import MASK, clipped, credential_spans, mask, masked_slice
from ledger.prompt import Role, fingerprint
from ledger.sessions.events import Alerted, Secret
from ledger.sessions.session import Session
from ledger.text import count

ALERT = "secret"
MOST_PER_SESSION = 500
STRETCH = 3000
"""So many characters are searched at a time, which takes a millisecond or two."""
_BEFORE, _AFTER = 400, 600
_SHORTEST = 5
"""A shorter value is masked all the same, but is too often a stand-in to be worth an alert."""
_COMPARED = 300
_LONGEST_SOURCE = 800
_UNGUESSABLE = 20
_MOST_NAMED = 6

# Each is tried on the start of the value. The first that fits names it.
_BY_VALUE = {
    "private key": r"-----BEGIN",
    "AWS access key": r"A[KS]IA",
    "Anthropic key": r"sk-ant-",
    "OpenRouter key": r"sk-or-",
    "OpenAI key": r"sk-(?:proj|svcacct|admin)-|sk-\w{20}T3BlbkFJ",
    "Stripe key": r"[srp]k_(?:live|test)_|whsec_",
    "GitHub token": r"gh[pousr]_|github_pat_",
    "GitLab token": r"gl[a-z]{2,5}-",
    "Slack token": r"xox[a-z]|xapp-",
    "Google key": r"AIza|ya29\.|GOCSPX-",
    "Hugging Face token": r"hf_",
    "npm token": r"npm_",
    "PyPI token": r"pypi-",
    "SendGrid key": r"SG\.",
    "JSON web token": r"eyJ",
}
# And these on the words that lead up to it.
_BY_PLACE = {
    "password in a URL": r"://[^\s:/@]*:$",
    "webhook address": r"/(?:services|workflows|triggers|webhooks|webhookb2)/$",
    "AWS secret key": r"(?i)aws\w*secret\w*\W{1,8}$",
    "password": r"(?i)(?:pass|pwd|密码|identified)[^\n]{0,40}$|[ ]-[pPawu][^\n]{0,30}$",
}
_NAME = re.compile(
    r"""(?x) (?:\\[nrt])? ([A-Za-z][\w.-]{1,60}) [\\"']{0,4} [ ]? [=:] [ ]? [\\"']{0,4} (?:[\w+]+://[^\s:/@]*:)? $"""
)
_SOURCES: dict[Role, str] = {
    "user": "a message that the user typed",
    "system": "the agent's instructions",
    "context": "text that the client added",
    "summary": "a summary of the conversation",
    "result": "a tool's result",
}
SEARCHED = frozenset(_SOURCES)
"""What the model wrote came from the upstream, so sending it back gives nothing away."""


class Found(NamedTuple):
    kind: str
    name: str
    value: str


def found_in(text: str, start: int) -> Iterator[Found]:
    """The credentials that begin in one stretch of a text."""
    offset = max(start - _BEFORE, 0)
    around = text[offset : start + STRETCH + _AFTER]
    for begin, end in credential_spans(around):
        if start <= offset + begin < start + STRETCH and end - begin >= _SHORTEST:
            value, lead = around[begin:end], around[max(begin - 120, 0) : begin]
            kinds = (kind for kind, pattern in _BY_VALUE.items() if re.match(pattern, value))
            places = (kind for kind, pattern in _BY_PLACE.items() if re.search(pattern, lead))
            # What stands before a colon may be a credential itself: a token as a user's name, or the end of a long one.
            name = named[1] if (named := _NAME.search(mask(lead))) and not is_random(named[1]) else ""
            yield Found(next(kinds, "") or next(places, "key or token"), name, value[:_COMPARED])


def source_of(session: Session, role: Role, number: int, action: Action | None) -> str:
    """`action` is that of the call which a result answers, where it is known."""
    if role == "user" and number == NO_ITEM:
        return "the client's own request, such as for a title"
    # Clients send much in the user's role, and the archive knows it for what it is.
    role = session.archive.roles[number] if role == "user" else role
    if role == "user" and session.opened.relation == "subagent":
        return "the task that an agent gave a sub-agent"
    if action is None:
        return _SOURCES[role]
    if action.reads and not action.commands:
        return f"the file {', '.join(action.reads)}"
    return f"the output of `{'; '.join(action.commands)}`" if action.commands else f"the tool {action.tool}"


def key_of(session_id: str, found: Found) -> int:
    key = fingerprint(f"{session_id} {found.value}")
    # A whole hash would give a short password away to anyone who tried the likely ones.
    return key if len(found.value) >= _UNGUESSABLE else fingerprint(f"{found.kind} {key % 256}")


def described(session_id: str, found: Sequence[Found], source: str, item: int) -> list[Secret]:
    # Masking comes first: `Found` holds only the start of a long value, and the rest is not known without it.
    source = masked_slice(source, 0, _LONGEST_SOURCE)
    for one in found:
        # A command may hold the value with nothing around it to know it by.
        source = source.replace(one.value, MASK)
    source = clipped(source)
    return [Secret(key_of(session_id, one), one.kind, one.name, source, item) for one in found]


def alert(session: Session, secrets: Iterable[Secret], request: int, upstream: str, now: float) -> None:
    """One alert for those of a request that the session has not sent before."""
    new: dict[int, Secret] = {}
    for secret in secrets:
        if secret.key not in session.secrets and len(session.secrets) + len(new) < MOST_PER_SESSION:
            new.setdefault(secret.key, secret)
    if not new:
        return
    named = list(new.values())[:_MOST_NAMED]
    told = "; ".join(
        f"{', '.join(f'{s.kind} ({s.name})' if s.name else s.kind for s in same)}, from {source}"
        for source, same in groupby(named, attrgetter("source"))
    )
    more = f"; and {len(new) - len(named)} more" if len(new) > len(named) else ""
    message = f"{count(len(new), 'likely credential')} went to {upstream}: {told}{more}."
    session.emit(Alerted(ALERT, message, now, request, secrets=tuple(new.values())))
