"""A session is found by its words and its facts, and never by what must stay hidden or is gone."""

import asyncio
import random
from contextlib import closing

import pytest

from ledger.store.finding.indexing import catch_up
from proxy.home import open_database
from proxy.operations.access import Access
from proxy.operations.erasure import expire_archives, forget_session
from tests.audit.stories import KEY, left_of, moment
from tests.finding.people import Worker, found, ids, talked
from tests.support.agent import exited, runs
from tests.support.proxy import standfast
from tests.support.wire import Turn
from tests.team.people import Team, until
from tests.upgrades.test_ledgers import WRITTEN, earlier  # noqa: F401


async def test_words_are_found_as_people_type_them(either):
    said = {
        "case": "Rename the Übergrößen table in ΟΔΟΣ.",
        "chinese": "请把订单的折扣字段迁移到新表。",
        "curly": "It’s called “night shift” there.",
        "straight": 'She wrote "don\'t ship" today.',
        "signs": "Cut 50% of user_name in C:\\temp! Now.",
        "near": "Cut 500 of userXname, day shift, don ship. Cafe\u0301.",
    }
    sessions = {(await talked(either, "Hello.", text, "Go on.")).session: name for name, text in said.items()}
    for search, wanted in [
        ("ÜBERGRÖSSEN", "case"),
        ("οδος übergröß", "case"),
        ("折扣", "chinese"),
        ("新表 订", "chinese"),
        ('it\'s "night shift"', "curly"),
        ("“don’t", "straight"),
        ("50%", "signs"),
        ("user_name", "signs"),
        ("c:\\temp!", "signs"),
        ("_", "signs"),
        ("café", "near"),
    ]:
        (hit,) = await found(either, search)
        assert (sessions[hit["id"]], hit["match"]["excerpt"]) == (
            wanted,
            said[wanted].replace("e\u0301", "é"),
        )
    assert (await found(either, "ÜBERGRÖSSEN"))[0]["match"]["parts"][1::2] == ["Übergrößen"]
    for search in ("折扣 shift", "'; DROP TABLE sessions; --", "%%", "\0zzz"):
        assert await found(either, search) == []
    assert "at most" in (await either.api(f"sessions?search={'a' * 501}", status=400))["error"]["message"]


async def test_a_search_finds_just_the_sessions_that_hold_its_words_however_often_it_catches_up(proxy):
    chance, agents = random.Random(7), [Worker(proxy, name=f"{n}") for n in range(4)]
    said = dict.fromkeys(agents, "")

    def words(most):
        return " ".join("".join(chance.choices("qQxж字%_'\\", k=chance.randint(1, 5))) for _ in range(most))

    for _ in range(24):
        agent, typed, reply = chance.choice(agents), words(3), words(3)
        await agent.says(typed, reply)
        said[agent] += f" {typed} {reply}".lower()
        for search in (words(1), words(2), chance.choice(reply.split())[1:] or "q"):
            wanted = {a.session for a in agents if all(word in said[a] for word in search.lower().split())}
            hits = await found(proxy, search)
            assert {hit["id"] for hit in hits} == wanted
            assert all(hit["match"]["parts"][1] for hit in hits)


async def test_pastes_replies_answers_and_old_windows_are_searched_and_tool_output_is_not(proxy):
    agent, log = Worker(proxy, name="long"), [f"2026-01-01 INFO worker {n} is up" for n in range(9000)]
    await agent.says("Why this?\n" + "\n".join([*log, "ERROR quokka", *log[:400]]), runs("ls"))
    await agent.returns(exited(0, "pangolin"), "The Axolotl service is down.")
    await agent.compacts()
    await agent.says("Go on.")

    (pasted,), (replied,) = await found(proxy, "quokka"), await found(proxy, "axolotl")
    assert "ERROR quokka" in pasted["match"]["excerpt"] and len(pasted["match"]["excerpt"]) < 200
    assert (pasted["match"]["role"], replied["match"]["role"]) == ("user", "assistant")
    item = await proxy.api(f"sessions/long/history/{replied['match']['item_id']}")
    assert item["text"] == "The Axolotl service is down."
    assert await ids(proxy, "axolotl quokka") == [agent.session] and await ids(proxy, "pangolin") == []

    asked = {"questions": [{"id": "where", "question": "Which region?"}]}
    agent = Worker(
        proxy, "responses", headers={"x-codex-turn-metadata": '{"thread_id": "t", "thread_source": "user"}'}
    )
    await agent.says("Deploy it.", Turn(calls=[("request_user_input", asked)]))
    await agent.returns('{"answers": {"where": {"answers": ["Use Reykjavik"]}}}')
    assert [hit["match"]["role"] for hit in await found(proxy, "reykjavik")] == ["user"]


