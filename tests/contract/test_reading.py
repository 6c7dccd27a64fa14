"""A turn is committed before it is read, and what an older reader labelled is read again."""

from ledger.contract.edits import enter
from ledger.contract.teaching import catch_up, teach
from ledger.prompt import item
from ledger.sessions.events import SessionOpened
from ledger.store.store import Store
from proxy.home import open_database
from tests.support.agent import Agent, runs
from tests.support.proxy import standfast

RULE = "Never edit anything under migrations/."


def test_a_turn_is_kept_before_it_has_entries(home):
    home.mkdir()
    with Store(open_database(home, "")).transaction("") as transaction:
        session = transaction.create()
        session.emit(SessionOpened("", "generic", 0))
        teach(session, RULE, *session.add_items([item("user", RULE)]), 0)
        assert ([turn.text for turn in session.contract.unread], session.contract.entries) == ([RULE], {})
        catch_up(session)
        assert (session.contract.unread, list(session.contract.entries)) == ([], ["R1"])


async def test_a_turn_that_a_crash_left_unread_is_read_by_whoever_comes_next(home, start):
    proxy = await start()
    agent = Agent(proxy, name="work")
    await agent.says("Add the coupon field.")
    with Store(open_database(home, "")).transaction("") as transaction:
        session = transaction.require(agent.session)
        teach(session, RULE, *session.add_items([item("user", RULE)]), transaction.now)

    shown = (await standfast(home, "contract", "show", "--json")).json
    assert {entry["id"]: entry["text"] for entry in shown}["R1"] == RULE
    await agent.compacts()
    assert f"[R1] {RULE}" in (await agent.says("continue")).pin
    assert (await standfast(home, "audit", "verify")).code == 0


async def test_old_labels_last_until_the_next_window_and_then_only_if_the_reader_agrees(home, start):
    agent = Agent(await start(), name="work")
    await agent.says("Hello.")
    old = [
        ("goal", "Fix the upload."),
        ("acceptance", "It fails when the file is over 2 MB."),
        ("rule", RULE),
        ("rule", "why did you say never run `git stash`?"),
        ("goal", "Add a CSV export to the invoices page."),
    ]
    with Store(open_database(home, "")).transaction("") as transaction:
        session = transaction.require(agent.session)
        for turn, (kind, text) in enumerate(old, -len(old)):
            enter(session, kind, text, transaction.now, turn=turn)
    before = await agent.entries()
    assert [(entry["kind"], entry["text"]) for entry in before[1:]] == old

    await agent.compacts()
    pin = (await agent.says("continue", runs("git stash"))).pin
    after = (await agent.entries())[: len(before)]
    assert [entry["id"] for entry in after] == [entry["id"] for entry in before]
    assert [entry["kind"] for entry in after[1:]] == ["said", "said", "rule", "said", "goal"]
    assert all(text in pin for _, text in old)
    assert "[R1]" in pin and "[R2]" not in pin and "[A1]" not in pin
    assert "violation" not in await agent.alerts()
