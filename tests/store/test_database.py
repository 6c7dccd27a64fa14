"""What the store is promised of a database, on both."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ledger.errors import LedgerBusy, LedgerError, LedgerTooNew
from ledger.store import listing
from ledger.store.audit import queries
from ledger.store.databases.sqlite import SQLite
from ledger.store.migrations import SCHEMA, STEPS
from ledger.store.records import GENESIS, Chain, link
from proxy.home import open_database

MARK = "INSERT INTO marks VALUES (?, 'ann', 0, 's')"


def marks(database):
    return [mark for (mark,) in database.rows("SELECT mark FROM marks ORDER BY mark")]


def test_values_come_back_as_they_went_in(database):
    @settings(max_examples=60, suppress_health_check=list(HealthCheck))
    @given(
        st.text(st.characters(codec="utf-8", exclude_characters="\0")),
        st.binary(),
        st.integers(-(2**63), 2**63 - 1),
    )
    def round_trip(text, data, number):
        row = (1, "events", text, "", number, 0, None, data, b"")
        with database.writing():
            database.run("DELETE FROM records")
            database.run_many("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [row])
        assert database.rows("SELECT * FROM records WHERE session = ? AND digest = ?", (text, data)) == [row]
        assert list(database.scan("records", database.tables()["records"])) == [row]

    round_trip()


def test_marks_between_quotes_and_percent_signs_are_plain_text(database):
    assert database.rows("SELECT 'why?', 'it''s 5%?', ?, 7 % ?", ("%s $1 ?", 4)) == [
        ("why?", "it's 5%?", "%s $1 ?", 3)
    ]


def test_sums_are_integers_and_means_are_floats(database):
    database.run_many(MARK, [(True,), (2,)])
    (row,) = database.rows("SELECT SUM(mark), AVG(mark) FROM marks")
    assert [(value, type(value)) for value in row] == [(3, int), (1.5, float)]


def test_text_with_a_nul_can_be_kept_and_found(database):
    database.run("INSERT INTO marks VALUES (1, ?, 0, 's')", ("a\0b",))
    assert database.rows("SELECT mark FROM marks WHERE owner = ?", ("a\0b",)) == [(1,)]
    assert database.rows("SELECT mark FROM marks WHERE owner = ?", ("ab",)) == []


@pytest.mark.parametrize("value", ["private \ud800", 2**70, None])
def test_a_value_that_does_not_fit_is_a_ledger_error_that_quotes_no_row(database, value):
    with pytest.raises(LedgerError) as raised:
        database.run("INSERT INTO marks VALUES (?, 'private', 0, 's')", (value,))
    assert "private" not in str(raised.value)
    assert marks(database) == []


def test_a_transaction_is_all_or_nothing(database, connect):
    with pytest.raises(ZeroDivisionError), database.writing():
        database.run(MARK, (1,))
        raise ZeroDivisionError
    with database.writing():
        database.run(MARK, (2,))
        assert marks(connect()) == []
    assert marks(connect()) == [2]


def test_a_swallowed_error_never_passes_for_a_commit(database):
    committed = False
    with suppress(LedgerError):
        with database.writing():
            database.run(MARK, (1,))
            with suppress(LedgerError):
                database.run(MARK, (1,))
        committed = True
    assert marks(database) == ([1] if committed else [])


def test_a_transaction_cannot_be_started_within_another(database):
    with pytest.raises(LedgerError, match="within a transaction"), database.writing(), database.writing():
        pass


@pytest.mark.parametrize("wait", [False, True])
def test_a_writer_excludes_every_other_until_it_ends(database, connect, wait):
    other = connect()
    with database.writing(), pytest.raises(LedgerBusy), other.writing(wait=wait):
        pass
    with other.writing(wait=False):
        other.run(MARK, (1,))
    assert marks(database) == [1]


def test_a_reader_keeps_its_snapshot_and_holds_up_no_writer(database, connect):
    other = connect()
    with database.reading():
        with other.writing(wait=False):
            other.run(MARK, (1,))
        assert marks(database) == []
    assert marks(database) == [1]


def test_writers_that_race_from_the_first_start_leave_one_whole_chain(home, url):
    def write(name):
        written = 0
        while written < 20:
            with suppress(LedgerBusy), closing(open_database(home, url)) as database:
                with database.writing():
                    chain = Chain(database, 0)
                    chain.append("events", name, "", written, [])
                    chain.flush()
                written += 1

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, "abcd"))
    with closing(open_database(home, url)) as database:
        rows = database.rows(
            "SELECT seq, kind, session, owner, ref, time, digest, hash FROM records ORDER BY seq"
        )
        assert database.rows("SELECT number FROM migrations ORDER BY number") == [(n,) for n in sorted(STEPS)]
    assert [row[0] for row in rows] == list(range(1, 81))
    previous = GENESIS
    for *fields, digest in rows:
        assert (previous := link(previous, *fields)) == digest


def test_a_ledger_from_a_newer_release_is_refused(database, connect):
    database.run("INSERT INTO migrations VALUES (?)", (SCHEMA + 1,))
    with pytest.raises(LedgerTooNew, match="Upgrade standfast"):
        connect()


def test_both_databases_have_the_same_tables_and_columns(home, database_url):
    with closing(open_database(home)) as sqlite, closing(open_database(home, database_url)) as postgresql:
        assert sqlite.tables() == postgresql.tables()
        assert {"records", "blobs", "sessions", "marks"} < sqlite.tables().keys()


def test_one_users_sessions_and_requests_are_found_by_an_index_of_their_own(tmp_path):
    database, plans = SQLite(tmp_path / "ledger.sqlite"), []
    rows = database.rows

    def explained(sql, parameters=()):
        plans.append(str(rows(f"EXPLAIN QUERY PLAN {sql}", parameters)))
        return rows(sql, parameters)

    database.rows = explained
    listing.sessions(database, "ann")
    listing.totals(database, "ann")
    queries.sessions_at(database, 1, "ann", 5)
    queries.count(database, queries.Selection(user="ann"))
    assert len(plans) >= 5 and all("_by_owner" in plan for plan in plans), plans
