"""Reads one typed turn: its statements, what each is, and what the turn does to earlier ones.

The reader labels only what it is sure of. Everything else is `said`, which is no verdict.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from ledger.caching import ENTRY_BYTES, memoised
from ledger.language.odds import odds
from ledger.language.revising import Revision, Standing, revisions
from ledger.language.statements import Scores, Statement, statements_of, unlabelled
from ledger.sessions.entry import Turn

_LOCK = threading.Lock()


class Reading(NamedTuple):
    statements: Sequence[Statement]
    revisions: Sequence[Revision] = ()
    failure: str = ""
    """Why the encoder could not run. The turn is then kept whole, without labels."""


def read_turn(turn: Turn, standing: tuple[Standing, ...] = ()) -> Reading:
    # Whoever needs a turn that is being read waits for that reading, and does not repeat it.
    with _LOCK:
        return _read(turn, standing)


# The last few readings, which an erasure clears.
@memoised(4 * ENTRY_BYTES, weight=0)
def _read(turn: Turn, standing: tuple[Standing, ...]) -> Reading:
    try:
        # Most commands never read a turn, and need not wait for NumPy to load.
        from ledger.language.encoder import encoder

        model = encoder()
        windows = [(tokens, model.run("turns", tokens)) for tokens in model.tokenizer.windows(turn)]
        statements = statements_of(turn, Scores(windows))
        revises = max((odds(rows[:1]).revises for _, rows in windows), default=0)
        return Reading(statements, revisions(model, turn, statements, standing, revises))
    except Exception as error:
        return Reading(unlabelled(turn), failure=type(error).__name__)
