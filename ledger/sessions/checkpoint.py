"""The agent's own record of its work. It is built from tool calls, never from their output."""

from msgspec import Struct
from msgspec.structs import replace

from ledger.evidence.observation import Outcome, Step
from ledger.evidence.stored import CheckKind

MAX_FILES = 40
MAX_CHECKS = 8
MAX_STEPS = 12
MAX_CHARACTERS = 200


class CheckRun(Struct, frozen=True, omit_defaults=True):
    command: str
    outcome: Outcome
    item: int
    window: int
    stale: bool = False


class WorkRecord(Struct, frozen=True, omit_defaults=True):
    files: tuple[str, ...] = ()
    """Oldest first."""
    checks: tuple[CheckRun, ...] = ()
    steps: tuple[Step, ...] = ()
    outcomes: dict[CheckKind, Outcome] = {}
    """How the last run of each kind of check ended, the latest last. `other` may have been any kind."""

    def after(
        self,
        writes: tuple[str, ...],
        check: CheckRun | None,
        plan: tuple[Step, ...] | None,
        outcomes: dict[CheckKind, Outcome],
    ) -> "WorkRecord":
        files, checks, steps = self.files, self.checks, self.steps
        if writes:
            files = (*(file for file in files if file not in writes), *writes)[-MAX_FILES:]
            checks = tuple(replace(run, stale=True) for run in checks)
        if check:
            checks = (*(run for run in checks if run.command != check.command), check)[-MAX_CHECKS:]
        if plan is not None:
            steps = tuple(step for step in plan if not step.done)[:MAX_STEPS]
        # Older ledgers do not say what kind of check ran.
        outcomes = outcomes or ({"other": "unknown"} if check else {})
        earlier = {kind: outcome for kind, outcome in self.outcomes.items() if kind not in outcomes}
        return WorkRecord(files, checks, steps, earlier | outcomes)


class Note(Struct, frozen=True, omit_defaults=True):
    """One version of a note that the agent keeps for itself."""

    name: str
    version: int
    at: float
    author: str
    text: str = ""
    decisions: tuple[str, ...] = ()
    """Each decision includes its reason."""
    risks: tuple[str, ...] = ()
    next_step: str = ""

    def lines(self) -> list[str]:
        fields = (
            ("Next: ", (self.next_step,)),
            ("", (self.text,)),
            ("Decided: ", self.decisions),
            ("Risk: ", self.risks),
        )
        return [label + value for label, values in fields for value in values if value]


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """Where the work stood when a window closed."""

    work: WorkRecord = WorkRecord()
    question: str = ""
    """What the agent asked and the user has not answered."""
    notes: tuple[Note, ...] = ()
    scaffold: dict[str, int] = {}
