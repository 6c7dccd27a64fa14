"""The team's page: tokens, the last admin, the policy and the access log. In a real browser."""

import asyncio

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.console.browsing import named
from tests.team.people import send

pytestmark = pytest.mark.asyncio(loop_scope="module")

SECRET = "sk-made-up-0123456789abcdefghij"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def lead(shared):
    """The team's only admin."""
    return await shared[0].add("lead", "admin")


async def confirm(page, user, label):
    await named(page.locator(f"#user-{user}"), "button", label).click()
    await named(page.get_by_role("dialog"), "button", label).click()


async def test_a_new_token_comes_with_all_that_its_holder_needs_and_does_not_outlast_the_sign_in(
    lead, page_of
):
    page = await page_of(lead, "team", permissions=["clipboard-read"])
    dialog = page.get_by_role("dialog")
    await page.get_by_label("Name").fill("Ada")
    await named(page, "button", "Add user").dblclick()
    await expect(dialog).to_contain_text("The token of ada")
    await expect(dialog).to_contain_text(f"standfast login {lead.proxy.url}")
    await named(dialog, "button", "Copy token").click()
    token = await page.evaluate("navigator.clipboard.readText()")
    assert (await lead.proxy.api("me", token=token))["name"] == "ada"
    await page.keyboard.press("Escape")
    await expect(page.locator("#token-text")).to_be_empty()

    await page.get_by_label("Name").fill("ada")
    await page.keyboard.press("Enter")
    await expect(page.locator("#toast code")).to_have_text("standfast users rotate ada")
    await expect(page.locator("#toast")).not_to_contain_text("`")

    await confirm(page, "ada", "New token")
    await expect(page.locator("#token-text")).to_be_visible()
    token, other = await page.locator("#token-text").text_content(), await page.context.new_page()
    await other.goto("team")
    await named(other, "button", "Sign out").click()
    await expect(page.locator("h1")).to_have_text("Sign in")
    for step in (page.go_back, page.go_forward):
        assert token not in await page.content()
        await step()
        await expect(page.locator("h1")).to_have_text("Sign in")
    assert token not in await page.content()


async def test_only_a_deliberate_step_lets_a_revoked_user_back_in(shared, lead, page_of):
    page = await page_of(lead, "team")
    await shared[0].add("bo", "auditor")
    await named(page.locator("#user-bo"), "button", "New token").click()  # the row came by a live update
    await lead.api("users/bo/revoke", "POST")

    await named(page.get_by_role("dialog"), "button", "New token").click()
    await expect(page.get_by_role("dialog")).to_contain_text("bo is revoked")
    await page.keyboard.press("Escape")
    await confirm(page, "bo", "Let back in")
    await expect(page.locator("#new-token")).to_contain_text("auditor")

    await lead.api("users/bo/revoke", "POST")
    assert "Undid the revocation of bo" in (await lead.proxy.cli("users", "rotate", "bo")).err


async def test_no_admin_leaves_the_team_without_one(shared, lead, page_of):
    page = await page_of(lead, "team")
    await confirm(page, "lead", "Revoke")
    await expect(page.get_by_role("dialog")).to_contain_text("lead is the team's last admin")
    await lead.api("users/lead/rotate", "POST", {"role": "member"}, status=400)

    pair = [await shared[0].add(name, "admin") for name in ("one", "two")]
    await lead.api("users/lead/revoke", "POST")
    revoking = (send(p.proxy, f"/_standfast/api/users/{p.name}/revoke", {}, p.as_key) for p in pair)
    assert sorted(answer.status for answer in await asyncio.gather(*revoking)) == [200, 400]

    # The admin token can always add an admin, so it may also revoke the last.
    for person in pair:
        await lead.proxy.api(f"users/{person.name}/revoke", "POST")
    lead.token = (await lead.proxy.api("users/lead/rotate", "POST", {}))["token"]


