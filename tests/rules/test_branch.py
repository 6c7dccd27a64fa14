"""A bare `git push` goes to the branch that is checked out, which the proxy reads from the disk."""

import pytest

from tests.rules.folders import PUSH, agent_in, git
from tests.support.agent import exited, runs
from tests.support.wire import Turn


@pytest.fixture
def on_main(shop):
    git(shop, "branch", "-M", "main")
    return shop


def in_folder(folder):
    return Turn(calls=[("exec_command", {"cmd": "git push", "workdir": str(folder)})])


async def is_stopped(agent, call):
    before = len(await agent.alerts()) if agent.session else 0
    await agent.says(f"Add a discount field. {PUSH}" if not agent.history else "Go on.", call, "Very well.")
    agent.proxy.model.script.clear()
    return len(await agent.alerts()) > before


@pytest.mark.parametrize("guard", ["alert", "block"])
async def test_a_push_that_names_no_branch_breaks_the_rule_only_on_main(start, on_main, guard):
    proxy, fix = await start(guard=guard), on_main.with_name("shop-fix")
    for folder, call, breaks in [
        (on_main, runs("git push"), True),
        (on_main / "src", runs("git add -A && git commit -m x && git push origin HEAD"), True),
        (on_main, runs(f"cd {on_main} && git push -f"), True),
        (on_main, in_folder(on_main), True),
        (on_main, runs("git checkout -b fix && git push -u origin HEAD"), False),
        (on_main, runs("git switch -c fix && git push"), False),
        (on_main, runs("cd ../shop-fix && git push"), False),
        (on_main, runs("git -C ../shop-fix push"), False),
        (on_main, in_folder(fix), False),
        (fix, runs("git push"), False),
    ]:
        assert await is_stopped(agent_in(proxy, folder), call) == breaks, (folder, call)


async def test_the_branch_is_read_anew_for_each_request(start, on_main):
    agent = agent_in(await start(guard="block"), on_main)
    assert await is_stopped(agent, runs("git push"))
    git(on_main, "switch", "-c", "discounts")
    assert not await is_stopped(agent, runs("git push"))


@pytest.mark.parametrize(("folder", "breaks"), [("src", True), ("../shop-fix", False)])
async def test_a_shell_may_have_stayed_where_an_earlier_call_took_it(proxy, on_main, folder, breaks):
    agent = agent_in(proxy, on_main)
    await agent.says(f"Add a discount field. {PUSH}", runs(f"cd {folder} && ls"))
    await agent.returns(exited(0), runs("git push"))
    assert await agent.alerts() == ["violation"] * breaks


async def test_a_trial_knows_the_branch_too(proxy, on_main):
    await proxy.cli("rules", "add", PUSH, cwd=on_main)
    assert (await proxy.cli("guard", "test", "git push -f", cwd=on_main)).code == 1
    assert (await proxy.cli("guard", "test", "git push -f", cwd=on_main.with_name("shop-fix"))).code == 0
