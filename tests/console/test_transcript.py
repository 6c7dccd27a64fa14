"""A session as one HTML file."""

from playwright.async_api import expect

from tests.audit.stories import KEY, RULE, story
from tests.support.agent import Agent
from tests.support.model import refusal
from tests.team.people import until

MARKUP = "</pre></details><script>document.title='taken'</script><img src=http://127.0.0.1:9/x>"


async def test_the_file_opens_alone_with_the_whole_session_as_masked_text(proxy, browse, tmp_path):
    agent = await story(proxy, output=f"OPENAI_API_KEY={KEY} {MARKUP}")
    await agent.says(f"And {MARKUP}", refusal(429, "Slow down."))
    await agent.alerts()
    file = tmp_path / "session.html"
    assert (await proxy.cli("export", "story", "-o", file)).code == 0
    assert KEY[-10:] not in file.read_text()
    assert file.stat().st_mode & 0o077 == 0

    page, loaded = await (await browse(proxy)).context.new_page(), []
    page.on("request", lambda request: loaded.append(request.url))
    await page.goto(file.as_uri())
    assert (loaded, await page.locator("script, img").count()) == ([file.as_uri()], 0)
    await expect(page.locator("li", has_text=RULE)).to_contain_text(
        "own message 2 times and in a pin 2 times"
    )
    await expect(page.locator(".request.bad")).to_contain_text("failed with status 429")
    await expect(page.locator(".user").last).to_contain_text(MARKUP)
    await page.get_by_text("Pin 1").click()
    await expect(page.locator(".pin pre").first).to_contain_text(RULE)


async def test_the_console_downloads_the_same_file(proxy, browse):
    agent = await story(proxy)
    page = await browse(proxy)
    await page.goto(f"sessions/{agent.session}")
    async with page.expect_download() as started:
        await page.get_by_role("link", name="Download as HTML").click()
    download = await started.value
    assert download.suggested_filename == f"session-{agent.session}.html"
    assert RULE in (await download.path()).read_text()


async def test_an_alert_that_is_raised_late_stands_with_the_request_that_it_is_about(proxy):
    agent = Agent(proxy)
    # Searching so much takes longer than the next request does.
    agent.instructions += " Take care." * 30_000
    await agent.says(f"My key is {KEY}")
    await agent.says("Go on.")
    await until(agent.alerts)
    page = (await proxy.api(f"sessions/{agent.session}/export")).decode()
    assert page.index('id="request-1"') < page.index("<b>Alert.</b>") < page.index('id="request-2"')


async def test_a_session_whose_text_is_not_kept_says_so(start):
    agent = Agent(proxy := await start(archive="hashes"))
    await agent.says(RULE, "Understood, about Okapi.")
    page = (await proxy.api(f"sessions/{agent.session}/export")).decode()
    assert ("its text is not kept" in page, "Okapi" in page) == (True, False)
