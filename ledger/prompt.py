"""A request and a reply as the ledger sees them, in words that belong to no API."""

from typing import Literal

from msgspec import Struct
from xxhash import xxh3_64_intdigest

Role = Literal[
    "system",  # the harness's instructions, wherever they stand
    "user",  # what the user typed
    "context",  # anything else that the harness adds
    "summary",
    "compaction",  # an opaque summary made by the server
    "assistant",
    "call",
    "result",
]
RequestKind = Literal["turn", "compaction", "side"]
GuardMode = Literal["off", "alert", "block"]

HISTORY: frozenset[Role] = frozenset({"user", "summary", "compaction", "assistant", "call", "result"})
"""The roles whose leaving the context ends a window."""
FROM_MODEL: frozenset[Role] = frozenset({"assistant", "call", "compaction"})
SUMMARIES: frozenset[Role] = frozenset({"summary", "compaction"})
_RUNS = 1 << 24


def fingerprint(text: str) -> int:
    """A hash that fits a signed 64-bit column."""
    return xxh3_64_intdigest(text.encode(errors="replace")) >> 1


class Item(Struct, frozen=True, gc=False):
    """One piece of a conversation. Build it with `item`, which sets the key."""

    role: Role
    key: int
    """Equal for two spellings of the same item, so that history can be compared across requests."""
    text: str = ""
    call_id: str = ""
    tool: str = ""
    """A call's tool. For a result that holds an `answer`: the question tool that it must come from."""
    is_error: bool | None = None
    exit_code: int | None = None
    answer: str = ""
    """The user's answer inside a result."""
    question: str = ""
    """What a typed turn answers, where the harness says so."""
    doubtful: bool = False
    """The words may be the client's. A result with no `answer` may hold the user's, mixed with its output."""
    typed: bool = False
    """The `answer` is no option that the agent offered, so it can do all that a typed turn can."""


def item(
    role: Role,
    text: str = "",
    *,
    call_id: str = "",
    tool: str = "",
    is_error: bool | None = None,
    exit_code: int | None = None,
    question: str = "",
    doubtful: bool = False,
    run: str = "",
) -> Item:
    """`run` tells apart the results of calls that share an id, where the id is made of what the call asks."""
    # A changed system prompt, pruned output and re-serialised arguments leave the history as it was.
    if role == "system":
        identity = ""
    elif call_id:
        identity = f"{call_id} {tool}" if role == "call" else call_id
    else:
        identity = text.strip()
    key = fingerprint(f"{role} {identity}") ^ (fingerprint(run) % _RUNS if run else 0)
    return Item(role, key, text, call_id, tool, is_error, exit_code, "", question, doubtful)


def answers(key: int, call_id: str) -> bool:
    """Whether a key is that of a result of this call, in any run."""
    return (key ^ item("result", call_id=call_id).key) < _RUNS


class Thread(Struct, frozen=True):
    """What a harness says about a request. Everything is optional: an unknown client says nothing."""

    id: str = ""
    parent: str = ""
    """The thread that started this one as a sub-agent or a side job."""
    forked_from: str = ""
    window: int | None = None
    kind: RequestKind | None = None
    """`side` here means that the whole thread is a side job."""
    project: str = ""
    folder: str = ""
    """The working folder, where `project` is only the top of its checkout."""


class GuardModes(Struct, frozen=True):
    """What is done about a call that breaks a rule."""

    own: GuardMode = "alert"
    team: GuardMode = "alert"
    """For a team's rules. A member's request can make it stricter than the server's, and never milder."""


class Prompt(Struct, frozen=True):
    """What one request shows the model."""

    kind: RequestKind
    items: list[Item]
    keys: list[int]
    """The items' keys, kept beside them because histories are compared whole."""
    client: str = "generic"
    thread: Thread = Thread()
    name: str = ""
    """The session that the client asked for by name."""
    continues: str = ""
    """The older session that the client asks this one to take up."""
    project: str = ""
    model: str = ""
    previous: str = ""
    """The response that the server puts ahead of these items."""
    conversation: str = ""
    """The stored conversation that the server puts ahead of these items."""
    reference: str = ""
    """The last stored item that the request names in place of its content."""
    scaffold: dict[str, int] = {}
    """The instructions, tools and workflow files that the request holds, each with a fingerprint."""
    truncates: bool = False
    """The server may drop the oldest items without notice."""
    compacts: bool = False
    """The API's own fields ask for the compaction, so no message does."""
    warms: bool = False
    """It asks for no output, only for an id to chain from."""
    guard_modes: GuardModes = GuardModes()

    @property
    def is_own_agent(self) -> bool:
        """The end users of an app are all one user here. Only a person's own agent may reach past its session."""
        return self.client != "generic" and not self.name

    @property
    def has_tools(self) -> bool:
        return any(name.startswith("tool ") for name in self.scaffold)

    @property
    def chained(self) -> bool:
        return bool(self.previous or self.conversation)

    @property
    def anonymous(self) -> bool:
        """Only its content tells which session it belongs to."""
        return not (self.name or self.thread.id or self.chained)


class Usage(Struct, frozen=True, omit_defaults=True):
    input: int = 0
    """Every input token, cached ones included."""
    cached: int = 0
    output: int = 0
    """Every output token, reasoning included."""
    written: int | None = None
    """The input tokens that were written to the cache. The first release did not record them."""
    written_long: int = 0
    """Those of them that are kept for an hour, at a higher price."""
    tier: str = ""
    """The provider's word for a service that has prices of its own, such as `flex` or `fast`."""
    extra: "tuple[Usage, ...]" = ()
    """What the server's own compactions used. It is billed, and is in none of the other counts."""


class Stop(Struct, frozen=True):
    """A tool call that was kept from the client, which got a note in its place."""

    number: int
    """It counts the session's stopped calls."""
    entries: tuple[str, ...]
    report: str
    result: str = ""
    """As JSON, the answer that a server which holds the call will want for it."""
    call: str = ""
    """As JSON, where later requests need it back in place of the note."""
    emptied: str = ""
    """The same without its arguments, for when retention has erased those."""
    keys: tuple[int, ...] = ()
    """The keys that the note may have there."""


class Reply(Struct, frozen=True):
    """What came back. `state` is `open` for a stream that broke or a response still in the background."""

    state: Literal["complete", "incomplete", "failed", "open"] = "open"
    id: str = ""
    items: tuple[Item, ...] = ()
    usage: Usage = Usage()
    ends_turn: bool = False
    error: str = ""
    stored: tuple[str, ...] = ()
    """The ids by which a later request may refer to its items."""
    last_attempt: str | None = None
    """Where standfast has joined several attempts or added words: the text by which the model ended the turn."""
    stops: tuple[Stop, ...] = ()
    finishes: bool = False
    """It calls the client's tool for reporting a task as done, which is a claim in whatever words."""

    @property
    def text(self) -> str:
        return "\n\n".join(item.text for item in self.items if item.role == "assistant")
