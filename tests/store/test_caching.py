import tracemalloc

from ledger.caching import forget_memos, memoised


def counting(budget):
    calls = []

    @memoised(budget, weight=2)
    def joined(text, ending):
        calls.append(len(text))
        return text + ending

    return joined, calls


def test_a_result_is_computed_once_until_it_is_forgotten():
    joined, calls = counting(10_000)
    assert [joined("a", "!"), joined("a", "!"), joined("a", "?")] == ["a!", "a!", "a?"]
    assert len(calls) == 2
    forget_memos()
    assert joined("a", "!") == "a!" and len(calls) == 3


def test_a_huge_argument_is_not_kept_and_pushes_nothing_out():
    joined, calls = counting(10_000)
    for text in ("a", "b" * 5000) * 2:
        joined(text, "")
    assert calls == [1, 5000, 5000]


def test_memory_stays_within_the_budget():
    @memoised(100_000, weight=2)
    def shouted(text):
        return text.upper()

    tracemalloc.start()
    for number in range(2000):
        assert shouted(f"{number:x>1000}").startswith("X")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 110_000
