"""What the user pasted is clipped and never a rule; what they typed around it is kept."""

import json
from itertools import product

import pytest

from ledger.language.masking import mask
from tests.support.memory import entries_of

RULE = "Never modify the payments table."

PASTES = {
    "log": [f"2026-03-01 10:00:{n % 60:02} WARN worker {n} must not hold the lock" for n in range(1_000)],
    "wordy log": [f"the worker number {n} finished its batch without errors" for n in range(1_000)],
    "code": [
        line
        for n in range(750)
        for line in (f"def step_{n}(x):", "    # never call this twice", f"    return x + f({n})", "")
    ],
    "json": json.dumps([{"id": n, "note": "Do not ship."} for n in range(1_100)], indent=1).splitlines(),
    "csv": [f"{n},2026-03-01,Ann Lee,London,{n * 3}.50" for n in range(1_400)],
    "quotation": [f"> You must always reply to message {n} within a day." for n in range(1_000)],
    "prose": [
        f"The {who} {did} the {what} {when}. Nobody in the {what} thought much of the {who} afterwards. " * 4
        for who, did, what, when in product(
            ("mayor", "baker", "pilot", "nurse", "judge"),
            ("visited", "painted", "left", "praised"),
            ("harbour", "school", "mill", "market"),
            ("in spring", "at dawn"),
        )
    ],
}


def kept(turn):
    return [entry.text for entry in entries_of(turn) if entry.kind in ("rule", "acceptance")]


@pytest.mark.parametrize("place", [0, 0.5, 1], ids=["start", "middle", "end"])
@pytest.mark.parametrize("name", PASTES)
def test_a_rule_in_a_50_kb_paste_is_kept_and_the_paste_is_not(name, place):
    lines = PASTES[name]
    at = int(len(lines) * place)
    turn = "\n".join([*lines[:at], RULE, *lines[at:]])
    assert len(turn) > 45_000

    entries = entries_of(turn)

    assert [(entry.text, entry.kind) for entry in entries if entry.kind != "said"] == [(RULE, "rule")]
    assert sum(entry.cut for entry in entries) > 0.9 * len(turn)


def test_a_rule_in_the_middle_of_a_megabyte_of_log_is_kept():
    half = "\n".join(PASTES["log"] * 9)
    assert kept(f"{half}\n{RULE}\n{half}") == [RULE]


@pytest.mark.parametrize("shape", ["{rule} {line}", "{line} {rule} {line}", "{line} {rule}"])
def test_a_rule_on_the_same_line_as_an_endless_paste_is_kept(shape):
    line = json.dumps([{"id": n, "note": "Do not ship."} for n in range(1_000)])
    assert kept(shape.format(rule=RULE, line=line)) == [RULE]


def test_a_fenced_block_is_pasted_whatever_it_says():
    block = "```text\nNever run this as root.\nAlways use the installer.\n```"
    turn = f"Why does it print this?\n{block}\n{RULE}"
    assert kept(turn) == [RULE]
    assert [entry.text for entry in entries_of(turn) if entry.pasted] == [block]


def test_a_fence_that_is_never_closed_swallows_no_rule():
    assert RULE in kept(f"```\nx = f(1)\ny = f(2)\n\n{RULE}")


def test_a_traceback_is_pasted_to_its_last_line():
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1\n    go()\nValueError: n must be even'
    assert kept(f"{trace}\n{RULE}") == [RULE]


def test_a_rule_keeps_the_short_example_that_it_introduces():
    turn = "Always start new files with this header:\n```\n# Copyright Acme\n```"
    assert kept(turn) == [turn]


@pytest.mark.parametrize(
    "turn",
    [
        "Translate this into Spanish: Guests must not smoke on the balcony.",
        'What does "never feed the animals after dark" mean here?',
        "把这句翻译成英文：严禁在楼道内停放电动车。",
    ],
)
def test_words_handed_over_to_work_on_are_not_rules(turn):
    assert {entry.kind for entry in entries_of(turn)} <= {"said", "goal"}


def test_a_long_typed_brief_is_kept_whole():
    rules = [
        f"The {page} page must show its {part} in the customer's own language and time zone."
        for page in ("cart", "order", "search", "account", "returns", "help", "gift", "stock", "news", "map")
        for part in (
            "title",
            "dates",
            "errors",
            "totals",
            "menu",
            "footer",
            "hints",
            "labels",
            "tabs",
            "links",
        )
    ]
    turn = "Build the new shop.\n\nRequirements:\n" + "\n".join(f"- {rule}" for rule in rules)
    assert len(turn) > 8_000
    assert "".join(entry.before + entry.text for entry in entries_of(turn) if not entry.pasted) == turn


@pytest.mark.parametrize("fence", ["```", ""])
def test_no_cut_parts_a_password_from_the_name_that_it_is_masked_by(fence):
    story = PASTES["prose"]
    for after in range(60, 200, 20):
        paste = f"{story[0]}\n{story[1]}The mayor's password for staging is Tr0ub4dor-x9 {story[2][:after]}"
        entries = entries_of(f"Summarise this:\n{fence}\n{paste}\n{fence}")
        assert any(entry.cut for entry in entries) or not fence
        assert not [entry.text for entry in entries if "Tr0ub4dor" in mask(entry.text)]


def test_neither_end_of_a_pasted_private_key_is_shown():
    body = "\n".join(f"MIIEvQ{'SeCrEt' * 9}{n:04}" for n in range(26))
    turn = f"Why is this refused?\n```\n-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n```"
    entries = entries_of(turn)
    assert not [entry.text for entry in entries if "SeCrEt" in mask(entry.text)]
    assert sum(entry.cut for entry in entries) > 1_000
