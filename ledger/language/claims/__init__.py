"""Read the reply that ends a turn: does it call the whole task finished, or wait for the user?"""

from ledger.language.claims.checks import said_to_pass
from ledger.language.claims.features import features
from ledger.language.claims.waiting import waits_for_user
from ledger.language.claims.weights import BIAS, WEIGHTS

__all__ = ["claims_completion", "said_to_pass", "waits_for_user"]


def claims_completion(reply: str) -> bool:
    """Whether the reply says, directly or not, that the whole task is finished."""
    score = BIAS + sum(map(WEIGHTS.__getitem__, WEIGHTS.keys() & features(reply)))
    return round(score, 2) > 0  # rounded, so that a tie does not fall by the order of a set
