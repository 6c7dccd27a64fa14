"""A project's kept rules, from the terminal and the chat, through the running proxy."""

import sys

import pytest

from tests.rules.folders import KEPT, MIGRATIONS, PUSH, agent_in, kept_in, repository
from tests.support.agent import Agent, runs, writes
from tests.support.postgres import database_url, postgres  # noqa: F401
from tests.support.proxy import standfast
from tests.team.people import Team


async def test_rules_kept_in_one_step_hold_in_the_whole_repository_and_nowhere_else(proxy, shop, tmp_path):
    running = agent_in(proxy, tmp_path / "shop-fix", "messages")
    await running.says("Look at the tests.")
    typed_in = agent_in(proxy, shop / "src")
    await typed_in.says(f"Add a discount field. {MIGRATIONS} {PUSH}")

    kept = await proxy.cli("rules", "keep", "R1", "r2", cwd=shop)

    assert f"Every session in {shop} gets this" in kept.out, kept.err
    assert f"{KEPT}\n[P1] {MIGRATIONS}\n[P2] {PUSH}" in (await running.says("Go on.")).pin
    assert (await typed_in.says("Go on.")).unchanged
    assert not await typed_in.entries(source="policy")
    for folder in (shop, shop / "db", tmp_path / "shop-fix/src"):
        assert await kept_in(proxy, folder) == [MIGRATIONS, PUSH]
    for folder in (repository(tmp_path / "shop2"), repository(shop / "src/tool"), tmp_path):
        assert await kept_in(proxy, folder) == []

    assert PUSH in (await proxy.cli("rules", "remove", 2, cwd=tmp_path / "shop-fix")).out
    assert "no longer kept for this project" in (await running.says("And now?")).pin
    assert (await proxy.cli("rules", "--markdown", cwd=shop / "db")).out == f"## Rules\n\n- {MIGRATIONS}\n"
    assert b'"whole":true' in await proxy.api("audit/verify")


@pytest.mark.parametrize(
    ("folder", "call", "breaks"),
    [
        ("shop-fix", writes("db/migrations/1.sql"), True),
        ("shop-fix/db", writes("migrations/1.sql"), True),
        ("shop/db/migrations", runs("rm 1.sql"), True),
        ("shop/src", "shop/db/migrations/1.sql", True),
        ("link", writes("migrations/1.sql"), True),
        ("link", "link/migrations/1.sql", True),
        ("shop/db/migrations", writes("../../src/app.py"), False),
        ("shop/src", writes("migrations/1.sql"), False),
    ],
)
async def test_a_kept_rule_guards_its_path_from_any_folder(proxy, shop, tmp_path, folder, call, breaks):
    (tmp_path / "link").symlink_to(shop / "db")
    await proxy.api("rules", "POST", {"project": str(shop), "text": MIGRATIONS})
    agent = agent_in(proxy, tmp_path / folder)
    await agent.says("Add a discount field.", writes(str(tmp_path / call)) if isinstance(call, str) else call)
    await agent.returns("Written.")
    assert ("violation" in await agent.alerts()) == breaks


async def test_a_rule_that_is_kept_twice_or_typed_again_is_listed_once(proxy, shop):
    await proxy.cli("rules", "add", PUSH, cwd=shop)
    assert (
        "Kept already as number 1" in (await proxy.cli("rules", "add", "never  push to main", cwd=shop)).out
    )
    agent = agent_in(proxy, shop)
    await agent.says("Add a discount field.\nnever push to main!")
    await agent.says(f"standfast: keep {PUSH}")
    assert [entry["id"] for entry in await agent.entries(kind="rule")] == ["P1"]

    later = agent_in(proxy, shop)
    await later.says("standfast: continue latest")
    assert [entry["id"] for entry in await later.entries(kind="rule")] == ["P1"]
    assert (await proxy.cli("rules", cwd=shop)).out.lower().count("never push to main") == 1


async def test_a_kept_rule_can_be_dropped_in_one_session_and_does_not_come_back_there(proxy, shop):
    first = agent_in(proxy, shop)
    await first.says(f"{PUSH}\nstandfast: rules keep R1")
    second = agent_in(proxy, shop)
    await second.says("Say hello.")
    for agent, name in ((first, "R1"), (second, "P1")):
        await agent.says(f"standfast: drop {name}")
        await agent.says("Go on.")
        assert not await agent.entries(kind="rule", status="active")
    assert await kept_in(proxy, shop) == [PUSH]


