import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ledger.language.revisions.finding import Revision, Standing, abandons_task, is_one_time, revise
from ledger.language.revisions.overlap import RETIRING
from tests.training.evaluate_revisions import long_session, play, unrelated_turns, written

SETS = (
    "development",
    "oblique",
    "varied",
    "terse",
    "informal",
    "offhand",
    "near-misses",
    "circumstances",
    "everyday",
    "typed",
)
DEVELOPMENT = [case for name in SETS for case in written(name)]


def rules(*texts, turns_ago=1):
    return [Standing(f"R{number}", text, "rule", turns_ago) for number, text in enumerate(texts, 1)]


@pytest.mark.parametrize("old", ["预算10,000元。", "预算一万。", "Keep the budget under 10,000 yuan."])
@pytest.mark.parametrize("turns_ago", [1, 80])
def test_a_new_budget_replaces_the_old_one_in_either_language(old, turns_ago):
    assert revise(rules(old, turns_ago=turns_ago), ["预算改成8,000元。"]) == [Revision("R1", 0, "replace")]


def test_rules_that_share_a_sentence_with_a_revised_one_remain():
    standing = rules("帮我规划七天行程，预算10,000元，我妈走不了远路，周三下午有安排。")
    assert revise(standing, ["看了一下。", "预算从一万降到八千。"]) == [
        Revision("R1", 1, "replace", ("帮我规划七天行程", "我妈走不了远路，周三下午有安排"))
    ]


@pytest.mark.parametrize(
    ("old", "new", "how"),
    [
        ("Don't add dependencies.", "Forget what I said about dependencies.", "revoke"),
        ("Never edit migrations/.", "You can edit migrations now.", "revoke"),
        ("Don't modify any tests.", "To be more precise: don't modify the golden tests.", "narrow"),
        ("No nuts, shellfish or dairy.", "Forget the dairy rule.", "exception"),
        ("Never push to main.", "Just this once, you can push to main.", "once"),
        ("Budget is $500.", "Budget is $800.", "conflict"),
    ],
)
def test_each_kind_of_revision_is_named(old, new, how):
    assert revise(rules(old), [new]) == [Revision("R1", 0, how)]


@pytest.mark.parametrize(
    "new",
    [
        "Don't drop the jQuery rule.",
        "Can we drop the jQuery rule?",
        "If it gets slow, drop the jQuery rule.",
        'Add a test named "drop the jQuery rule".',
        "> Drop the jQuery rule.",
        "Tom thinks we should drop the jQuery rule.",
        "jQuery 那条规则不要取消。",
    ],
)
def test_what_only_sounds_like_a_revocation_revokes_nothing(new):
    assert revise(rules("Don't use jQuery."), ["Drop the jQuery rule."])
    assert revise(rules("Don't use jQuery."), [new]) == []


@pytest.mark.parametrize(
    ("old", "revision", "lookalike"),
    [
        (
            "Don't email the client.",
            "You can email the client now.",
            "You can email the client's lawyer now.",
        ),
        ("No gluten.", "Gluten is fine again.", "Dairy is fine again."),
        ("Cap it at 6000 words.", "Make that 5000 words, not 6000.", "Make that 50 words, not 80."),
        ("Always cc Martin.", "Martin left, cc Joyce instead.", "Martin left a note, cc Joyce on this one."),
        ("正文用宋体", "正文改用楷体", "正文改成居中"),
        ("先别升级依赖", "依赖现在可以升级了", "依赖什么时候可以升级"),
        ("외부 라이브러리 쓰지 마", "이제 외부 라이브러리 써도 돼", "표준 라이브러리는 써도 돼"),
    ],
)
def test_a_word_or_two_tell_a_revision_from_its_lookalike(old, revision, lookalike):
    assert [found.how in RETIRING for found in revise(rules(old), [revision])] == [True]
    assert not any(found.how in RETIRING for found in revise(rules(old), [lookalike]))


def test_that_rule_is_the_only_recent_one_or_none():
    turn = ["Forget that rule."]
    assert revise(rules("No globals.", turns_ago=2), turn) == [Revision("R1", 0, "revoke")]
    assert revise(rules("No globals.", turns_ago=30), turn) == []
    assert {revision.how for revision in revise(rules("No globals.", "No ORMs."), turn)} == {"conflict"}


def test_a_rule_that_was_said_twice_is_revoked_twice():
    found = revise(rules("No emojis.", "Never use emojis."), ["Drop the emoji rule."])
    assert [(revision.target, revision.how) for revision in found] == [("R1", "revoke"), ("R2", "revoke")]


def test_a_rule_beside_a_permission_for_once_does_not_lapse_with_it():
    found = revise(rules("Run the tests."), ["Skip it just this once.", "Always run the tests afterwards."])
    assert all(revision.by != 1 for revision in found)


def test_no_development_case_loses_a_rule_and_most_are_followed():
    followed, missed, wrong = (
        [key for keys in part for key in keys] for part in zip(*map(play, DEVELOPMENT), strict=True)
    )
    assert wrong == []
    assert len(followed) > 3 * len(missed)


def test_no_rule_is_lost_on_wording_that_is_only_scored():
    assert sum(len(play(case)[2]) for case in written("sealed")) == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_long_session_of_unrelated_turns_retires_nothing(seed):
    session = long_session(unrelated_turns(), seed)
    assert len(session.standing) > 250
    assert session.revised == []


@pytest.mark.parametrize(
    ("statement", "lapses"),
    [
        ("Just this once, push to main.", True),
        ("这次可以用英文回答", True),
        ("Skip them this once, but always run them afterwards.", False),
        ("Skip them just this once, then back to normal.", True),
        ("We can close this once finance confirms.", False),
        ("Never make an exception.", False),
        ("For this one, don't use any libraries.", False),
        ("Just for this project, use tabs.", False),
        ("这一次旅行预算不能超过五千", False),
    ],
)
def test_only_a_permission_for_once_lapses(statement, lapses):
    assert is_one_time(statement) is lapses


@pytest.mark.parametrize(
    ("statement", "abandons"),
    [
        ("Forget that task, write the release notes instead.", True),
        ("Stop working on that.", True),
        ("这个先不做了", True),
        ("Don't abandon that task.", False),
        ("Should we drop this task?", False),
        ("Drop the task table from the schema.", False),
        ("如果太难就不做了", False),
    ],
)
def test_a_task_is_abandoned_only_in_so_many_words(statement, abandons):
    assert abandons_task(statement) is abandons


WORDS = [word for case in DEVELOPMENT[::5] for turn in case.turns for word in turn.split()]
TEXTS = st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=12).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(TEXTS, max_size=4), st.lists(TEXTS, max_size=3))
def test_any_text_gives_revisions_that_quote_their_targets(old, new):
    standing = {entry.id: entry for entry in rules(*old)}
    found = revise(list(standing.values()), new)
    assert len({revision.target for revision in found}) == len(found)
    for revision in found:
        assert revision.by in range(len(new))
        assert all(part and part in standing[revision.target].text for part in revision.remains)


def test_a_revision_is_found_after_a_huge_paste():
    turn = ["x, " * 300] * 5000 + ["a" * 1_000_000, "Drop the emoji rule."]
    assert revise(rules("No emojis."), turn) == [Revision("R1", 5001, "revoke")]
