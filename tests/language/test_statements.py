"""How a typed turn is cut."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.language.cutting.parts import MAX_TYPED_CHARS, PASTE_CHARS, parts_of
from ledger.language.cutting.sentences import MAX_STATEMENT_CHARS
from ledger.language.cutting.turn import cut
from ledger.language.reading import read_turn
from ledger.sessions.entry import Turn
from tests.support.memory import entries_of


def statements(turn):
    """Each with its lead-in."""
    kept = Turn(parts_of(turn), 0)
    return [
        (kept.text[slice(*s.lead or (0, 0))], kept.text[s.start : s.end]) for s in read_turn(kept).statements
    ]


def pieces(turn, *, at_joints=False):
    return [turn[piece.start : piece.end] for piece in cut(turn, (0, len(turn)), lambda _: at_joints)]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Use a hosted queue, e.g. SQS or Pub/Sub.", "Never poll."],
        ["Stay on Python 3.11.7 and lib v2.0.", "Never edit src/app.config.ts or ../.env."],
        ["Dr. Adeyemi signs every letter.", "See fig. 4 for the layout."],
        ["Keep pens, paper etc. out of the budget.", "Is that clear?"],
        ["No calls before 9 a.m. on weekdays.", "Never book plan B.", "Thanks!"],
        ['End with "Thanks. See you soon." in every mail.', "Always run `make lint. test` first."],
        ["Keep the cache (it is slow to build. Really.) between runs.", "Use https://example.com/a?b=1."],
        ["the limit is 1,500 words.", "no jargon."],
    ],
)
def test_a_full_stop_inside_a_sentence_does_not_end_it(sentences):
    assert pieces(" ".join(sentences)) == sentences


def test_chinese_sentences_need_no_spaces():
    sentences = ["给订单加一个折扣字段。", "不要改迁移文件！", "他说“好。行。”是什么意思？"]
    assert pieces("".join(sentences)) == sentences


def test_lines_without_punctuation_are_statements():
    assert pieces("use tabs\r\nno semicolons\r\n\r\nnever push to main") == [
        "use tabs",
        "no semicolons",
        "never push to main",
    ]


def test_a_wrapped_line_keeps_its_negation():
    turn = "Whatever happens during the upgrade of the cluster you must not\nrestart the primary database."
    assert pieces(turn) == [turn]


@pytest.mark.parametrize(
    ("turn", "parts"),
    [
        ("Add a coupon field and don't touch the tests", ["Add a coupon field", "and don't touch the tests"]),
        ("Build the export page; keep the old URL", ["Build the export page", "keep the old URL"]),
        ("帮我重构登录模块，不要改数据库结构", ["帮我重构登录模块", "不要改数据库结构"]),
    ],
)
def test_a_goal_and_a_rule_in_one_sentence_are_cut_apart(turn, parts):
    assert [text for _, text in statements(turn)] == parts


@pytest.mark.parametrize(
    "turn",
    [
        "Don't rename columns, drop tables, or add indexes.",
        "Don't edit the schema and deploy it.",
        "Never push to main, unless I say so.",
        "Never push to main. Unless it is a hotfix.",
        "Never push to main\nexcept for hotfixes",
        "Never touch prod, but use it for reading.",
        "If the build fails, stop there, and don't retry.",
        "For the mobile app, use Kotlin, and never use Java.",
        "Use tabs everywhere, but not in YAML.",
        "Use tabs everywhere, never in YAML files.",
        "Skip the review, and don't wait for CI, if it only changes docs.",
        "Customer email addresses never go in the logs.",
        "Make sure the tests never call the network.",
        "如果测试失败，就停下来，不要重试。",
        "不要推送到主分支，除非我同意。",
        "改表结构之前，必须先问我。",
        "不要改配置，删文件，或者重启服务。",
    ],
)
def test_no_model_can_cut_a_negation_condition_or_exception_from_what_it_governs(turn):
    assert pieces(turn, at_joints=True) == [turn]


@pytest.mark.parametrize(
    "marks", [("- ", "- "), ("1. ", "2. "), ("a) ", "b) "), ("• ", "• "), ("* [ ] ",) * 2]
)
def test_a_list_item_keeps_its_lead_in(marks):
    turn = f"Never touch these:\n{marks[0]}config/prod.yaml\n{marks[1]}the seed data\n\nWhat time is it?"
    assert statements(turn) == [
        ("", "Never touch these:"),
        ("Never touch these:", "config/prod.yaml"),
        ("Never touch these:", "the seed data"),
        ("", "What time is it?"),
    ]
    assert [entry.kind == "rule" for entry in entries_of(turn)] == [False, True, True, False]


def test_a_nested_list_keeps_its_outer_negation():
    turn = "Do not:\n- in production:\n  - drop tables\n  - restart nodes"
    assert statements(turn)[1:] == [("Do not:", "in production:\n  - drop tables\n  - restart nodes")]


def test_a_rule_about_it_keeps_what_it_is():
    assert statements("Did you see the vendor folder? Never edit it.")[-1] == (
        "Did you see the vendor folder?",
        "Never edit it.",
    )


FRAGMENTS = st.sampled_from(
    [
        *(
            "Never ",
            "do not ",
            "e.g. ",
            "unless ",
            "translate this",
            "add a field",
            " and ",
            "不要",
            "it",
            "1. ",
        ),
        *(
            ". ",
            ", ",
            ": ",
            "；",
            "。",
            "\n",
            "\r\n",
            "\n\n",
            "- ",
            "  ",
            "# ",
            "> ",
            "```",
            '"',
            "(",
            "\ufeff",
        ),
        *("ERROR x=1\n", "\ud800", "\u2028", "\x1c", "x" * 700),
    ]
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(FRAGMENTS | st.text(max_size=5), max_size=30).map("".join))
def test_any_turn_gives_verbatim_statements_in_order_and_loses_no_word_but_in_a_marked_cut(turn):
    kept = Turn(parts_of(turn), 0)
    reading = read_turn(kept)
    assert not reading.failure
    position, spelled = 0, ""
    for said in reading.statements:
        words = kept.text[said.start : said.end]
        assert words.strip() and words in turn
        assert position <= said.start
        assert len(words) <= MAX_STATEMENT_CHARS + PASTE_CHARS
        assert 0 <= said.score <= 1
        assert said.kind == "said" or not said.pasted
        position, spelled = said.end, spelled + kept.text[position : said.end]
    if not any(said.cut for said in reading.statements):
        assert re.findall(r"[^\W\d]{2}", spelled) == re.findall(r"[^\W\d]{2}", turn)


@pytest.mark.parametrize(
    "unit", ["x", "word ", "\ud800", "a\n", "e.g. ", "(", "好，", "Always do {}. ", "- Never use port {}\n"]
)
def test_a_megabyte_gives_a_bounded_reading(unit):
    turn = "".join(unit.format(number) for number in range(1_000_000 // len(unit)))
    parts = parts_of("Never deploy on Fridays.\n" + turn)
    assert parts[0].text.startswith("Never deploy on Fridays.")
    assert sum(len(part.text) for part in parts) < 2 * MAX_TYPED_CHARS
