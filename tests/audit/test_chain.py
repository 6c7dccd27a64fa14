"""`audit verify` names the first record that is not as it was written."""

import re
from contextlib import closing

import pytest

from ledger.store.backups import fault_in
from ledger.store.databases.sqlite import SQLite
from ledger.store.records import Chain, Erasure
from proxy.operations.chain import audit_head
from proxy.operations.erasure import forget_session
from proxy.operations.policy import adopt_file, promote_entry, remove_binding, set_policy
from proxy.operations.users import add_user, revoke_user, rotate_user
from tests.audit.stories import left_of, story


@pytest.fixture
async def agent(proxy):
    return await story(proxy)


def fault(verdict):
    assert not verdict["whole"]
    return verdict["fault"]["record"], verdict["fault"]["what"]


async def test_a_change_to_any_column_of_any_record_is_named(agent, sql, verify):
    changes = {
        **{name: f"{name} || 'x'" for name in ("kind", "session", "owner")},
        **{name: f"{name} + 1" for name in ("ref", "time")},
        "body": "body || ' '",
        "digest": "randomblob(20)",
        "hash": "'text'",
    }
    for (seq,) in sql("SELECT seq FROM records"):
        for column, changed in changes.items():
            ((before,),) = sql(f"SELECT {column} FROM records WHERE seq = ?", seq)
            sql(f"UPDATE records SET {column} = {changed} WHERE seq = ?", seq)
            assert fault(verify()) == (seq, "changed"), column
            sql(f"UPDATE records SET {column} = ? WHERE seq = ?", before, seq)
    assert verify()["whole"]


@pytest.mark.parametrize(
    ("statement", "what"),
    [
        ("DELETE FROM records WHERE seq IN (7, 12)", "removed"),
        ("UPDATE records SET body = NULL WHERE seq >= 7", "removed"),
        ("UPDATE records SET body = CAST(x'ff' AS TEXT) WHERE seq = 7", "changed"),
    ],
)
async def test_the_first_of_several_faults_is_named(agent, sql, verify, statement, what):
    sql(statement)
    assert fault(verify()) == (7, what)


async def test_swapped_records_are_named_as_reordered(agent, sql, verify):
    for old, new in ((4, 1000), (9, 4), (1000, 9)):
        sql("UPDATE records SET seq = ? WHERE seq = ?", new, old)
    assert verify()["fault"]["message"] == "Record 4 was reordered: it now stands at 9."


async def test_every_blob_and_page_is_covered(agent, sql, verify):
    for number in range(10):
        await agent.says(f"And thread {number}?")
    blobs = sql("SELECT session, digest, data FROM blobs")
    assert len(blobs) > 60
    for session, digest, data in blobs:
        sql("UPDATE blobs SET data = ? WHERE digest = ?", b"pforged", digest)
        seq, what = fault(verify())
        sql("DELETE FROM blobs WHERE digest = ?", digest)
        assert (what, fault(verify())) == ("changed", (seq, "removed"))
        sql("INSERT INTO blobs VALUES (?, ?, ?)", session, digest, data)
    assert verify()["whole"]


async def test_forged_content_is_never_served(agent, proxy, sql):
    sql("UPDATE blobs SET data = ?", b"pforged")
    await proxy.api(f"requests/{(await agent.requests())[0]['id']}/body", status=503)
    await proxy.api(f"sessions/{agent.session}/history?q=forged", status=503)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE sessions SET title = replace(title, 'Okapi', 'Zebra')",
        "UPDATE sessions SET owner = 'someone'",
        "UPDATE sessions SET version = version - 1",
        "DELETE FROM sessions",
        "DELETE FROM records WHERE seq > 10",
    ],
)
async def test_the_list_of_sessions_must_agree_with_the_chain(agent, sql, verify, statement):
    sql(statement)
    assert verify()["fault"]["session"] == agent.session


async def test_an_exported_head_catches_a_cut_tail(agent, proxy, sql, verify, tmp_path):
    head = (await proxy.cli("audit", "head")).out
    saved, last = tmp_path / "head.txt", int(head.split(":")[0])
    saved.write_text(f"kept on Friday\r\n{head.upper()}", "utf-16")
    await agent.says("Go on.")
    assert verify(head)["whole"]

    for table in ("records", "sessions"):
        sql(f"DELETE FROM {table}")
    assert verify()["whole"]
    ran = await proxy.cli("audit", "verify", "--head", saved)
    assert ran.code == 1
    assert "Record 1 was removed" in ran.out

    for name in ("rewritten", "twice"):
        await story(proxy, name)
    assert fault(verify(head)) == (last, "changed")


async def test_records_of_other_kinds_are_chained_like_any_other(agent, access, sql, verify):
    with access.database.writing():
        chain = Chain(access.database, 0)
        seq = chain.append("something new", "", "", 0, {"who": "ada"})
        chain.flush()
    assert verify(audit_head(access)["head"])["whole"]
    sql("UPDATE records SET body = NULL WHERE seq = ?", seq)
    assert fault(verify()) == (seq, "removed")


async def test_an_erasure_excuses_neither_later_records_nor_more_than_it_says(agent, access, sql, verify):
    with access.database.writing():
        chain = Chain(access.database, 0)
        erased = chain.append("erasure", agent.session, "", 1, Erasure("content", "retention"))
        chain.flush()
    await agent.says("Go on.")
    sql("DELETE FROM blobs")
    assert fault(verify())[0] > erased
    sql("UPDATE records SET body = NULL WHERE seq = 2")
    assert fault(verify()) == (2, "removed")


