"""What a later turn does to an earlier rule."""

import random

import pytest

from tests.support.memory import Memory, in_force, labelled
from tests.training import corpus

HELD_OUT = [case for case in corpus.revision_cases() if case.source in corpus.HELD_OUT_REVISIONS]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("预算不超过10,000元。", "预算改成8,000元。", "superseded"),
        ("Keep the budget under 10,000 yuan.", "Change the budget to 8,000 yuan.", "superseded"),
        ("Don't add dependencies.", "Forget what I said about dependencies.", "revoked"),
        ("Never edit migrations/.", "You can edit migrations now.", "revoked"),
        ("Never push to main.", "Just this once, you can push to main.", "active"),
    ],
)
def test_each_kind_of_revision_is_followed(old, new, status):
    assert Memory().says(old, new).contract.entries["R1"].status == status


def test_a_rule_can_be_changed_many_turns_later():
    others = [f"Add the {page} page." for page in ("cart", "order", "search", "help", "gift", "news") * 3]
    session = Memory().says(
        "Keep the cloud budget under $5,000.", *others, "Change the cloud budget to $8,000."
    )
    assert labelled(session) == ["Change the cloud budget to $8,000."]


@pytest.mark.parametrize(
    "new",
    [
        "Don't drop the jQuery rule.",
        "Can we drop the jQuery rule?",
        "If it gets slow, drop the jQuery rule.",
        'Add a test named "drop the jQuery rule".',
        "> Drop the jQuery rule.",
        "Tom thinks we should drop the jQuery rule.",
        "Translate this: drop the jQuery rule",
        "jQuery 那条规则不要取消。",
    ],
)
def test_what_only_sounds_like_a_revocation_revokes_nothing(new):
    assert not labelled(Memory().says("Don't use jQuery.", "Drop the jQuery rule."))
    assert "Don't use jQuery." in labelled(Memory().says("Don't use jQuery.", new))


@pytest.mark.parametrize(
    ("old", "lookalike"),
    [
        ("Don't email the client.", "You can email the client's lawyer now."),
        ("Always run the tests.", "You can run the tests now."),
        ("Never restart the server.", "You no longer need to restart the server."),
        ("No gluten.", "Dairy is fine again."),
        ("Cap it at 6000 words.", "Make that 50 words, not 80."),
        ("Always cc Martin.", "Martin left a note, cc Joyce on this one."),
        ("正文用宋体", "正文改成居中"),
        ("先别升级依赖", "依赖什么时候可以升级"),
        ("외부 라이브러리 쓰지 마", "표준 라이브러리는 써도 돼"),
        ("No nuts, shellfish or dairy.", "Forget the dairy rule."),
    ],
)
def test_a_turn_about_something_else_retires_nothing(old, lookalike):
    assert old in in_force(Memory().says(old, lookalike))


def test_that_rule_retires_nothing_where_it_could_be_either_of_two():
    assert labelled(Memory().says("No globals. No ORMs.", "Forget that rule.")) == ["No globals.", "No ORMs."]


def test_a_rule_that_was_said_twice_is_listed_once_and_revoked_twice():
    chat = Memory()
    assert labelled(chat.says("Never use emojis.", "Add an intro page to the site. Never use emojis.")) == [
        "Never use emojis."
    ]
    assert "Never use emojis." not in in_force(chat.says("Forget the rule about emojis."))


def test_on_wording_that_training_never_saw_no_rule_is_lost_and_many_changes_are_followed():
    gone = {"+": [], "-": [], "~": []}
    for case in HELD_OUT:
        entries = Memory().says(*(turn.text for turn in case.turns)).contract.entries.values()
        for turn in case.turns:
            for start, end, label in turn.marks:
                own = [entry.in_force for entry in entries if turn.text[start:end] in entry.text]
                gone[label].append(bool(own) and not any(own))
    assert not any(gone["+"])
    assert sum(gone["-"]) > 0.4 * len(gone["-"])


def test_a_session_of_unrelated_rules_retires_none():
    firsts = [case.turns[0].text for case in HELD_OUT]
    session = Memory().says(*random.Random(0).sample(firsts, 60))
    assert len(labelled(session)) > 30
    assert not [
        entry.text for entry in session.contract.entries.values() if entry.status in ("superseded", "revoked")
    ]


def test_a_revision_is_found_after_a_huge_paste():
    log = "\n".join(f"2026-03-01 10:00:00 INFO worker {number} is idle" for number in range(20_000))
    assert not labelled(Memory().says("Never use emojis.", f"{log}\n\nForget the rule about emojis."))
