"""The auditor's pages in a real browser: what was sent and not answered, what is new, and the proof."""

from playwright.async_api import expect

from tests.audit.stories import TASK, story
from tests.support.agent import Agent, exited, runs
from tests.support.model import refusal
from tests.support.proxy import standfast
from tests.team.people import Team


async def test_a_request_opens_with_what_is_new_and_says_if_nobody_answered(proxy, browse):
    agent = await story(proxy)
    for step in range(8):
        await agent.says(f"Look at folder {step}.", runs("ls"))
        await agent.returns(exited(0, "a long line of output\n" * 50))
    await agent.says("Now the <b>newest</b> message.", refusal(429, "Slow down."))
    failed, page = (await agent.requests())[-1], await browse(proxy)

    await page.goto(f"requests/{failed['id']}")
    await expect(page.locator("#changes .came").first).to_contain_text("Now the <b>newest</b> message.")
    await expect(page.locator("#changes .came").first).to_be_in_viewport()
    await expect(page.locator("#outcome")).to_contain_text("failed with status 429")
    await expect(page.locator("#changes")).to_contain_text("replayed")
    await expect(page.locator("#cache .tag")).to_have_text("kept")
    await expect(page.locator("#tokens")).to_contain_text("all of this is estimated")

    await page.get_by_label("The id of a request").fill(str((await agent.requests())[0]["id"]))
    await page.get_by_role("button", name="Compare").click()
    await expect(page.locator("#changes .went")).to_contain_text(TASK)

    await page.get_by_role("link", name="Client sent").click()
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download the exact bytes").click()
    assert (await download.value).suggested_filename == "request-22-client.txt"

    await page.goto(f"sessions/{agent.session}")
    await page.locator("#picture").press("ArrowLeft")
    await expect(page.locator("#readout")).to_contain_text("sent, not answered")


async def test_an_auditor_asks_by_user_and_downloads_the_proof(start, browse, tmp_path):
    team = Team(await start(team=True))
    await team.proxy.api(
        "policy", "PUT", {"text": '[[rule]]\nid = "no-push"\ntext = "Never push to main."\n'}
    )
    await (await team.add("ana")).agent().says(TASK, refusal(502, "Bad gateway."))
    await (await team.add("bob")).agent().says("Sell the quagga.")
    page = await browse(team.proxy, token=(await team.add("eve", "auditor")).token)

    await page.goto("audit")
    await page.get_by_label("Rule").fill("push to main")
    await page.get_by_label("User").fill("ana")
    await page.get_by_role("button", name="Ask").click()
    await expect(page.locator(".finding .banner.bad")).to_contain_text("failed with status 502")
    await expect(page.locator(".finding")).to_contain_text("team/no-push v1")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download a proof").click()
    checked = await standfast(
        tmp_path / "elsewhere", "audit", "verify", await (await download.value).path(), "--json"
    )
    assert [(one["user"], one["verdict"]) for one in checked.json["answers"]] == [("ana", "unanswered")]


async def test_a_download_that_is_refused_says_why(proxy, browse):
    await story(proxy)
    page = await browse(proxy)
    await page.goto("audit?time=now")
    link = page.get_by_role("link", name="Download a proof")
    await link.evaluate("(link) => link.setAttribute('href', `${link.pathname}?time=now&rule=narwhal`)")

    await link.click()

    await expect(page.locator("#toast")).to_contain_text("there is no answer to prove")


async def test_the_answer_names_the_other_sessions_that_had_no_such_rule(proxy, browse):
    await story(proxy)
    await (cleared := Agent(proxy, name="cleared")).says("Write a blog post.")
    page = await browse(proxy)
    await page.goto("audit?time=now&rule=confirm")
    others = page.get_by_text("1 other session at work then had no rule with those words")
    await expect(others.get_by_role("link")).to_have_text(cleared.session)
