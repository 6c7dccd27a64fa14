"""Everything that can happen to a session. The store keeps these, and a session is their sum.

They are stored as JSON under their class names, so a name or a field, once released, stays readable:
add fields with defaults, and rename nothing.
"""

from typing import Literal

from msgspec import Struct, field

from ledger.evidence.observation import Outcome, Step
from ledger.evidence.stored import CheckKind, Proof
from ledger.guards.guard import Guard
from ledger.project import Project
from ledger.prompt import GuardModes, Role
from ledger.sessions.checkpoint import Checkpoint, CheckRun, Note, WorkRecord
from ledger.sessions.entry import Change, Entry, Kind, Labeller, Turn
from ledger.sessions.rewording import Stamp
from ledger.sessions.view import Anchor, Runs, Spot, View

Relation = Literal["main", "fork", "subagent", "side"]
Cause = Literal["start", "summary", "compaction", "empty", "sliding", "truncation"]
PinKind = Literal["window", "delta", "reminder", "gate", "guard"]
OBJECTIONS: frozenset[PinKind] = frozenset({"gate", "guard"})
"""The kinds of pin that send the model back to work."""
Verdict = Literal["supported", "unsupported", "unchecked"]


class GateRetry(Struct, frozen=True, omit_defaults=True):
    """The attempt that the pin of the gate or of a guard turned back."""

    role: Literal["developer", "user"]
    """The role in which the pin travels."""
    said: str
    elements: str = ""
    """The attempt as JSON, where the client never received it."""
    reasoned: int = 0
    """The length of its `reasoning_content`, which a Chat client joins to that of the next attempt."""
    note: str = ""
    """What the user was told after it. The model never wrote that, so later requests leave it out."""


class Pin(Struct, frozen=True, omit_defaults=True):
    number: int
    kind: PinKind
    text: str
    tokens: int
    window: int
    at: float
    since: int = 0
    """How many items the archive held when it was rendered."""
    estimated: bool = False
    entries: tuple[str, ...] = ()
    retired: tuple[str, ...] = ()
    """Entries that it announces as no longer in force."""
    omitted: tuple[str, ...] = ()
    """Entries in force that did not fit."""
    notices: tuple[str, ...] = ()
    """The notices that it delivers. The others wait for a later pin."""
    checkpoint: bool = False
    retry: GateRetry | None = field(default=None, name="detour")
    progress: int = 0
    """A fingerprint of what it says about the state of the work. See `ledger.turns.drafts.progress`."""


class Held(Struct, frozen=True, omit_defaults=True):
    """What the server keeps under a response's id, as a change to the session's current view."""

    kept: int
    """How many of the view's runs stay as they are."""
    runs: Runs
    anchors: tuple[Anchor, ...] | None = None


class _Event(Struct, frozen=True, omit_defaults=True, tag_field="event", tag=True):
    pass


class SessionOpened(_Event, frozen=True):
    user: str
    client: str
    at: float
    relation: Relation = "main"
    parent: str = ""
    name: str = ""
    named: bool = False
    """The client tells its threads apart, by a name or an id."""


class Inherited(_Event, frozen=True):
    """What a fork or a sub-agent starts with. Item numbers go on from the parent's, if it shares history."""

    entries: tuple[Entry, ...]
    turns: int
    keys: tuple[int, ...] = ()
    roles: tuple[Role, ...] = ()
    view: View | None = None
    pins: tuple[Pin, ...] = ()
    phrases: dict[int, int] = {}
    work: WorkRecord = WorkRecord()
    held: dict[str, View] = {}


class TookUp(_Event, frozen=True):
    """It continues an older session, whose history is now within its reach."""

    session: str
    work: WorkRecord = WorkRecord()


class ProjectSet(_Event, frozen=True):
    project: str
    """The working folder, as the client names it."""
    located: Project | None = None


class ModesSet(_Event, frozen=True):
    """How strictly its turns are held to the contract from here on. Each request may choose for itself."""

    guard: GuardModes = GuardModes()
    gate: str = "warn"
    run: str = ""
    """The id of the `standfast run` that started the agent, and shows its alerts."""


class Archived(_Event, frozen=True):
    keys: tuple[int, ...]
    roles: tuple[Role, ...]
    tokens: int = 0
    phrases: dict[int, int] = {}
    """Fingerprints of sentences, each with its item, by which a flattened history is recognised."""
    previewed: bool = False
    """They came in a compaction request, ahead of any view."""


class Viewed(_Event, frozen=True):
    """A turn request, as a change to one of the session's recent views."""

    base: int | None
    """Counted from the end, -1 being the current one, so that how many are kept does not matter."""
    kept: int
    """How many of the base's runs stay as they are."""
    runs: Runs
    anchors: tuple[Anchor, ...] | None = None
    floor: int = 0
    replaces: bool = True
    """False where the base may still be continued by another thread of the same session."""
    hint: int | None = None


class WindowOpened(_Event, frozen=True):
    number: int
    cause: Cause
    at: float
    item: int = 0
    checkpoint: Checkpoint = Checkpoint()


class ScaffoldSeen(_Event, frozen=True):
    changed: dict[str, int] = {}
    gone: tuple[str, ...] = ()


class StampSeen(_Event, frozen=True):
    stamp: Stamp


class TurnTyped(_Event, frozen=True):
    item: int
    answers: bool = False
    turn: Turn | None = None
    """The turn itself, where it has yet to be read into entries."""


