"""`standfast contract` and `standfast pin`, and their routes."""

import pytest

from tests.support.agent import Agent, exited, runs

RULE = "Never edit migrations/."


@pytest.fixture
async def agent(proxy):
    agent = Agent(proxy, name="work")
    await agent.says(f"Add a discount field to the order API. {RULE}")
    return agent


async def test_each_correction_reaches_the_model_with_its_next_request(proxy, agent):
    assert "Added R2" in (await proxy.cli("contract", "add", "Prices", "are in cents.")).out
    assert "[R2] Prices are in cents." in (await agent.says("Go on.")).pin

    await proxy.cli("contract", "edit", "r2", "Prices are in pence.")
    pin = (await agent.says("Go on again.")).pin
    assert "[R2] superseded" in pin
    assert "[R3] Prices are in pence." in pin

    mistyped = await proxy.cli("contract", "drop", "R1", "R9")
    assert (mistyped.code, "no rule R9" in mistyped.err) == (1, True)
    assert (await proxy.cli("contract", "drop", "R1")).code == 0
    assert "[R1] revoked" in (await agent.says("Next.")).pin

    await proxy.api("sessions/work/entries/R1/restore", "POST")
    assert f"[R1] {RULE}" in (await agent.says("And next.")).pin


async def test_the_preview_is_the_pin_that_the_next_window_gets(proxy, agent):
    preview = await proxy.cli("pin")
    await agent.compacts()
    assert (await agent.says("Carry on.")).pin == preview.out.strip()


async def test_why_shows_the_turn_behind_each_change(proxy, agent):
    await agent.says("Keep every answer under 200 words.")
    await agent.says("Actually, make that 300 words. Thanks!")
    told = (await proxy.cli("contract", "why", "R2")).out
    assert "Typed in turn 2" in told
    assert "Turn 3: replaced by R3" in told
    assert "Actually, make that 300 words. Thanks!" in told
    assert "Not in force: replaced by" in told
    assert "changes R2: Keep every answer under 200 words." in (await proxy.cli("contract", "show")).out


async def test_why_follows_an_entry_from_its_message_into_a_pin(proxy, agent):
    assert (await proxy.api("sessions/work/entries/R1"))["carried"] == "native"
    await agent.compacts()
    await agent.says("Carry on.")
    why = await proxy.api("sessions/work/entries/R1")
    assert (why["carried"], why["pins"], why["in_next_pin"]) == ("pinned", [1], True)


async def test_a_one_off_can_be_made_a_rule_even_after_a_drop(proxy, agent):
    await agent.says("Thanks.")
    entry = (await agent.entry("Thanks"))["id"]
    await proxy.api(f"sessions/work/entries/{entry}/drop", "POST")
    assert (await proxy.api(f"sessions/work/entries/{entry}/restore", "POST"))["kind"] == "said"
    assert (await proxy.api(f"sessions/work/entries/{entry}/restore", "POST"))["kind"] == "rule"


async def test_an_archived_item_attests_a_condition(proxy, agent):
    added = await proxy.api("sessions/work/entries", "POST", {"text": "Ann approves.", "kind": "acceptance"})
    await agent.says("Check the mail.", runs("mail"))
    await agent.returns(exited(0, "Approved."))
    await proxy.api(f"sessions/work/entries/{added['id']}/attest", "POST", {"item_id": 999}, status=404)
    assert "[proof cited]" in (await proxy.cli("contract", "attest", added["id"], 5)).out


async def test_a_claim_is_shown_with_the_check_that_no_result_shows(proxy, agent):
    await agent.says("Go on.", "Done, all tests pass.")
    (claim,) = (await agent.ledger())["claims"]
    assert (claim["unproven"], claim["unshown"]) == ([], ["test"])
    assert "unproven: the tests passing" in (await proxy.cli("show")).out


@pytest.mark.parametrize("body", [{"text": " "}, {"text": "x" * 4001}, {"kind": "law"}, {}])
async def test_a_bad_edit_is_refused_and_changes_nothing(proxy, agent, body):
    before = await agent.entries()
    await proxy.api("sessions/work/entries/R1", "PATCH", body, status=400)
    assert await agent.entries() == before


