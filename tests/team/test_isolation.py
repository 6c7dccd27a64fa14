"""Whose sessions are whose, and the record of who looked."""

from contextlib import closing

import pytest

from proxy.team.identity import Unauthenticated


@pytest.mark.parametrize("name", ["work", None])
async def test_the_same_name_and_the_same_words_are_still_two_sessions(team, name):
    ana, bo = await team.add("ana"), await team.add("bo")
    anas, bos = ana.agent(name=name), bo.agent(name=name)
    await anas.says(
        "Plan the move. Never edit files in landlord/.", "I will start with the boxes in the attic."
    )
    await anas.compacts()
    bos.history = list(anas.history)

    assert "landlord" not in (await bos.says("Go on.")).got.text
    assert "landlord" in (await anas.says("Go on.")).pin
    assert anas.session != bos.session


async def test_knowing_a_sessions_id_does_not_open_it(team):
    anas, bo = (await team.add("ana")).agent(), await team.add("bo")
    await anas.says("Never edit files in landlord/.")

    for header, words in (
        ("x-standfast-session", "Go on."),
        ("x-standfast-continue", "Go on."),
        ("x-unused", f"standfast: continue {anas.session}"),
    ):
        bos = bo.agent()
        bos.headers[header] = anas.session
        assert "landlord" not in (await bos.says(words)).got.text
        assert bos.session != anas.session
        assert "landlord" not in repr(await bos.ledger())


async def test_whoever_holds_the_home_goes_by_one_name(team):
    agent = (await team.add("ana")).agent()
    await agent.says("Hello.")

    note = await team.proxy.api(f"sessions/{agent.session}/notes/plan", "PUT", {"text": "Later."})
    await team.proxy.cli("forget", agent.session, "--yes")

    with closing(team.proxy.app.connect()) as database:
        kept = repr(database.rows("SELECT kind, body FROM records"))
    assert (note["author"], "the operator" in kept, "the user" in kept) == ("the operator", True, False)


async def test_latest_and_a_name_mean_ones_own_first(team):
    lead, ana = await team.add("lead", "admin"), await team.add("ana")
    leads, anas = lead.agent(name="a/b"), ana.agent(name="a/b")
    await leads.says("Mine.")
    await anas.says("Hers.")
    await lead.agent(name="other").says("Mine too.")
    await ana.agent(name="hers").says("Hers too.")

    assert (await lead.api("sessions/a%2Fb"))["id"] == leads.session
    assert (await lead.api("sessions/latest"))["name"] == "other"
    assert (await lead.api("sessions/hers"))["user"] == "ana"


async def test_a_look_at_anothers_session_is_chained_once_and_its_owner_can_see_it(team):
    ana, bo, auditor = await team.add("ana"), await team.add("bo"), await team.add("aud", "auditor")
    agent = ana.agent()
    await agent.says("Hello.")

    for _ in range(3):
        for person in (ana, auditor):
            await person.api(f"sessions/{agent.session}")
            await person.api("sessions")

    def looks(log):
        return [(one["by"], one["action"], one["user"], one["session"]) for one in log]

    read = ("aud", "show_session", "ana", agent.session)
    assert looks(await auditor.api("access-log?limit=3")) == [
        ("aud", "list_sessions", None, None),
        read,
        ("the operator", "add auditor", "aud", None),
    ]
    assert looks(await ana.api("access-log")) == [read, ("the operator", "add member", "ana", None)]
    assert "ana" not in repr(await bo.api("access-log"))
    verified = await team.proxy.cli("audit", "verify")
    assert verified.code == 0, verified


async def test_a_sign_in_ends_with_its_token(team):
    auth = team.proxy.app.routes.backend.auth
    for change in ("rotate", "revoke"):
        signed_in = await auth.identify((await team.add(change)).token)
        assert await auth.recheck(signed_in.name, signed_in.stamp) == signed_in

        await team.proxy.api(f"users/{change}/{change}", "POST", {})

        for name in (signed_in.name, "the operator"):
            with pytest.raises(Unauthenticated):
                await auth.recheck(name, signed_in.stamp)


async def test_what_an_admin_does_is_never_put_down_to_the_user(team):
    ann, root = await team.add("ann"), await team.add("bea", "admin")
    agent = ann.agent()
    await agent.says("Add a discount field. Never edit migrations/. Never push to main.")
    at, admin = f"sessions/{agent.session}", "bea (an admin, not the user)"

    await root.api(f"{at}/entries/R1/drop", "POST")
    assert f"[R1] revoked (dropped by {admin})" in (await agent.says("Go on.")).pin
    await root.api(f"{at}/entries/R1/restore", "POST")
    assert f"Never edit migrations/. (put back in force by {admin})" in (await agent.says("Next.")).pin
    await root.api(f"{at}/guards", "POST", {"entries": ["R2"], "on": False})
    assert f"{admin} no longer has your calls checked" in (await agent.says("And next.")).pin
    await root.api(f"{at}/dismiss", "POST", {"entries": ["R2"]})
    assert admin in (await ann.api(f"{at}/entries/R2"))["provenance"]
    await root.api(f"{at}/pins", "PUT", {"on": False})
    await ann.api(f"{at}/entries/R1/drop", "POST")

    report = await ann.api(at)
    actors = {entry["id"]: [change["actor"] for change in entry["history"]] for entry in report["entries"]}
    assert (actors["R1"], actors["R2"]) == (["bea", "bea", None], ["bea", "bea"])
    assert report["pins_switched_by"] == "bea"
