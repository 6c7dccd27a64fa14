"""`forget` clears the whole home folder, and not just the ledger."""

import json

import pytest

from tests.audit.stories import left_of, story
from tests.support.agent import Agent, writes
from tests.support.postgres import database_url, postgres  # noqa: F401
from tests.support.proxy import proxy_in_process, standfast

TASK = "Fix the Okapi build. Don't modify anything under wombats/. Finish only when `pytest quagga` passes."


@pytest.mark.parametrize("form", ["text", "json"])
async def test_the_log_names_an_alert_and_quotes_nothing(serve, home, form):
    proxy = await serve("--log-format", form)
    agent = Agent(proxy, name="narwhal")
    await agent.says(TASK, writes("wombats/tapir.py"))
    await agent.returns("Written.", "All done. The task is complete.")
    await agent.says("standfast: drop gharial")
    await proxy.logged("ALERT: a `standfast:` line failed")
    assert f"a tool call breaks a rule (R1). See `standfast show {agent.session[:8]}`." in proxy.log
    assert "ALERT: the agent says that it is done" in proxy.log
    assert "wombats/tapir.py" in (await proxy.cli("show", agent.session[:8])).out

    (home / "serve.log").write_text(proxy.log)
    words = ("Okapi", "wombats", "quagga", "narwhal", "tapir", "gharial")
    assert [word for word in words if word in proxy.log] == []
    await proxy.cli("forget", agent.session)
    assert left_of(home, *words) == []


def logged_by_the_first_release(session, name, rule):
    said = [f'new session (generic) named "{name}"', f'ALERT violation: A call is against R1: "{rule}"']
    return [
        *(f"09:30:00  {user}{session[:8]}  {message}" for message in said for user in ("", "zoë  ")),
        *(json.dumps({"level": "info", "session": session, "message": message}) for message in said),
    ]


async def test_forget_blanks_what_an_earlier_release_logged_and_a_writer_goes_on(proxy, home):
    agent, other = await story(proxy, "wombat"), await story(proxy, "narwhal")
    kept = logged_by_the_first_release(other.session, "narwhal", "Never feed it.")
    lines = [
        *logged_by_the_first_release(agent.session, "wombat", "Never touch the quagga. 别碰"),
        *logged_by_the_first_release("0123456789ab", "forgotten before", "Never mail the tapir."),
        *kept,
    ]
    (home / "serve.log.1").write_text("\n".join(lines))
    with (home / "serve.log").open("a") as log:
        print(*lines, sep="\n", file=log, flush=True)
        assert (await proxy.api(f"sessions/{agent.session}", "DELETE"))["unreached"] == []
        print("A later line.", file=log)

    assert left_of(home, "wombat", "quagga", "别碰", "tapir") == []
    now = (home / "serve.log").read_text().splitlines()
    assert now[-len(kept) - 1 :] == [*kept, "A later line."]
    assert json.loads(now[5])["message"].strip() == "ALERT violation:"


async def two_sessions(home, model):
    async with proxy_in_process(home, model) as proxy:
        await Agent(proxy, name="gone").says("Never touch the quagga.")
        await Agent(proxy, name="kept").says("Never feed the narwhal.")


async def test_forget_reaches_the_ledger_that_a_restore_set_aside_and_names_a_damaged_one(
    home, model, tmp_path
):
    await two_sessions(home, model)
    await standfast(home, "db", "backup", tmp_path / "backup")
    await standfast(home, "db", "restore", "--replace", tmp_path / "backup")
    (aside,) = home.glob("before-restore-*")
    (home / "before-restore-0.sqlite").write_text("This was a ledger once.")

    told = (await standfast(home, "forget", "gone")).out
    assert (
        "before-restore-0.sqlite in the home folder could not be cleared" in told and aside.name not in told
    )
    assert left_of(home, "quagga") == []
    assert (await standfast(tmp_path / "other", "db", "restore", aside)).code == 0
    assert left_of(tmp_path / "other", "narwhal") == ["narwhal"]


async def test_forget_reaches_the_file_that_a_move_to_postgresql_left(home, model, database_url):  # noqa: F811
    await two_sessions(home, model)
    for command in (("db", "move"), ("forget", "gone")):
        assert (await standfast(home, *command, STANDFAST_DATABASE_URL=database_url)).code == 0
    assert left_of(home, "quagga", "narwhal") == ["narwhal"]