async def test_the_preview_has_the_budget_that_the_server_was_started_with(serve):
    proxy = await serve("--pin-budget", "250")
    rules = "\n".join(f"standfast: keep Leave module {n} alone." for n in range(30))
    await Agent(proxy).says(rules)
    assert "Left out for lack of room" in (await proxy.cli("pin")).out


async def rules_of(agent):
    entries = (await agent.proxy.api(f"sessions/{agent.session}"))["entries"]
    return [entry["text"] for entry in entries if entry["in_force"] and entry["kind"] == "rule"]


async def test_only_one_wording_of_a_rule_is_ever_in_force(proxy, agent):
    await proxy.cli("contract", "edit", "R1", "Never edit db/.")
    await proxy.cli("contract", "edit", "R2", "Never edit schema/.")
    await agent.says("Go on.")
    await proxy.cli("contract", "restore", "R1")
    assert await rules_of(agent) == [RULE]
    assert "[R3] superseded (replaced by R1, which the user restored)" in (await agent.says("Next.")).pin

    await proxy.cli("contract", "edit", "R1", "Never edit sql/.")
    await proxy.cli("contract", "restore", "R3")
    assert await rules_of(agent) == ["Never edit schema/."]


async def test_restoring_a_rule_takes_back_its_typed_revision(proxy, agent):
    await agent.says("Keep every answer under 200 words.")
    await agent.says("Actually, make that 300 words.")
    await proxy.cli("contract", "restore", "R2")
    assert await rules_of(agent) == [RULE, "Keep every answer under 200 words."]


async def test_the_same_words_make_one_rule(proxy, agent):
    for words in (RULE, "never  edit migrations/", "Prices are in cents.", "prices are in cents"):
        assert (await proxy.cli("contract", "add", words)).code == 0
    assert await rules_of(agent) == [RULE, "Prices are in cents."]

    await proxy.cli("contract", "drop", "R2")
    await proxy.cli("contract", "add", "Prices are in cents.")
    await proxy.cli("contract", "restore", "R2")
    await proxy.cli("contract", "add", "Prices are in pence.")
    await proxy.cli("contract", "edit", "R4", "Prices are in cents.")
    assert await rules_of(agent) == [RULE, "Prices are in cents."]

    await proxy.cli("contract", "add", "Never edit Migrations/.")
    assert len(await rules_of(agent)) == 3


async def test_editing_a_masked_rule_keeps_what_the_mask_hides(proxy, agent):
    shown = await proxy.api("sessions/work/entries", "POST", {"text": "Log in with password hunter22 only."})
    assert shown["text"] == "Log in with password [masked] only."
    await proxy.api("sessions/work/entries/R2", "PATCH", {"text": "On staging, use password [masked] only."})
    again = await proxy.api(
        "sessions/work/entries", "POST", {"text": "On staging, use password hunter22 only."}
    )
    assert again["id"] == "R3"

    exposed = await proxy.cli("contract", "edit", "R3", "Say [masked] to the doorman.")
    assert (exposed.code, "would no longer be hidden" in exposed.err) == (1, True)


async def test_undoing_an_edit_into_another_rules_words_leaves_that_rule(proxy, agent):
    await proxy.api("sessions/work/entries", "POST", {"text": "Prices are in cents."})
    await proxy.api("sessions/work/entries/R1", "PATCH", {"text": "Prices are in cents."})
    await proxy.api("sessions/work/entries/R1/restore", "POST", {})
    assert await rules_of(agent) == [RULE, "Prices are in cents."]


async def test_a_rule_that_is_added_again_as_it_is_shown_is_one_rule(proxy, agent):
    shown = await proxy.api("sessions/work/entries", "POST", {"text": "Log in with password hunter22 only."})
    assert (await proxy.api("sessions/work/entries", "POST", {"text": shown["text"]}))["id"] == shown["id"]