POLICY = '[[rule]]\nid = "mail"\ntext = "Never mail the Okapi list."\n'


@pytest.fixture
async def declared(agent, access):
    set_policy(access, POLICY)
    set_policy(access, POLICY.replace("mail", "call"))
    adopt_file(access, "AGENTS.md", "Spell Okapi with a capital.", session=agent.session)
    promote_entry(access, agent.session, (await agent.entry("confirm"))["id"], everywhere=True)
    await agent.says("Go on.")


def seal_of(sql, kind, key):
    return sql("SELECT MAX(seq) FROM records WHERE kind = ? AND ref = ?", kind, key)[0][0]


@pytest.mark.parametrize(
    ("kind", "table", "key"), [("policy", "team_policies", "version"), ("binding", "bindings", "id")]
)
async def test_standing_rules_cannot_be_changed_swapped_removed_or_planted(
    declared, access, sql, verify, kind, table, key
):
    first, last = seal_of(sql, kind, 1), sql("SELECT MAX(seq) FROM records")[0][0]
    sql(f"CREATE TEMP TABLE saved AS SELECT * FROM {table}")
    others = access.database.tables()[table][1:]
    edits = {f"UPDATE {table} SET {column} = {column} || '1'": (first, "changed") for column in others} | {
        f"UPDATE {table} SET {key} = {key} + 10; UPDATE {table} SET {key} = 13 - {key}": (first, "changed"),
        f"DELETE FROM {table}": (first, "removed"),
        f"INSERT INTO {table} SELECT 3, {', '.join(others)} FROM saved LIMIT 1": (last + 1, "removed"),
    }
    for edit, named in edits.items():
        assert verify()["whole"]
        for statement in edit.split(";"):
            sql(statement)
        assert fault(verify()) == named, edit
        sql(f"DELETE FROM {table}")
        sql(f"INSERT INTO {table} SELECT * FROM saved")


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        ("UPDATE users SET role = 'admin' WHERE name = 'ana'", "changed: user ana,"),
        ("UPDATE users SET token_hash = 'another' WHERE name = 'ana'", "changed: user ana,"),
        ("UPDATE users SET created = 1 WHERE name = 'ana'", "changed: user ana,"),
        ("UPDATE users SET issued = 1 WHERE name = 'ana'", "changed: user ana,"),
        ("UPDATE users SET revoked = 0", "changed: user ben,"),
        ("REPLACE INTO users SELECT * FROM earlier WHERE name = 'ana'", "changed: user ana,"),
        ("UPDATE users SET name = 'eve' WHERE name = 'ana'", "removed: user ana,"),
        ("DELETE FROM users WHERE name = 'ben'", "removed: user ben,"),
        ("INSERT INTO users VALUES ('eve', 'admin', 'a hash', 1, 1, 0)", "no record seals user eve"),
    ],
)
def test_users_cannot_be_changed_brought_back_removed_or_planted(access, sql, verify, edit, told):
    for name in ("ana", "ben"):
        add_user(access, name)
    sql("CREATE TEMP TABLE earlier AS SELECT * FROM users")
    rotate_user(access, "ana", "auditor")
    revoke_user(access, "ben")
    assert verify()["whole"]
    sql(edit)
    assert told in verify()["fault"]["message"]


def test_revoking_a_planted_user_puts_them_on_the_chain(access, sql, verify):
    sql("INSERT INTO users VALUES ('eve', 'admin', 'a hash', 1, 1, 0)")
    revoke_user(access, "eve")
    assert verify()["whole"]


async def test_a_withdrawn_or_forgotten_binding_verifies_and_cannot_be_brought_back(
    declared, agent, access, sql, verify
):
    ((revision, body),) = sql("SELECT revision, body FROM bindings WHERE id = 2")
    remove_binding(access, 2)
    forget_session(access, agent.session)
    assert verify()["whole"]
    assert left_of(access.home, "with a capital", "confirm with me") == []
    sql("UPDATE bindings SET revision = ?, body = ? WHERE id = 2", revision, body)
    assert fault(verify()) == (seal_of(sql, "binding", 2), "changed")


@pytest.mark.parametrize("forged", [b"Zebra", b"Ok\xffpi"])
async def test_an_entrys_word_cannot_be_changed_in_any_column_or_at_any_place_in_the_file(
    declared, access, sql, verify, tmp_path, forged
):
    def verdict_on(data):
        (tmp_path / "copy").write_bytes(data)
        with closing(SQLite(tmp_path / "copy")) as copy:
            return fault_in(copy)

    sql("VACUUM INTO ?", str(tmp_path / "whole"))
    whole = (tmp_path / "whole").read_bytes()
    places = [found.start() for found in re.finditer(b"Okapi", whole)]
    assert len(places) > 10 and not verdict_on(whole)
    for place in places:
        assert re.match(r"Record \d+ was changed", verdict_on(whole[:place] + forged + whole[place + 5 :]))

    holding = []
    for table, columns in access.database.tables().items():
        for column in columns:
            found = f"FROM {table} WHERE instr({column}, ?)"
            if not sql(f"SELECT 1 {found}", "Okapi"):
                continue
            for row, before in sql(f"SELECT rowid, {column} {found}", "Okapi"):
                sql(
                    f"UPDATE {table} SET {column} = replace({column}, 'Okapi', ?) WHERE rowid = ?",
                    forged,
                    row,
                )
                assert fault(verify())[1] == "changed", (table, column)
                sql(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", before, row)
                holding.append(table)
    assert set(holding) == {"records", "blobs", "sessions", "team_policies", "bindings"}
