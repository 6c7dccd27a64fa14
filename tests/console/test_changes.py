"""A session's pages cannot be misclicked, lose no draft, and say what is true. In a real browser."""

import json
import re
import secrets

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.console.browsing import middle, named
from tests.support.agent import runs

pytestmark = pytest.mark.asyncio(loop_scope="module")

SECRET, OTHER_SECRET = "sk-made-up-0123456789abcdefghij", "sk-made-up-9876543210zyxwvutsrq"
RULES = [
    "Never edit migrations/.",
    "Don’t rename the orders table.",
    "Never push to main.",
    "Always use tabs.",
]


class Desk:
    """A member's session with R1 to R4."""

    def __init__(self, person, agent, page_of):
        self.person, self.agent, self._page_of = person, agent, page_of

    def api(self, path, *more, **options):
        return self.person.api(f"sessions/{self.agent.session}/{path}".rstrip("/"), *more, **options)

    def open(self, tab, **options):
        return self._page_of(self.person, f"sessions/{self.agent.session}/{tab}", **options)

    async def rules(self):
        return [e["id"] for e in (await self.api(""))["entries"] if e["in_force"] and e["kind"] == "rule"]

    async def note(self):
        return (await self.api("notes/plan?raw=true"))[-1]


@pytest_asyncio.fixture(loop_scope="module")
async def desk(shared, page_of):
    person = await shared[0].add(f"ana-{secrets.token_hex(3)}")
    desk = Desk(person, person.agent(), page_of)
    desk.agent.headers["x-standfast-project"] = "/srv/shop"
    await desk.agent.says("Add a discount field to the order API.")
    for rule in RULES:
        await desk.api("entries", "POST", {"text": rule})
    return desk


async def test_a_dialog_takes_every_click_and_key_and_gives_the_focus_back(desk):
    page = await desk.open("contract")
    drop, dialog = await middle(named(page, "button", "Drop R3")), page.get_by_role("dialog")
    await named(page, "button", "Edit R1").click()
    await page.keyboard.type("Draft. ")

    await page.mouse.click(*drop)
    await named(dialog, "button", "Cancel").focus()
    for key in "s1t":
        await page.keyboard.press(key)
    await page.keyboard.press("Tab")
    await expect(dialog.get_by_label("Text")).to_be_focused()
    await desk.api("entries/R1/drop", "POST")
    await expect(page.locator("#live")).to_have_text("Paused")
    await expect(dialog.get_by_label("Text")).to_have_value(f"Draft. {RULES[0]}")
    assert page.url.endswith("/contract") and not await page.locator("html").get_attribute("data-theme")

    await named(dialog, "button", "Save").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("R1 was changed while you were editing")
    await named(dialog, "button", "Put mine in force instead").click()
    await expect(page.locator("#entry-R5")).to_contain_text("Draft.")
    assert await desk.rules() == ["R2", "R3", "R4", "R5"]

    await named(page, "button", "Edit R2").click()
    await page.keyboard.press("Escape")
    await expect(named(page, "button", "Edit R2")).to_be_focused()


async def test_a_double_click_makes_one_change_which_can_be_undone(desk):
    page = await desk.open("contract")
    await page.clock.install(time=0)
    await page.reload()
    spot, toast = await middle(named(page, "button", "Drop R1")), page.locator("#toast")

    # Each later click finds the next rule's button under the pointer. Only the last counts as a double click.
    await page.clock.pause_at(3600)
    await page.mouse.click(*spot)
    await expect(page.locator("#retired #entry-R1")).to_be_visible()
    await page.mouse.click(*spot)
    await page.clock.resume()
    await expect(page.locator("body")).not_to_have_class("settling")
    assert await middle(named(page, "button", "Drop R2")) == pytest.approx(spot, abs=3)
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await named(toast, "button", "Undo").dblclick()
    await expect(toast).to_contain_text("Put R1 in force")
    assert await desk.rules() == ["R1", "R2", "R3", "R4"]

    await page.get_by_label("New rule").fill("Ask before you deploy.")
    await named(page, "button", "Add").dblclick()
    await expect(toast).to_contain_text("R5 is in force")
    await named(page, "button", "Edit R5").dblclick()
    await page.keyboard.type("Really. ")
    await named(page, "button", "Save").dblclick()
    await expect(toast).to_contain_text("R6 replaces R5")
    await page.keyboard.press("z")
    await expect(toast).to_contain_text("Restored R5 in place of R6")
    assert await desk.rules() == ["R1", "R2", "R3", "R4", "R5"]