async def test_the_exact_phrase_comes_before_later_sessions_that_only_have_its_words(proxy):
    exact = await talked(proxy, "The login is flaky, so test it.", "Mend the flaky login test.")
    later = await talked(proxy, "Test the login.", "It is flaky.")
    hits = await found(proxy, "flaky login test")
    assert [hit["id"] for hit in hits] == [exact.session, later.session]
    assert hits[0]["match"]["parts"] == ["Mend the ", "flaky login test", "."]


async def test_a_credential_is_neither_found_nor_indexed(proxy, home):
    await talked(proxy, (f"Deploy with {KEY} today.", f"I used {KEY} to deploy."), name=f"job {KEY}")
    assert [await ids(proxy, words) for words in (KEY, KEY[8:16], "masked")] == [[], [], []]
    assert (await found(proxy, "today"))[0]["match"]["excerpt"] == "Deploy with [masked] today."
    assert left_of(home, KEY[8:].lower()) == []


async def test_what_was_forgotten_or_has_passed_retention_is_not_found_and_in_no_file(proxy, home):
    gone = await talked(proxy, ("Plan the OKAPI trip.", "The QUAGGA can come."), name="one")
    old = await talked(proxy, ("Feed the WOMBAT.", "The NARWHAL is fed."), name="two")
    assert len(await ids(proxy, "quagga") + await ids(proxy, "narwhal")) == 2
    unindexed = await talked(proxy, ("Walk the DINGO.", "Walked."), name="three")
    assert left_of(home, "okapi", "quagga", "wombat", "narwhal") == ["okapi", "quagga", "wombat", "narwhal"]

    with closing(open_database(home)) as database:
        forget_session(Access(database, home), gone.session)
        await moment()
        expire_archives(Access(database, home), 0)
    await old.says("Brush the TAPIR.")
    for word in ("okapi", "quagga", "wombat", "narwhal", "dingo"):
        assert (await ids(proxy, word), left_of(home, word)) == ([], [])
    assert await ids(proxy, "tapir") == [old.session] and unindexed.session in await ids(proxy, model="gpt")


async def test_a_session_that_is_erased_while_it_is_indexed_leaves_no_words(proxy, home):
    agent = await talked(proxy, "Plan the OKAPI trip.")
    with closing(open_database(home)) as database, closing(open_database(home)) as other:

        class Overtaken:
            """A connection that another process gets ahead of, just before it writes."""

            rows, run_many = database.rows, database.run_many

            def writing(self):
                forget_session(Access(other, home), agent.session)
                return database.writing()

        list(catch_up(Overtaken()))
    assert left_of(home, "okapi") == []


async def test_a_damaged_session_is_still_listed_and_a_search_names_it(proxy, home):
    agent = await talked(proxy, "hi")
    with closing(open_database(home)) as database:
        database.run("UPDATE records SET body = '[' WHERE kind = 'items'")
    assert agent.session[:8] in (await proxy.cli("sessions")).out
    assert f"Session {agent.session} was changed" in (await proxy.cli("sessions", "--search", "hi")).err


async def test_with_only_hashes_kept_the_typed_words_are_found_in_the_contract(start, home):
    proxy = await start(archive="hashes")
    agent = await talked(proxy, ("Never feed the okapi.", "The QUAGGA is hungry."))
    (hit,) = await found(proxy, "okapi")
    assert (hit["id"], hit["match"]["excerpt"]) == (agent.session, "Never feed the okapi.")
    assert (await ids(proxy, "quagga"), left_of(home, "quagga")) == ([], [])


async def test_a_quiet_server_indexes_by_itself(proxy, home):
    await talked(proxy, "Plan the OKAPI trip.")
    assert left_of(home, "okapi") == []
    with closing(open_database(home)) as database:
        await until(lambda: asyncio.to_thread(database.rows, "SELECT 1 FROM session_words"))


async def test_each_filter_narrows_the_list(either):
    shop = await talked(
        either, "Never push to main.", ("Ship it.", runs("git push origin main")), folder="/w/shop/api"
    )
    between = await moment()
    other = await talked(
        either, "Ship the blog.", folder="/w/shop2", model="claude-haiku-4-5", dialect="messages"
    )
    for filters, wanted in [
        ({"project": "/w/shop"}, [shop]),
        ({"project": "SHOP"}, [other, shop]),
        ({"model": "Haiku"}, [other]),
        ({"client": "GENER"}, [other, shop]),
        ({"client": "codex"}, []),
        ({"since": between}, [other]),
        ({"until": between}, [shop]),
        ({"alerts": "true"}, [shop]),
        ({"alert": "violation"}, [shop]),
        ({"alert": "secret"}, []),
        ({"search": "ship", "model": "gpt"}, [shop]),
        ({"search": "ship", "limit": 1, "offset": 1}, [shop]),
    ]:
        assert await ids(either, **filters) == [agent.session for agent in wanted], filters


