import pytest

from ledger.guards.describing import describe
from ledger.guards.proposals import proposed_guard

RULE = "Frag mich, bevor du auf prod deployst, und ändere nie db/schema.sql"


def test_sound_proposals_make_a_guard_beside_a_malformed_one():
    proposals = [
        {"action": "deploy", "targets": ["prod"], "ask": True},
        {"action": 7},
        {"action": "write", "targets": ["db/schema.sql"]},
    ]
    assert describe(proposed_guard(proposals, RULE)) == (
        "The agent must not write, move or delete `db/schema.sql`, "
        "and must ask before it may deploy to `production` by name."
    )


@pytest.mark.parametrize(
    "proposals",
    [
        "push",
        [{"action": "breathe"}],
        [{"action": "write"}],
        [{"action": "write", "targets": ["src/"]}],
        [{"action": "write", "targets": ["*"]}],
        [{"action": "deploy", "targets": ["Frag"]}],
        [{"action": "publish", "targets": ["prod"]}],
    ],
)
def test_a_proposal_cannot_go_beyond_the_vocabulary_and_the_users_words(proposals):
    assert proposed_guard(proposals, RULE) is None
