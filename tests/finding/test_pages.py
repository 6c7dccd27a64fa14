"""Finding a session and reading the usage, in a real browser."""

from playwright.async_api import expect

from tests.finding.people import talked, using
from tests.finding.test_usage import GPT, MILLION
from tests.team.people import Team


async def test_a_session_is_found_behind_a_batch_and_its_cost_is_charted_and_downloaded(proxy, browse):
    page = await browse(proxy)
    await expect(page.locator(".empty pre")).to_contain_text(f"ANTHROPIC_BASE_URL={proxy.url}")
    lines = ("hi", using("chat", MILLION)), ("Mend the <b>refund</b> rounding.", using("chat", MILLION))
    await talked(proxy, *lines, model=GPT, folder="/srv/a-rather-long-name-for-a-folder/team/shop")
    await page.get_by_label("Words").fill("half typed")
    for number in range(27):
        await talked(proxy, f"Classify ticket {number}.", model="our-own-model")

    rows = page.locator("tbody tr")
    await expect(rows).to_contain_text(
        ["and 26 more of one request each", "Mend the <b>refund</b> rounding."]
    )
    await expect(rows.last).to_contain_text("…/team/shop")
    await expect(page.get_by_label("Words")).to_have_value("half typed")
    await page.get_by_role("link", name="and 26 more").click()
    await page.get_by_role("link", name="Older").click()
    await expect(rows).to_contain_text(["Classify ticket 1.", "Classify ticket 0."])

    await page.get_by_label("Words").fill("REFUND</b>")
    await page.get_by_label("From", exact=True).fill("someday")
    await page.get_by_role("button", name="Find").click()
    await expect(page.get_by_role("alert")).to_contain_text("is not a time")
    await page.get_by_label("From", exact=True).fill("yesterday")
    await page.get_by_role("button", name="Find").click()
    await expect(page.locator("mark")).to_have_text(["refund</b>"])
    await page.locator(".match").click()
    await expect(page.locator("main .words mark, main pre mark")).to_have_text(["refund</b>"])

    await page.get_by_role("link", name="Usage", exact=True).click()
    await expect(page.locator(".chart rect.cost")).to_have_attribute("height", "100.0")
    await expect(page.locator("tfoot")).to_contain_text("~$2.50+")
    await page.get_by_role("link", name="By model").click()
    await expect(rows).to_contain_text(["~$2.50", "unknown"])
    await expect(page.locator("#notes")).to_contain_text("leaves out 27 requests with no known price")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download CSV").click()
    saved = (await (await download.value).path()).read_bytes()
    assert saved == b"\xef\xbb\xbf" + await proxy.api("usage.csv?by=model")


async def test_a_members_first_screen_leads_with_logging_in(start, browse):
    team = Team(await start(team=True))
    ana, ben = await team.add("ana"), await team.add("ben")
    await ben.agent().says("Hello.")
    commands = await (await browse(team.proxy, token=ana.token)).locator(".empty pre").inner_text()
    assert commands.startswith(f"standfast login {team.proxy.url}\nstandfast run")
    assert commands.endswith(f"ANTHROPIC_BASE_URL={team.proxy.url}/t/YOUR_TOKEN")
