"""A project's rules are kept, added and removed in a real browser."""

from playwright.async_api import expect

from tests.console.browsing import named
from tests.rules.folders import MIGRATIONS, PUSH, agent_in, kept_in

MARKUP = "Never write <b>bold</b> in a title."


async def test_ticked_rules_are_kept_and_the_projects_page_adds_and_removes_others(proxy, browse):
    agent = agent_in(proxy, "/shop")
    await agent.says(f"Add a discount field. {MIGRATIONS} {PUSH} Never use emoji.")
    page = await browse(proxy)
    await page.goto(f"sessions/{agent.session}/contract")
    for name in ("R1", "R2"):
        await named(page, "checkbox", name).check()
    await named(page, "button", "Keep for this project").click()
    await expect(page.get_by_text("Kept 2 rules for every session in /shop.")).to_be_visible()

    await named(page, "link", "This project's rules").click()
    await page.get_by_label("New rule").fill(MARKUP)
    await named(page, "button", "Add").click()
    await expect(page.locator("#rule-3")).to_contain_text(MARKUP)
    await named(page, "checkbox", "Never use emoji.").check()
    await named(page, "button", "Keep the ticked rules").click()
    await expect(page.locator("#suggested")).to_have_count(0)
    await named(page.locator("#rule-1"), "button", "Remove").click()
    await named(page.get_by_role("dialog"), "button", "Remove").click()
    await expect(page.locator("#rule-1")).to_have_count(0)

    assert await kept_in(proxy, "/shop/src") == [PUSH, MARKUP, "Never use emoji."]


async def test_a_rule_is_added_to_the_project_that_is_chosen(proxy, browse):
    for folder in ("/shop", "/blog"):
        await agent_in(proxy, folder).says(f"Tidy up {folder}.")
    page = await browse(proxy)
    await page.goto("rules?project=/blog")

    await page.get_by_label("New rule").fill(PUSH)
    await page.get_by_label("Project").select_option("/shop")
    await expect(page.locator("#kept header")).to_contain_text("for /shop")
    await page.get_by_label("New rule").press("Enter")

    await expect(page.locator("#toast")).to_contain_text("Kept 1 rule")
    assert (await kept_in(proxy, "/shop"), await kept_in(proxy, "/blog")) == ([PUSH], [])
