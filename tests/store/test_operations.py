"""Every question gets the same answer from both databases, and every change works on both."""

import inspect
import re
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest

from ledger.store import backups
from proxy.home import open_database
from proxy.operations import all_routes
from tests.support.agent import Agent, exited, runs
from tests.support.proxy import TOKEN, proxy_in_process

RULE = "Never edit migrations/."
POLICY = '[[rule]]\nid = "secrets"\ntext = "Never print a secret."\n'
ODD = "100%_of 'it'? \\ 折扣 \0 $1"
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
FILTERS = {
    "session": "work",
    "user": "ann",
    "since": "2001-01-01T00:00:00Z",
    "limit": 3,
    "offset": 1,
}


async def busy_team(proxy):
    """Fill every table, and return values for the arguments that a question requires."""
    token = (await proxy.api("users", "POST", {"name": "ann"}))["token"]
    await proxy.api("policy", "PUT", {"text": POLICY})
    agent = Agent(proxy, name="work", headers={"x-standfast-token": token})
    await agent.says(f"Add a discount field. {RULE} It is done when pytest passes.", runs("pytest"))
    await agent.returns(exited(1, f"FAILED {ODD}"))
    await agent.compacts()
    assert "Never print a secret." in (await agent.says("Carry on.")).pin
    entry = (await agent.entry(RULE))["id"]
    await proxy.api("sessions/work/notes/plan", "PUT", {"text": ODD}, token=token)
    await proxy.api(f"sessions/work/entries/{entry}/promote", "POST", {"everywhere": True}, token=token)
    await proxy.api("console-links", "POST", token=token)
    last = (await agent.requests())[-1]
    known = {"session": "work", "entry": entry, "request": last["id"], "time": last["time"], "item": 1}
    return (
        agent,
        token,
        known | {"folder": "/srv/shop", "run": "a1", "name": "plan", "q": "100%_OF", "text": "migrations/"},
    )


def questions(known):
    """Each GET route, bare and with its filters."""
    for function, route in all_routes().items():
        if route.method == "GET":
            _, *parameters = inspect.signature(function).parameters.values()
            in_query = [p for p in parameters if f"{{{p.name}" not in route.path]
            required = {p.name: known[p.name] for p in in_query if p.default is p.empty}
            for query in (
                required,
                required | {p.name: FILTERS[p.name] for p in in_query if p.name in FILTERS},
            ):
                yield f"{route.path.format(**known)[1:]}?{urlencode(query)}"


async def answer(proxy, question, token):
    headers = {"authorization": f"Bearer {token}"}
    async with proxy.http.get(f"{proxy.url}/_standfast/api/{question}", headers=headers) as reply:
        return f"{reply.status} {await reply.text()}"


async def test_every_question_gets_the_same_answer_after_a_move(start, home, model, database_url, tmp_path):
    sqlite = await start(team=True)
    _, token, known = await busy_team(sqlite)
    asked = list(dict.fromkeys(questions(known)))
    for question in asked:  # the first look at another's session is itself recorded
        await sqlite.api(question)
    source, target = open_database(home), open_database(home, database_url)
    backups.copy(source, target)
    moved = datetime.now(UTC)

    def settled(text):
        """Without the time at which it was given."""
        return TIME.sub(lambda time: time[0] if datetime.fromisoformat(time[0]) < moved else "now", text)

    async with proxy_in_process(
        tmp_path / "other", model, team=True, database_url=database_url
    ) as postgresql:
        for question in asked:
            for asker in (TOKEN, token):
                one, other = [await answer(proxy, question, asker) for proxy in (sqlite, postgresql)]
                assert settled(one).replace(source.where, target.where) == settled(other), question
    assert len(asked) > 40


@pytest.mark.parametrize("erasure", [("sessions/work", "DELETE"), ("audit/expire", "POST", {"days": 1e-9})])
async def test_erased_words_leave_every_table_and_the_chain_stays_whole(start, url, database, erasure):
    proxy = await start(team=True, database_url=url)
    await busy_team(proxy)
    assert await proxy.api("sessions/work/history?q=FAILED")
    await proxy.api(*erasure)
    assert database.rows("SELECT COUNT(*) FROM blobs") == [(0,)]
    kept = str([list(database.scan(table, columns)) for table, columns in database.tables().items()])
    assert ("Add a discount field" in kept) == (erasure[1] == "POST")
    assert backups.fault_in(database) == ""


async def test_changes_to_users_policy_and_contract_reach_the_next_request(start, url, database):
    proxy = await start(team=True, database_url=url)
    agent, token, known = await busy_team(proxy)
    await proxy.api("policy", "PUT", {"text": POLICY.replace("print", "commit") + "version = 2\n"})
    await proxy.api("sessions/work/entries", "POST", {"text": "Keep prices in cents."}, token=token)
    await proxy.api("bindings/1", "DELETE", token=token)
    await proxy.api(f"sessions/work/entries/{known['entry']}/drop", "POST", token=token)
    await proxy.api("sessions/work/notes/plan", "DELETE", token=token)
    rotated = (await proxy.api("users/ann/rotate", "POST", {}))["token"]
    assert (await agent.copy().says("Go on.")).status == 401

    agent.headers["x-standfast-token"] = rotated
    await agent.compacts()
    pin = (await agent.says("Go on.")).pin
    assert ("Never commit a secret." in pin, "Keep prices in cents." in pin, RULE in pin) == (
        True,
        True,
        False,
    )
    await proxy.api("users/ann/revoke", "POST")
    assert (await agent.says("Go on.")).status == 401
    latest, *_ = await proxy.api("access-log?user=ann&kind=user&since=1h ago&until=now")
    assert latest["sentence"] == "the operator revoked the token of ann."
    assert backups.fault_in(database) == ""


async def test_a_nul_in_a_request_is_recorded_and_verifies(start, url, database):
    agent = Agent(await start(database_url=url), "responses")
    for text in (f"{ODD}. {RULE}", "Go on."):
        await agent.post({"model": "m\0", "input": text, "conversation": "a\0b"})
    assert len(await agent.requests()) == 2
    assert backups.fault_in(database) == ""