async def test_a_live_update_leaves_the_target_under_the_pointer(desk):
    page = await desk.open("contract")
    target = named(page, "button", "Drop R3")
    spot = await middle(target)

    async def stays():
        box = await target.bounding_box()
        assert box["y"] + box["height"] / 2 == pytest.approx(spot[1], abs=1)

    await desk.api("entries/R1/drop", "POST")
    await expect(page.locator("#retired #entry-R1")).to_be_attached()
    await stays()
    await desk.api("entries/R1/restore", "POST")
    await expect(page.locator("#kind-rule #entry-R1")).to_be_attached()
    await stays()

    await desk.api("entries/R3/drop", "POST")
    await expect(page.locator("#live")).to_have_text("Paused")
    await page.mouse.click(*spot)
    await expect(page.locator("#toast")).to_contain_text("R3 is already dropped")
    assert await desk.rules() == ["R1", "R2", "R4"]
    await page.mouse.move(1, 1)
    await expect(page.locator("#retired #entry-R3")).to_be_attached()


async def test_a_contract_is_filtered_and_changed_in_bulk(desk):
    page = await desk.open("contract")
    rows, bar = page.locator("li.entry .tick"), page.locator("#bulk")
    await named(page, "searchbox", "Filter").fill("don't RENAME")
    await expect(rows).to_have_text(["R2"])
    await named(page, "searchbox", "Filter").fill("never")
    await expect(rows).to_have_text(["R1", "R3"])

    await named(page, "button", "Select all shown").click()
    await expect(bar).to_contain_text("2 selected")
    await expect(named(bar, "button", "Restore")).to_be_disabled()
    await named(bar, "button", "Drop").click()
    await expect(page.locator("#retired .tick")).to_have_text(["R1", "R3"])
    assert await desk.rules() == ["R2", "R4"]

    for wrong, status in (("R1", 400), ("R99", 404)):
        await desk.api("drop", "POST", {"entries": ["R2", wrong]}, status=status)
    await desk.api("restore", "POST", {"entries": ["R1", "R2"]}, status=400)
    assert await desk.rules() == ["R2", "R4"]
    await named(page, "button", "Undo").click()
    await expect(page.locator("#kind-rule .tick")).to_have_text(["R1", "R3"])

    await named(page, "button", "Select all shown").click()
    await named(bar, "button", "Keep for this project").click()
    await expect(page.locator("#toast")).to_contain_text("Kept 2 rules")
    assert len(await desk.person.api("rules")) == 2
    await named(page, "button", "Undo").click()
    await expect(page.locator("#toast")).to_contain_text("no longer kept")
    assert await desk.person.api("rules") == []

    await desk.api("entries/R4", "PATCH", {"text": "Always use spaces."})
    await desk.api("drop", "POST", {"entries": ["R5", "r5"]})
    refused = await desk.api("restore", "POST", {"entries": ["R4", "R5"]}, status=400)
    assert "word the same rule" in refused["error"]["message"]


