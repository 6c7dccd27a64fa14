"""What became of a request. That it was sent does not mean that a model read it, and only this file decides which."""

from typing import Literal, NamedTuple, Protocol

from ledger.prompt import Usage

OutcomeName = Literal["answered", "partial", "failed", "unconfirmed", "pending"]

CLIENT_LEFT = 499
"""The status that is recorded when the client hangs up before the reply has ended."""


class Outcome(NamedTuple):
    name: OutcomeName
    words: str
    """They complete a sentence that begins with the request."""

    @property
    def answered(self) -> bool:
        """The model's own output proves that it read the request."""
        return self.name in ("answered", "partial")


class Ending(Protocol):
    """The record of a reply."""

    @property
    def status(self) -> int: ...
    @property
    def state(self) -> str: ...
    @property
    def usage(self) -> Usage: ...
    @property
    def began(self) -> bool: ...
    @property
    def empty(self) -> bool: ...


def outcome_of(reply: Ending | None) -> Outcome:
    if reply is None:
        return Outcome("pending", "has no reply on record: it is under way, or standfast stopped first")
    if reply.status < 300 and reply.state in ("complete", "incomplete") and not reply.empty:
        return Outcome("answered", "was answered")
    left = reply.status == CLIENT_LEFT
    # A stream's opening event may count output too, so the count is taken only from a reply that has ended.
    if reply.began or (reply.state == "failed" and reply.usage.output):
        how = "the client hung up" if left else "the reply broke off"
        return Outcome("partial", f"was answered in part, and then {how}")
    if left:
        return Outcome("unconfirmed", "had no answer yet when the client hung up")
    if reply.status >= 300:
        return Outcome("failed", f"failed with status {reply.status}")
    if reply.state == "failed":
        return Outcome("failed", "got an error in place of an answer")
    return Outcome("unconfirmed", "got a reply that holds no output of the model's")
