"""An entry, which is one thing that the user said, added or adopted, and the typed turn that entries are cut from."""

from typing import Literal, get_args

from msgspec import Struct

from ledger.evidence.observation import NO_ITEM as NO_ITEM
from ledger.evidence.stored import Proof
from ledger.guards.guard import Guard

Kind = Literal["goal", "rule", "acceptance", "said"]
Status = Literal["active", "superseded", "revoked", "done", "undone"]
Source = Literal["typed", "added", "policy", "adopted"]
Evidence = Literal["open", "verified", "attested", "failed", "stale"]
Labeller = Literal["", "encoder", "model", "user"]
"""Who gave a typed entry its kind: the built-in reader, the extractor or the user. Empty in older ledgers."""
Carried = Literal["native", "pinned", "absent"]
WAYS: dict[str, Carried] = {way[0]: way for way in get_args(Carried)}
"""A request's record keeps how it carried each entry as the first letter of the way, or "-" if not in force."""

SURE = 0.9
"""The score of a statement that the extractor or the user has found to be binding."""
LIKELY_FROM = 0.3
"""The score from which a statement may be a rule. It was chosen with the reader's other thresholds."""


class Declarer(Struct, frozen=True, omit_defaults=True):
    kind: Literal["team", "user", "adopted", "promoted", "kept"]
    binding: int = 0
    """Which adopted file, promoted entry or kept rule. A policy has none."""

    def __str__(self) -> str:
        return f"{self.kind}-{self.binding}" if self.binding else self.kind


TEAM, USER = Declarer("team"), Declarer("user")


class Origin(Struct, frozen=True, omit_defaults=True):
    """Where a declared rule comes from. People see it as `team/no-push v2`."""

    declarer: Declarer
    id: str
    version: int = 0

    def __str__(self) -> str:
        return (
            f"{self.declarer}{f'/{self.id}' if self.id else ''}{f' v{self.version}' if self.version else ''}"
        )


class Label(Struct, frozen=True):
    kind: Kind
    score: float
    labelled_by: Labeller
    guard: Guard | None


class Change(Struct, frozen=True, omit_defaults=True):
    """One step in an entry's history."""

    status: Status
    reason: str
    at: float
    turn: int = 0
    item: int = NO_ITEM
    """The user turn that caused it, in the archive."""
    by: str = ""
    """The entry that caused it."""
    unseen: bool = False
    """The conversation does not show it, so the model has to be told."""
    cause: Literal["", "remainder", "restored", "rewound", "undeclared", "guard-off", "guard-on"] = ""
    """For the changes that a later decision looks back at. `reason` is for people only."""
    was: Label | None = None
    """For a new label: the one before it, which comes back if the turn that caused it is undone."""
    actor: str = ""
    """The admin who made it, where that was not the session's own user."""


def who(actor: str) -> str:
    """What people and the model are told of whoever made a change."""
    return f"{actor} (an admin, not the user)" if actor else "the user"


class Entry(Struct, frozen=True, omit_defaults=True):
    id: str
    kind: Kind
    text: str
    at: float
    source: Source = "typed"
    status: Status = "active"
    context: str = ""
    """A list item's lead-in, in the user's words."""
    question: str = ""
    """The agent's question that a short answer replies to."""
    score: float = 1.0
    """How likely it must still hold many turns later."""
    passing: bool = False
    """In older ledgers: it was taken for a question, a one-off command or small talk. It is only quoted."""
    once: bool = False
    """A permission that is used up when the agent ends its turn."""
    doubtful: bool = False
    """The client may have written it, so it never ranks above `said`."""
    item: int = NO_ITEM
    """The archived turn that says it."""
    restated: tuple[int, ...] = ()
    """Later turns that say it again."""
    since: int = 0
    """How many items the archive held when it came, so that a fork knows what came after it."""
    turn: int = 0
    window: int = 0
    origin: Origin | None = None
    conflicts: tuple[str, ...] = ()
    exceptions: tuple[str, ...] = ()
    guard: Guard | None = None
    proof: Proof = Proof()
    attested: int = NO_ITEM
    """The archived item that the agent or the user cited for it."""
    history: tuple[Change, ...] = ()
    labelled_by: Labeller = ""
    before: str = " "
    """The spaces, commas and list marks before it, so that a turn's entries spell it whole."""
    pasted: bool = False
    cut: int = 0
    """How many pasted characters before it are left to the archive."""
    request: int = 0
    """The number of the request that brought its turn, which may have been recorded before the turn was read."""
    excerpt: bool = False
    """A rule or condition that the extractor found in or across other entries. Those spell the turn."""
    answered: bool | None = None
    """For the last turn taken over from an earlier session: whether the agent had replied to it there."""

    @property
    def whole(self) -> str:
        return f"{self.context} {self.text}".strip()

    @property
    def in_force(self) -> bool:
        unlisted = self.excerpt and self.kind not in ("rule", "acceptance")
        return self.status == "active" and not (self.passing or unlisted)

    @property
    def from_team(self) -> bool:
        return self.declared_by(TEAM)

    @property
    def is_kept(self) -> bool:
        """The user keeps it for the session's project."""
        return self.origin is not None and self.origin.declarer.kind == "kept"

    @property
    def guard_switch(self) -> Change | None:
        """The last time that its guard was switched off or on."""
        return next((c for c in reversed(self.history) if c.cause in ("guard-off", "guard-on")), None)

    @property
    def guard_off(self) -> bool:
        """The user wants its words pinned, and no call checked against them."""
        return (switch := self.guard_switch) is not None and switch.cause == "guard-off"

    @property
    def restored_by(self) -> str:
        """The admin who put it back in force, if the last to do so was not the user."""
        return next((c.actor for c in reversed(self.history) if c.cause == "restored"), "")

    @property
    def evidence(self) -> Evidence:
        # A check that ran outweighs anybody's word.
        if self.attested != NO_ITEM and self.proof.status == "open":
            return "attested"
        return self.proof.status

    @property
    def cut_by(self) -> int | None:
        """For what remains of another entry: the turn that retired the rest."""
        return self.history[0].item if self.history and self.history[0].cause == "remainder" else None

    @property
    def undeclared(self) -> bool:
        """Its policy or its adopted file withdrew it, and not the user."""
        return self.status != "active" and self.history[-1].cause == "undeclared"

    def declared_by(self, declarer: Declarer) -> bool:
        return self.origin is not None and self.origin.declarer == declarer

    def said_in(self, numbers: set[int]) -> bool:
        return self.item in numbers or not numbers.isdisjoint(self.restated)


class Part(Struct, frozen=True, omit_defaults=True):
    """A verbatim stretch of a turn."""

    text: str
    pasted: bool = False
    cut: int = 0
    """How many characters before it are left to the archive."""


class Turn(Struct, frozen=True, omit_defaults=True):
    """A typed turn as it is committed, before the reader has cut it into entries."""

    parts: tuple[Part, ...]
    at: float
    number: int = 0
    item: int = 0
    since: int = 0
    window: int = 0
    request: int = 0
    question: str = ""
    """What the agent had just asked."""
    doubtful: bool = False
    """The client may have written it."""

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts)