async def test_the_policy_is_edited_without_losing_a_word_and_has_a_history(lead, page_of):
    first = f'[[rule]]\nid = "key"\ntext = "Use the key {SECRET} for staging."\n'
    await lead.api("policy", "PUT", {"text": first})
    page = await page_of(lead, "team")
    dialog = page.get_by_role("dialog")
    field, problem = dialog.get_by_role("textbox"), dialog.get_by_role("alert")
    await named(page, "button", "Edit the policy").click()
    shown = first.replace(SECRET, "[masked]")
    await expect(field).to_have_value(shown)

    for text, told in [
        (shown.replace("staging", "tests"), "line 1: version 1 of the rule key says something else"),
        (f'{shown}[[rule]]\nid = "tabs"\ntxet = "Use tabs."\n', "line 6: unknown key txet"),
    ]:
        await field.fill(text)
        await named(dialog, "button", "Save").click()
        await expect(problem).to_contain_text(told)
        await expect(field).to_have_value(text)
    await page.keyboard.type('text = "Use tabs."')  # the faulty line is selected

    await lead.proxy.api("policy", "PUT", {"text": f"{shown}# Reviewed.\n"})
    await named(dialog, "button", "Save").click()
    await expect(problem).to_contain_text("the operator saved version 2")
    await expect(problem).to_contain_text("+# Reviewed.")
    await named(dialog, "button", "Save mine over version 2").click()
    await expect(page.locator("#policy li")).to_contain_text(["Use the key [masked]", "Use tabs."])
    assert not (
        await lead.api("policy", "PUT", {"text": f'{first}[[rule]]\nid = "tabs"\ntext = "Use tabs."\n'})
    )["new"]

    await named(page, "link", "History").click()
    await expect(page.locator("#versions li")).to_contain_text(
        ["Added tabs v1", "No rule changed", "Added key v1"]
    )
    await expect(page.locator("#changes del")).to_have_text("-# Reviewed.")
    await named(page, "link", "Version 1").click()
    await expect(page.locator("#changes ins").last).to_contain_text("[masked]")
    assert SECRET not in await page.content()

    await lead.api("policy", "PUT", {"text": "# Nothing."})
    assert (
        "line 3: [masked]"
        in (await lead.api("policy", "PUT", {"text": shown}, status=400))["error"]["message"]
    )


async def test_the_access_log_reads_as_sentences_and_filters(shared, lead, page_of):
    cy, eve = await shared[0].add("cy"), await shared[0].add("eve", "auditor")
    await (agent := cy.agent()).says("Hello.")
    page = await page_of(lead, "team")
    lines, read = page.locator("#log li p"), f"eve read the notes of cy's session {agent.session}."
    await eve.api(f"sessions/{agent.session}/notes")
    await expect(lines.first).to_have_text(read)

    await page.get_by_label("About").select_option("cy")
    await page.get_by_label("What").select_option("user")
    await expect(lines).to_have_text(["the operator added cy as a member."])
    await page.get_by_label("From").fill("some day")
    await expect(lines).to_contain_text(["is not a time"])

    for query, found in [
        ("by=Eve", [read]),
        (f"session={agent.session[:6]}&since=1h ago", [read]),
        ("by=eve&until=1h ago", []),
    ]:
        assert [line["sentence"] for line in await lead.api(f"access-log?{query}")] == found
    assert await cy.api("access-log?user=eve") == []
    printed = (await lead.proxy.cli("users", "log", "--by", "eve", "--since", "1h ago")).out
    assert read in printed and "added" not in printed


async def test_one_look_at_a_page_reads_as_no_sentence_twice(shared, lead, page_of):
    await (agent := (await shared[0].add("di")).agent()).says("Hello.")
    page = await page_of(lead, f"requests/{(await agent.requests())[0]['id']}")

    await page.goto(f"team?by=lead&session={agent.session}")

    await expect(page.locator("#log li", has_text="read a request of")).to_have_count(1)


async def test_no_page_is_wider_than_a_phone_or_hides_a_tab(shared, lead, page_of):
    agent = (await shared[0].add("a.rather.long.name@example.com")).agent()
    await agent.says("Never push to main.")
    page = await page_of(lead, "team", viewport={"width": 360, "height": 740})
    session, request = f"sessions/{agent.session}", f"requests/{(await agent.requests())[0]['id']}"
    for address in ("./", "team", "usage", "audit?time=now", session, f"{session}/contract", request):
        await page.goto(address)
        await expect(page.locator("main")).to_be_visible()
        spilling = "(all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.tagName)"
        assert not await page.locator("html, nav").evaluate_all(spilling), address
