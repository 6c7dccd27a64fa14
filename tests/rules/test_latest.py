"""Which session a command, or `continue latest`, means."""

from contextlib import closing

from proxy.home import open_database
from tests.rules.folders import MIGRATIONS, PUSH, agent_in, repository
from tests.support.agent import Agent


async def test_a_command_means_this_projects_latest_session_and_says_which(proxy, shop, tmp_path):
    own, other = agent_in(proxy, tmp_path / "shop-fix/src"), agent_in(proxy, repository(tmp_path / "shop2"))
    await own.says("Add a discount field to the order API.")
    await other.says("Write a blog post.")

    added = await proxy.cli("contract", "add", PUSH, "--json", cwd=shop / "db")

    assert added.json[0]["text"] == PUSH
    title = '"Add a discount field to the order API."'
    assert added.err == f"Latest session: {own.session} {title} in {shop}, active just now.\n"
    assert await own.entries(text=PUSH) and not await other.entries(text=PUSH)
    for command in (["show"], ["status"], ["pin"], ["handoff"], ["notes", "list"], ["guard", "test", "ls"]):
        assert own.session in (await proxy.cli(*command, cwd=shop)).err, command


async def test_without_a_session_here_another_projects_is_shown_and_never_changed(proxy, shop, tmp_path):
    other = agent_in(proxy, repository(tmp_path / "blog"))
    await other.says(f"Write a blog post. {PUSH}")
    await proxy.cli("rules", "add", MIGRATIONS, cwd=shop)

    shown = await proxy.cli("contract", cwd=shop)
    assert PUSH in shown.out and "This project has no session. The latest of all" in shown.err
    for command in (["contract", "drop", "R1"], ["pin", "--off"], ["rules", "keep", "R1"]):
        refused = await proxy.cli(*command, cwd=shop)
        assert (refused.code, "Nothing was changed" in refused.err) == (1, True), command
    assert MIGRATIONS in (await proxy.cli("guard", "test", "rm migrations/1.sql", cwd=shop / "db")).out
    assert (await proxy.cli("contract", "drop", "R1", "-s", other.session, cwd=shop)).code == 0
    assert (await proxy.cli("contract", "restore", "R1", cwd=tmp_path)).code == 0

    nameless = Agent(proxy)
    await nameless.says("Plan a trip.")
    await proxy.cli("contract", "add", "Prices are in cents.", cwd=shop)
    assert await nameless.entry("cents")


async def test_a_session_from_before_projects_were_looked_up_is_found_by_its_folder(
    proxy, home, shop, tmp_path
):
    old = agent_in(proxy, shop / "src")
    await old.says("Add a discount field.")
    await agent_in(proxy, repository(tmp_path / "shop2")).says("Write a blog post.")
    await proxy.api(f"sessions/{old.session}")
    with closing(open_database(home, "")) as database, database.writing():
        database.run("UPDATE sessions SET root = ''")
    assert f"Latest session: {old.session}" in (await proxy.cli("show", cwd=tmp_path / "shop-fix")).err


async def test_continue_latest_crosses_worktrees_and_skips_throwaway_sessions(proxy, shop, tmp_path):
    await proxy.api("rules", "POST", {"project": str(shop), "text": PUSH})
    real = agent_in(proxy, shop)
    await real.says(f"Add a discount field. {MIGRATIONS}")
    for words in ("hi", "What does git rebase do?", "standfast: status"):
        await agent_in(proxy, shop / "src").says(words)
    await agent_in(proxy, repository(tmp_path / "shop2")).says("Write a post. Never use emoji.")

    pin = (await agent_in(proxy, tmp_path / "shop-fix").says("standfast: continue latest")).pin

    assert f"continues session {real.session}" in pin and MIGRATIONS in pin