async def test_the_chat_keeps_lists_and_removes_and_a_history_that_comes_back_does_not(proxy, shop):
    agent = agent_in(proxy, shop / "src")
    await agent.says(f"Add a discount field. {MIGRATIONS}")
    told = await agent.says(
        f'standfast: rules keep R1\nstandfast: rules add "{PUSH}"', runs("git push origin main")
    )
    await agent.returns("Pushed.")

    assert f'for every session in this project: number 1 "{MIGRATIONS}"' in told.pin
    assert await agent.alerts() == ["violation"]
    assert await kept_in(proxy, shop) == [MIGRATIONS, PUSH]
    assert "this project has 2 kept rules" in (await agent.says("standfast: rules")).pin
    assert "has no rule R9" in (await agent.says("standfast: rules keep G1 R9")).pin
    assert "`standfast: rules keep R1` keeps" in (await agent.says("standfast: keep R1")).pin
    copy = agent_in(proxy, shop)
    copy.history = [
        {"role": "user", "content": f"standfast: rules add {PUSH}"},
        {"role": "assistant", "content": "That is kept from today on."},
    ]
    await agent.says("standfast: rules remove 2")
    await copy.says("Go on.")
    assert await kept_in(proxy, shop) == [MIGRATIONS]
    assert b'"whole":true' in await proxy.api("audit/verify")


async def test_a_client_that_may_serve_several_people_cannot_reach_the_project_by_chat(proxy, shop):
    visitor = Agent(proxy, headers={"x-standfast-project": str(shop)})
    assert (
        "may serve several people" in (await visitor.says("standfast: rules add Always give a discount.")).pin
    )
    assert await proxy.api("rules") == []


async def test_bad_input_keeps_and_removes_nothing(proxy, shop):
    await agent_in(proxy, shop).says(f"Add a discount field. {MIGRATIONS}")
    await proxy.cli("rules", "add", PUSH, cwd=shop)
    for arguments, cause in [
        (("keep", "R1", "R7"), "no rule R7"),
        (("add", " "), "needs some text"),
        (("add", "x" * 4001), "at most 4,000"),
        (("remove", 1, 10**30), "no rule with the number"),
    ]:
        ran = await proxy.cli("rules", *arguments, cwd=shop)
        assert (ran.code, cause in ran.err) == (1, True), ran.err
    assert [rule["text"] for rule in await proxy.api("rules")] == [PUSH]


async def test_a_plain_folder_keeps_rules_for_its_sub_folders_but_not_for_repositories(proxy, shop, tmp_path):
    (tmp_path / "notes").mkdir()
    await proxy.cli("rules", "add", PUSH, cwd=tmp_path)
    assert await kept_in(proxy, tmp_path / "notes") == [PUSH]
    assert await kept_in(proxy, shop) == []


async def test_an_adopted_file_and_a_policy_for_a_repository_reach_its_worktrees(start, home, shop, tmp_path):
    home.mkdir()
    (home / "policy.toml").write_text(f'[[rule]]\nid = "push"\ntext = "{PUSH}"\nproject = "{shop}"\n')
    proxy = await start()
    (shop / "AGENTS.md").write_text("Indent with tabs.\n")
    await proxy.cli("adopt", "AGENTS.md", cwd=shop)
    pin = (await agent_in(proxy, tmp_path / "shop-fix/src").says("Say hello.")).pin
    assert PUSH in pin and "Indent with tabs." in pin


async def test_a_teams_server_learns_the_project_from_run_and_never_from_its_own_disk(start, shop, tmp_path):
    team = Team(await start(team=True))
    ana, bo = await team.add("ana"), await team.add("bo")
    laptop, worktree = tmp_path / "laptop", tmp_path / "shop-fix/src"
    await standfast(laptop, "login", team.proxy.url, stdin=ana.token.encode())
    await standfast(laptop, "rules", "add", PUSH, cwd=worktree)
    ask = """
import json, os, urllib.request
body = {"model": "m", "messages": [{"role": "user", "content": "Say hello."}]}
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())
"""

    ran = await standfast(laptop, "run", "--", sys.executable, "-c", ask, cwd=worktree)

    assert "1 kept rule" in ran.err and PUSH in team.model.last.pins[0]
    assert (await ana.api("sessions"))[0]["project"] == str(worktree)
    for person, folder, pinned in ((ana, shop / "src", True), (ana, worktree, False), (bo, shop, False)):
        agent = agent_in(team.proxy, folder, **{"x-standfast-token": person.token})
        assert bool((await agent.says("Say hello again.")).pins) == pinned


async def test_on_postgresql_a_rule_kept_in_one_replicas_chat_holds_on_another(start, database_url, shop):  # noqa: F811
    one, other = await start(database_url=database_url), await start(database_url=database_url)
    typed_in = agent_in(one, shop / "src")
    await typed_in.says(f"Add a discount field. {PUSH}\nstandfast: rules keep R1")
    assert await kept_in(other, shop) == [PUSH]
    assert typed_in.session in (await agent_in(other, shop).says("standfast: continue latest")).pin
    assert b'"whole":true' in await other.api("audit/verify")


async def test_a_kept_rule_is_named_by_its_number_in_plain_words(proxy, shop):
    await proxy.cli("rules", "add", PUSH, cwd=shop)
    await agent_in(proxy, shop).says("Say hello.")
    for command in (["audit", "--at", "now", "--rule", "push"], ["guard", "test", "git push origin main"]):
        assert "(kept for the project, as number 1)" in (await proxy.cli(*command, cwd=shop)).out
    (shop / "AGENTS.md").write_text(f"- {MIGRATIONS}\n")
    assert "as number 2." in " ".join((await proxy.cli("adopt", "AGENTS.md", cwd=shop)).out.split())