async def test_a_member_finds_only_their_own_sessions_also_from_another_machine(start, tmp_path):
    team = Team(await start(team=True))
    ana, ben, auditor = await team.add("ana"), await team.add("ben"), await team.add("aud", "auditor")
    hers, his = ana.agent(), ben.agent()
    await hers.says("Open the vault in Oslo.")
    await his.says("Open the vault in Lima.")
    assert (await ids(ben, "oslo"), await ids(ben, "vault")) == ([], [his.session])
    assert await ids(auditor, "vault", user="ana") == [hers.session]

    laptop = tmp_path / "laptop"
    assert (await standfast(laptop, "login", team.proxy.url, stdin=ana.token.encode())).code == 0
    out = (await standfast(laptop, "sessions", "--search", "VAULT", "--since", "1h ago")).out
    assert "Typed: Open the vault in Oslo." in out and "Lima" not in out


@pytest.mark.parametrize("earlier", WRITTEN, indirect=True)
async def test_the_sessions_of_an_earlier_release_are_found_and_counted(earlier, start):  # noqa: F811
    proxy = await start(retention_days=0, **{"database_url": earlier.url} if earlier.url else {})
    sessions = await proxy.api("sessions?side=true")
    typed = [one for one in sessions if one["relation"] == "main" and one["title"]]
    kept = [
        one for one in typed if (await proxy.api(f"sessions/{one['id']}/requests"))[0]["content"] == "kept"
    ]
    assert kept
    for session in kept:
        assert session["id"] in await ids(proxy, session["title"].upper())
    assert (await proxy.api("usage"))["total"]["requests"] == sum(one["requests"] for one in sessions)


async def test_a_batch_is_folded_in_the_list_and_still_reachable(proxy, tmp_path):
    repository = tmp_path / "a-rather-long-name-for-a-folder" / "shop"
    (repository / ".git").mkdir(parents=True)
    (repository / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    (repository / "api").mkdir()
    real = await talked(proxy, "Mend the rounding of refunds.", "Go on.", folder=repository)
    batch = [await talked(proxy, f"Classify ticket {number} by its urgency.") for number in range(25)]

    piped = (await proxy.cli("sessions", COLUMNS="80")).out.splitlines()[2:]
    assert [line.split()[0] for line in piped] == [batch[-1].session[:8], real.session[:8]]
    assert "and 24 more" in piped[0] and "…/shop" in piped[1]
    out = (await proxy.cli("sessions", COLUMNS="80", FORCE_COLOR="1")).out
    assert "Mend the rounding of refunds." in out and "…/shop" in out and out.count("Classify") == 1
    assert f"and 24 more of one request each: add --batch {batch[-1].session[:8]}" in out
    assert (await proxy.api(f"sessions/{real.session}"))["updated"][:4] in out and " ago" not in out
    ran = await proxy.cli("sessions", "--batch", batch[-1].session[:8])
    assert ran.out.count("Classify") == 20 and "--page 2" in ran.err
    ran = await proxy.cli("sessions", "--all", "--page", 2)
    assert ran.out.count("Classify") == 5 and "refunds" in ran.out and "--page" not in ran.err
    assert "ticket 17 by" in (await proxy.cli("sessions", "--search", "ticket 17")).out
    assert len((await proxy.cli("sessions", "--json")).json) == 20 and len(await proxy.api("sessions")) == 26
    here = await proxy.cli("sessions", "--project", ".", "--json", cwd=repository / "api")
    assert [one["id"] for one in here.json] == [real.session]


async def test_titles_tell_sessions_apart(proxy):
    await talked(proxy, "hi", "Move the invoices to the new table.")
    await talked(proxy, "继续", "把发票迁移到新的数据表。")
    await talked(proxy, ("continue", "The export of refunds is half done."))
    await talked(proxy, "Read TODO.md and do the first item.", "Leave the parser alone.", name="a")
    await talked(proxy, "Read TODO.md and do the first item.", "Start with the billing page.", name="b")
    assert [one["about"] for one in await found(proxy, retitled="true")][::-1] == [
        "Move the invoices to the new table.",
        "把发票迁移到新的数据表。",
        "continue → Agent: The export of refunds is half done.",
        "Read TODO.md and do the… → Leave the parser alone.",
        "Read TODO.md and do the… → Start with the billing page.",
    ]


async def test_a_title_is_not_repeated_after_an_arrow(proxy):
    turns = ["Add a coupon field to orders. Never push.", "Add a coupon field to orders. Use integer cents."]
    for name, turn in enumerate(turns):
        await talked(proxy, turn, name=f"shop-{name}")
    assert [one["about"] for one in await found(proxy, retitled="true")][::-1] == turns