async def test_a_note_is_created_and_no_draft_overwrites_a_newer_one_unasked(desk):
    page = await desk.open("notes")
    dialog = page.get_by_role("dialog")
    await named(page, "button", "New note").click()
    await dialog.get_by_label("Name").fill("Plan")
    await dialog.get_by_label("Text").fill("First.")
    await named(dialog, "button", "Save").click()

    await named(page, "button", "Edit").click()
    await dialog.get_by_label("Text").fill("Cancelled.")
    await named(dialog, "button", "Cancel").click()
    await desk.api("notes/plan", "PUT", {"text": "Second."})
    await expect(page.get_by_text("version 2 by")).to_be_visible()
    await named(page, "button", "Edit").click()
    await expect(dialog.get_by_label("Text")).to_have_value("Second.")

    await dialog.get_by_label("Next step").fill("Mine.")
    await desk.api("notes/plan", "PUT", {"text": f"Third, with {SECRET}"})
    await named(dialog, "button", "Save").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("Third, with [masked]")
    await expect(dialog.get_by_label("Next step")).to_have_value("Mine.")
    assert (await desk.note())["version"] == 3
    await named(dialog, "button", "Save mine over version 3").click()
    await expect(page.get_by_text("version 4 by")).to_be_visible()
    note = await desk.note()
    assert (note["text"], note["next_step"]) == (f"Third, with {SECRET}", "Mine.")

    await named(page, "button", "Undo").click()
    await expect(page.get_by_text("version 5 by")).to_be_visible()
    assert (await desk.note())["next_step"] == ""


async def test_a_draft_does_not_overwrite_a_note_that_was_deleted_and_written_anew(desk):
    await desk.api("notes/plan", "PUT", {"text": "Old."})
    page = await desk.open("notes")
    await named(page, "button", "Edit").click()
    await page.keyboard.type("Mine. ")
    await desk.api("notes/plan", "DELETE")
    await desk.api("notes/plan", "PUT", {"text": "New."})

    await named(page, "button", "Save").click()

    await expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("New.")
    assert (await desk.note())["text"] == "New."


async def test_editing_a_masked_note_keeps_its_credentials_in_every_interface(desk):
    risks = [f"Leaks {SECRET}", f"Leaks {OTHER_SECRET}"]
    await desk.api("notes/plan", "PUT", {"text": f"Use {SECRET} here.", "risks": risks})
    page = await desk.open("notes")
    await named(page, "button", "Edit").click()
    await page.get_by_role("dialog").get_by_label("Text").fill("Use [masked] there.")
    await named(page, "button", "Save").click()
    await expect(page.get_by_text("version 2 by")).to_be_visible()
    assert (await desk.note())["text"] == f"Use {SECRET} there."

    await desk.api("notes/plan", "PUT", {"risks": ["Leaks [masked]", "Slow.", "Leaks [masked]"]})
    await desk.person.proxy.cli(
        "notes", "edit", "plan", "-s", desk.agent.session, "--text", "Use [masked] now."
    )

    note = await desk.note()
    assert (note["text"], note["risks"]) == (f"Use {SECRET} now.", [risks[0], "Slow.", risks[1]])
    await desk.agent.compacts()
    assert "last written by the operator, not by the agent" in (await desk.agent.says("Go on.")).pin


async def test_a_hit_opens_at_the_match_as_text_whatever_the_shape_of_its_quotes(desk):
    await desk.agent.says("Run it.", runs("make"))
    output = "filler line\n" * 30_000 + f'It can’t open "café.db"\n{SECRET}\n' + "more\n" * 500
    await desk.agent.returns(json.dumps({"output": output}), runs("ls"))
    await desk.agent.returns("It can't read C:\\new\\table.", "Seen.")
    page = await desk.open("history")

    await page.get_by_role("searchbox").fill("“it can’t”")
    await page.keyboard.press("Enter")
    await expect(page.locator("li mark")).to_have_text(["It can't", "It can’t"])
    await expect(page.locator("li .words")).to_contain_text(["C:\\new\\table", 'open "café.db"'])
    await page.get_by_role("link", name="Message").last.click()

    await expect(page.locator("#whole mark")).to_be_in_viewport()
    assert 'filler line\nIt can’t open "café.db"\n[masked]\n' in await page.locator("#whole").text_content()
    assert len(await desk.api("history?q=can't")) == len(await desk.api("history?q=can’t")) == 2
    assert len(await desk.api("history?q=open “café.db”")) == 1
    grep = await desk.person.proxy.cli("audit", "grep", "can't open “café", "-s", desk.agent.session)
    assert "can’t open" in grep.out