class TurnRead(_Event, frozen=True):
    """The oldest unread turn has been read. Its entries follow."""


class Consulted(_Event, frozen=True):
    """The extractor has answered, or failed to."""

    asked: int = 0
    """How many turns the session had when it was asked."""
    through: int = 0
    """The last turn that it is not to be sent again."""
    goal: str = ""
    """The entry that it takes for the goal."""


class EntryAdded(_Event, frozen=True):
    entry: Entry


class EntryChanged(_Event, frozen=True):
    id: str
    change: Change


class EntryRestated(_Event, frozen=True):
    id: str
    item: int


class EntryRelabelled(_Event, frozen=True):
    id: str
    kind: Kind
    score: float
    passing: bool
    change: Change
    by: Labeller = ""
    guard: Guard | None = None
    """The guard of an entry that becomes a rule."""


class EntriesLinked(_Event, frozen=True):
    id: str
    how: Literal["conflict", "exception"]
    change: Change


class EvidenceWeighed(_Event, frozen=True):
    id: str
    proof: Proof


class Attested(_Event, frozen=True):
    id: str
    item: int
    change: Change


class Called(_Event, frozen=True):
    call_id: str
    tool: str
    item: int
    prompts: tuple[int, ...] = ()
    """The keys that its arguments would have as a sub-agent's first message."""


class CallStopped(_Event, frozen=True):
    """What later requests need of a call that the client never got. `ledger.prompt.Stop` explains the fields."""

    number: int
    response: str = ""
    """The upstream's id for the attempt that made it."""
    result: str = ""
    call: str = ""
    emptied: str = ""
    keys: tuple[int, ...] = ()


class Observed(_Event, frozen=True):
    call_id: str
    writes: tuple[str, ...] = ()
    check: CheckRun | None = None
    plan: tuple[Step, ...] | None = None
    running: str = ""
    outcomes: dict[CheckKind, Outcome] = {}
    branch: str | None = None
    """The git branch that it shows to be checked out. Empty if that may have changed unseen."""


class Pinned(_Event, frozen=True):
    pin: Pin


class Anchored(_Event, frozen=True):
    """The pins of the current view are now these."""

    anchors: tuple[Anchor, ...]
    owes: bool | None = None
    """Whether the window still needs its pin, where that changes."""


class SpotsRefused(_Event, frozen=True):
    spots: tuple[Spot, ...]


class BudgetCut(_Event, frozen=True):
    tokens: int | None


class PinsSwitched(_Event, frozen=True):
    on: bool
    at: float
    actor: str = ""
    """As in `Change`."""


class Replied(_Event, frozen=True):
    """The upstream accepted a turn."""

    accepted: int
    """The archive's size at the time of the request."""
    pins: int = 0
    """How many pins the session had then."""
    response: str = ""
    held: Held | None = None
    input_tokens: int = 0
    truncated: bool = False
    ends_turn: bool = False
    question: str = ""
    phrases: tuple[int, ...] = ()


class Summarised(_Event, frozen=True):
    """A compaction request was answered."""

    phrases: tuple[int, ...] = ()
    response: str = ""
    held: View | None = None
    covers: int | None = None
    """The last item that the request showed it had seen. None is the whole archive."""


class Warmed(_Event, frozen=True):
    """The server gave an id to chain from, with no history behind it."""

    response: str


class ResponseExtended(_Event, frozen=True):
    """A streamed reply went on, under its own id, in another response. A chain has to follow that one."""

    response: str
    by: str


class Claimed(_Event, frozen=True):
    verdict: Verdict
    item: int
    at: float
    request: int = 0
    unproven: tuple[str, ...] = ()
    evidence: int = 0
    """A fingerprint of the state of the evidence, which warns only once."""
    unshown: tuple[CheckKind, ...] = ()
    """The checks that it says have passed, though no result shows that."""


class Secret(Struct, frozen=True, omit_defaults=True):
    """A credential that went upstream."""

    key: int
    """It tells a session's credentials apart, and is too little to recover one from."""
    kind: str
    name: str
    source: str
    item: int


class Alerted(_Event, frozen=True):
    kind: str
    message: str
    at: float
    request: int = 0
    entries: tuple[str, ...] = ()
    secrets: tuple[Secret, ...] = ()
    stopped: bool = False
    """For a violation: the call never ran."""


class Noticed(_Event, frozen=True):
    """Something to tell the model in the next pin."""

    text: str


class NoteWritten(_Event, frozen=True):
    note: Note


class NoteDeleted(_Event, frozen=True):
    name: str
    at: float
    author: str = ""


class Requested(_Event, frozen=True):
    at: float


Event = (
    SessionOpened
    | Inherited
    | TookUp
    | ProjectSet
    | ModesSet
    | Archived
    | Viewed
    | WindowOpened
    | ScaffoldSeen
    | StampSeen
    | TurnTyped
    | TurnRead
    | Consulted
    | EntryAdded
    | EntryChanged
    | EntryRestated
    | EntryRelabelled
    | EntriesLinked
    | EvidenceWeighed
    | Attested
    | Called
    | CallStopped
    | Observed
    | Pinned
    | Anchored
    | SpotsRefused
    | BudgetCut
    | PinsSwitched
    | Replied
    | Summarised
    | Warmed
    | ResponseExtended
    | Claimed
    | Alerted
    | Noticed
    | NoteWritten
    | NoteDeleted
    | Requested
)
