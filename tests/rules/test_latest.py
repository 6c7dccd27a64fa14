"""Which session a command, or `continue latest`, means."""

from contextlib import closing

import pytest

from proxy.home import open_database
from tests.rules.folders import MIGRATIONS, PUSH, agent_in, repository
from tests.support.agent import runs
from tests.support.proxy import STANDFAST, environment
from tests.support.terminal import in_terminal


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


async def test_without_a_session_here_a_script_acts_on_the_latest_of_all_and_is_told(proxy, shop, tmp_path):
    other = agent_in(proxy, repository(tmp_path / "blog"))
    await other.says(f"Write a blog post. {PUSH}")
    named = f'This project has no session. The latest of all: {other.session} "Write a blog post.'

    for command in (["contract"], ["guard", "test", "git push origin main"]):
        shown = await proxy.cli(*command, cwd=shop)
        assert PUSH in shown.out and shown.err.startswith(named) and "changes" not in shown.err, command
    added = await proxy.cli("contract", "add", MIGRATIONS, "--json", cwd=shop)

    assert (added.code, added.json[0]["text"]) == (0, MIGRATIONS) and await other.entries(text=MIGRATIONS)
    assert added.err.startswith(named) and f"This changes that session, in {tmp_path / 'blog'}." in added.err


async def test_a_person_is_asked_before_another_projects_session_is_changed(proxy, home, shop, tmp_path):
    other = agent_in(proxy, repository(tmp_path / "blog"))
    await other.says(f"Write a blog post. {PUSH} {MIGRATIONS}")
    drop, env = [*STANDFAST, "contract", "drop", "R1", "R2"], environment(home)

    for answer, code, left in (("", 1, 2), ("y", 0, 0)):
        async with in_terminal(drop, env, shop) as terminal:
            await terminal.shows("Change it all the same?")
            terminal.press(f"{answer}\r")
            assert await terminal.ended() == code
        assert len(await other.entries(kind="rule", in_force=True)) == left

    script = ["sh", "-c", '"$@"; exit $?', "sh", *STANDFAST, "contract", "restore", "R1"]
    async with in_terminal(script, env, shop) as terminal:
        assert await terminal.ended() == 0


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


@pytest.mark.parametrize(
    ("reply", "progress"),
    [("Pushed.", "you had replied to"), (runs("git push"), "you were still at work on")],
)
async def test_a_continued_session_is_named_and_knows_whether_the_last_message_had_a_reply(
    proxy, shop, reply, progress
):
    title, old = "Add a coupon field to orders.", agent_in(proxy, shop)
    await old.says(f"{title} Finish only when pytest passes.")
    await old.says("Now rename the orders table to purchases.")
    await old.says("ok push it to main", reply)

    for _ in range(2):
        new = agent_in(proxy, shop)
        pin = (await new.says(f"standfast: continue {old.session}", "Picking it up.")).pin
        assert f"In the earlier session {progress} the last message" in pin
        assert (
            f'Tell the user once, in a few words, that you are continuing the session titled "{title}"' in pin
        )
        old = new

    listed = await proxy.api("sessions?retitled=true")
    assert [one["about"] for one in listed] == [f"Continues: {title}", f"Continues: {title}", title]
    assert (await proxy.cli("audit", "verify")).code == 0
    program = agent_in(proxy, shop, **{"x-standfast-continue": old.session})
    assert "Tell the user" not in (await program.says("Go on.")).pin


async def test_a_dropped_title_is_not_told_to_the_model(proxy, shop):
    old = agent_in(proxy, shop)
    await old.says(f"{PUSH} {MIGRATIONS}")
    await old.says("standfast: drop R1")
    pin = (await agent_in(proxy, shop).says("standfast: continue latest")).pin
    assert "you are continuing that session" in pin and PUSH not in pin