@pytest.mark.parametrize("theme", ["light", "dark"])
async def test_a_button_keeps_its_label_under_the_pointer(desk, theme):
    page = await desk.open("contract", color_scheme=theme)
    for name in ("Add", "Drop R1"):
        await (button := named(page, "button", name)).hover()
        ink, ground = await button.evaluate(
            """(button) => ["color", "backgroundColor"].map((part) => {
              const pen = new OffscreenCanvas(1, 1).getContext("2d");
              pen.fillStyle = getComputedStyle(button)[part];
              pen.fillRect(0, 0, 1, 1);
              return pen.getImageData(0, 0, 1, 1).data[1];
            })"""
        )
        assert abs(ink - ground) > 128


async def test_the_page_is_true_of_the_policy_the_pins_and_the_time(desk):
    page = await desk.open("contract")
    await page.locator("#next-pin summary").click()
    policy = f'[[rule]]\nid = "cents"\ntext = "Keep prices in cents."\nuser = "{desk.person.name}"'
    await desk.person.proxy.api("policy", "PUT", {"text": policy})
    await expect(page.locator("#next-pin")).to_contain_text("Keep prices in cents.")
    assert "Keep prices in cents." in (await desk.person.proxy.cli("pin", desk.agent.session)).out

    await page.get_by_role("button", name="Stop new pins").click()
    await expect(page.locator("#pins-off")).to_be_visible()
    await named(page, "button", "Drop R1").click()
    await expect(page.locator("#toast")).to_contain_text("Dropped R1. New pins are off")
    dropped = await desk.person.proxy.cli("contract", "drop", "R3", "-s", desk.agent.session)
    assert "New pins are off" in dropped.out

    await page.clock.install()
    await page.reload()
    await expect(page.locator("#entry-R2 time")).to_be_visible()
    await page.clock.fast_forward("02:00:00")
    await expect(page.locator("#entry-R2 time")).to_have_text("2 h ago")


async def test_no_page_uses_a_word_of_the_insiders(desk):
    await desk.agent.says("Thanks, that looks nice.")
    page = await desk.open("contract")
    for tab in ("contract", "entries/G1", "entries/R1", "history", "history/0", "notes"):
        await page.goto(f"sessions/{desk.agent.session}/{tab}")
        words = await page.locator("main").text_content()
        assert not re.search(r"(?i)\b(native|said|delta|scaffold|item \d|harness)\b|`", words), tab


async def test_a_refused_edit_leaves_the_newer_wording_in_force(desk):
    page = await desk.open("contract")
    dialog = page.get_by_role("dialog")
    await named(page, "button", "Edit R1").click()
    await dialog.get_by_label("Text").fill("Far too long. " * 400)
    await desk.api("entries/R1", "PATCH", {"text": "Never edit vendor/."})
    await named(dialog, "button", "Save").click()

    await named(dialog, "button", "Put mine in force instead").click()

    await expect(dialog.get_by_role("alert")).to_contain_text("at most 4,000 characters")
    assert await desk.rules() == ["R2", "R3", "R4", "R5"]


async def test_undo_is_offered_only_where_it_can_be_kept_and_seen(desk):
    page = await desk.open("notes")
    await page.get_by_role("link", name="Contract").click()
    await named(page, "checkbox", "G1").check()
    await expect(named(page, "button", "Confirm")).to_be_disabled()

    await named(page, "button", "Edit R1").click()
    await page.get_by_role("dialog").get_by_label("Kind").select_option("goal")
    await named(page, "button", "Save").click()
    await expect(page.locator("#toast")).to_contain_text("G2 replaces R1")
    assert not await named(page, "button", "Undo").count()

    await named(page, "button", "Drop R2").click()
    await expect(named(page, "button", "Undo")).to_be_visible()
    await page.go_back()
    await expect(named(page, "button", "New note")).to_be_visible()
    assert not await named(page, "button", "Undo").count()


async def test_a_filter_that_was_just_typed_does_not_take_a_link_back(desk):
    page = await desk.open("contract")
    await page.clock.install(time=0)
    await page.reload()
    await page.clock.pause_at(3600)
    await page.route("**/notes", lambda route: None)  # The next page is slow to come.
    await named(page, "searchbox", "Filter").fill("never")

    await page.get_by_role("link", name="Notes and checkpoints").click()
    await page.clock.run_for(1000)

    assert (await page.evaluate("location.href")).endswith("/notes")
