import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.language.terms import terms


@pytest.mark.parametrize(
    "forms",
    [
        "migration migrations",
        "dependency dependencies",
        "commit commits committed committing",
        "file files filed filing",
        "change changes changed changing",
        "call calls called",
        "cancel cancelled",
        "address addresses",
        "Budget ＢＵＤＧＥＴ budget’s",
        "10,000 10000",
    ],
)
def test_forms_of_one_word_are_one_term(forms):
    assert len(terms(forms)) == 1


@pytest.mark.parametrize("words", ["car care", "plan plane", "even evening", "3.9 39"])
def test_words_that_only_look_alike_stay_apart(words):
    assert len(terms(words)) == 2


def test_stop_words_are_no_terms():
    assert terms("Please don't do that to it. 我的") == frozenset()


def test_a_path_is_found_by_its_parts():
    assert terms("billing") < terms("src/billing/tax_rates.py")


def test_chinese_is_read_in_pairs_of_characters():
    assert terms("酒店的预算表") == {"酒店", "预算", "算表"}


@settings(derandomize=True, deadline=None)
@given(st.text(), st.text())
def test_joining_two_texts_joins_their_terms(first, second):
    assert terms(f"{first}\n{second}") == terms(first) | terms(second)
