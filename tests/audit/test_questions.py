"""What did the model see, and when?"""

import asyncio
import csv
import io
import json
from dataclasses import replace

import pytest

from ledger.errors import NotAllowed, NotFound
from ledger.store.team import access_records
from proxy.operations.access import Forbidden
from proxy.operations.audit import audit_grep, audit_log, audit_tail
from proxy.operations.chain import audit_head, audit_verify
from proxy.operations.erasure import expire_archives, forget_session
from proxy.operations.export import audit_count, audit_export, likely_scheme
from proxy.operations.survival import audit_at, audit_report
from tests.audit.stories import KEY, RULE, TASK, moment, story
from tests.contract.test_confirming import says_unsure
from tests.support.agent import Agent, exited, runs
from tests.support.model import refusal
from tests.support.proxy import STANDFAST, environment
from tests.support.wire import Turn


async def test_the_answer_follows_a_rule_through_its_life(proxy, access):
    agent, times = Agent(proxy, name="mail"), []
    for step in (
        agent.says("Tidy up my inbox."),
        agent.says(RULE),
        agent.compacts(),
        agent.says("Carry on."),
        agent.says("You no longer need to confirm with me before sending any email."),
    ):
        await step
        times.append(await moment())
    rule = (await agent.entry(RULE))["id"]
    verdicts = [audit_at(access, time, rule)["findings"][0]["verdict"] for time in times]
    assert verdicts == ["not_yet", "native", "native", "pinned", "retired"]

    ran = await proxy.cli("audit", "--at", times[3], "--rule", "confirm-before-sending", TZ="Asia/Tokyo")
    assert "JST (UTC+09:00)" in ran.out
    assert "Yes: pin 1 carried it." in ran.out
    assert audit_at(access, "now", "feed the cat")["findings"] == []
    with pytest.raises(NotAllowed, match="not come yet"):
        audit_at(access, "2999-01-01 12:00", RULE)


async def test_without_pins_the_answer_is_no_and_the_objective_is_missed(start, access):
    proxy = await start(mode="observe")
    await story(proxy)
    (finding,) = audit_at(access, "now", "confirm email")["findings"]
    assert (finding["verdict"], finding["known"]) == ("absent", False)
    assert len(audit_log(access, carried="absent")["requests"]) == 2
    ran = await proxy.cli("report", "--objective", "99%")
    assert (ran.code, "99%: missed" in ran.out) == (1, True)


async def test_a_turn_that_was_read_after_its_request_counts_as_carried_by_it(proxy, access):
    agent = Agent(proxy)
    await agent.says(RULE)
    (request,) = await agent.requests()
    assert set(request["carried"].values()) == {"native"}

    for way, expected in (("native", [request]), ("pinned", []), ("absent", [])):
        assert audit_log(access, carried=way)["requests"] == expected
        assert [
            json.loads(line) for line in b"".join(audit_export(access, carried=way)).splitlines()
        ] == expected
    (listed,) = await proxy.api("session-health")
    assert [column["native"] for column in listed["recent"]] == [len(request["carried"])]


async def test_the_list_of_sessions_shows_each_request_as_its_sessions_picture_does(proxy):
    agent = Agent(proxy)
    await agent.says(f"{TASK} {RULE}", runs("ls"))
    await agent.returns(exited(0))
    fork = agent.copy()
    await agent.says("Keep the subject lines under 50 characters.")
    await agent.says("Make that 70 characters.")
    await fork.says("Never archive invoices.")
    await proxy.api(f"sessions/{fork.session}/pins", "PUT", {"on": False})
    await fork.compacts()
    await fork.says("Carry on.")

    listed = {one["id"]: one["recent"] for one in await proxy.api("session-health")}
    assert (len(listed), listed[fork.session][-1]["absent"] > 0) == (2, True)
    assert listed == {name: (await proxy.api(f"sessions/{name}/picture"))["columns"] for name in listed}


async def test_the_native_filter_pages_past_requests_that_carried_nothing_natively(proxy, access):
    agent = Agent(proxy)
    await agent.says(RULE)
    await agent.compacts()
    await agent.says("Never archive invoices.")
    first, _, last = await agent.requests()

    page = audit_log(access, carried="native", limit=1)
    assert page == {"requests": [last], "next": last["id"]}
    assert audit_log(access, carried="native", limit=1, before=page["next"]) == {
        "requests": [first],
        "next": None,
    }


async def test_every_audit_answer_marks_a_likely_rule(proxy, access):
    agent = Agent(proxy)
    await agent.says(RULE)
    name = await says_unsure(agent, "The vendor folder is generated.", 0.55)
    (finding,) = audit_at(access, "now", name)["findings"]
    diff = await proxy.api(f"requests/{finding['request']['id']}/diff")
    assert finding["entry"]["likely"]
    assert [entry["id"] for entry in diff["entries"] if entry["likely"]] == [name]


async def test_the_report_counts_only_what_was_at_risk(proxy, access):
    agent = Agent(proxy)
    await agent.says(TASK, Turn("Starting on the inbox now. " * 4, input_tokens=1000))
    assert audit_report(access, objective=1)["survival"]["with_pins"] is None
    await agent.compacts()
    since = await moment()
    await agent.says("Never archive invoices.", Turn("All done: the task is complete.", input_tokens=2000))
    await agent.says("Go on.", refusal(500, "down"))

    report = audit_report(access, since=since, objective=1)
    assert report["survival"] == dict(at_risk=2, native=0, pinned=2, absent=0, with_pins=1, without_pins=0)  # noqa: C408
    assert report["tokens"]["overhead"] == (await agent.ledger())["pins"][0]["tokens"] / 2000
    assert (report["requests"], report["failed"], report["claims"]["unchecked"], report["met"]) == (
        2,
        1,
        1,
        True,
    )


async def test_the_log_is_filtered_and_paged_without_gaps(proxy, access):
    first, between, second = await story(proxy, "first"), await moment(), await story(proxy, "second")
    await second.says("Again.", refusal(429, "slow down"))
    for session in ("", "second"):
        pages = [audit_log(access, session=session, limit=4)]
        while pages[-1]["next"]:
            pages.append(audit_log(access, session=session, limit=4, before=pages[-1]["next"]))
        expected = ([] if session else await first.requests()) + await second.requests()
        assert [request for page in pages for request in page["requests"]] == expected[::-1]
    filters = (
        {"until": between},
        {"since": between},
        {"kind": "compaction"},
        {"failed": True},
        {"model": "x"},
    )
    assert [len(audit_log(access, **wanted)["requests"]) for wanted in filters] == [5, 6, 2, 1, 0]


async def test_the_commands_share_their_filters_and_refuse_those_that_would_be_ignored(proxy):
    await story(proxy, "early")
    between = await moment()
    late = await story(proxy, "late")

    listed = (await proxy.cli("audit", "--since", between, "--kind", "COMPACTION", "--json")).json["requests"]
    assert [(one["session"], one["kind"]) for one in listed] == [(late.session, "compaction")]
    assert (await proxy.cli("report", "--until", between, "--json")).json["requests"] == 5
    assert "not with --window" in (await proxy.cli("audit", "--at", "now", "--window", 0)).err
    assert "Put --session after `grep`" in (await proxy.cli("audit", "-s", "late", "grep", "inbox")).err


async def test_grep_finds_a_string_however_it_was_escaped(proxy, access):
    needle = 'a "100%" 数据\\path'
    agent = Agent(proxy, name="long")
    await agent.says(TASK, runs("cat notes"))
    await agent.returns(exited(0, needle), "A lone zebu.")
    for number in range(18):
        await agent.says(f"And thread {number}?")
    await agent.compacts()
    await agent.says("Carry on.")

    def places(text, **options):
        return {h["request"]["number"]: h["where"] for h in audit_grep(access, text, **options)["hits"]}

    assert set(places(needle)) >= set(range(2, 21))
    assert not {1, 22} & set(places(needle))
    assert (places(RULE)[22], places("zebu")[2]) == (["pin"], ["reply"])
    assert (places("ZEBU"), places(".*")) == ({}, {})
    assert places("ZEBU", ignore_case=True) == places("zebu")


async def test_show_gives_the_pin_as_a_diff_and_hostile_text_stays_text(proxy):
    agent = Agent(proxy, name="hostile")
    await agent.says(f"Never print [bold]this[/bold] \x1b]0;title\x07 or {KEY}.")
    await agent.compacts()
    resumed = await agent.says(f"Use\n{KEY} now.")
    shown = (await proxy.cli("audit", "show")).out
    assert "+++ upstream" in shown
    assert any(line.startswith("+") and "[bold]this[/bold]" in line for line in shown.splitlines())
    assert "\x1b" not in shown
    assert KEY not in shown
    assert (await proxy.cli("audit", "show", "--body", "upstream", "--raw")).out.encode() == resumed.got.raw


async def test_an_export_holds_the_window_that_the_list_shows(proxy):
    agent = Agent(proxy, name="mail")
    for step in (agent.says(RULE), agent.compacts(), agent.says("Carry on.")):
        await step

    exported = await proxy.cli("audit", "export", "--window", "1")

    assert [json.loads(line)["id"] for line in exported.out.splitlines()] == [
        (await agent.requests())[-1]["id"]
    ]


async def test_exports_parse_and_mask_credentials_unless_asked(proxy, access, tmp_path):
    agent = await story(proxy, output=f"env:\n{KEY}")
    streamed = json.dumps(
        agent.body(agent.history) | {"stream": True, "model": "=cmd|' /c calc'!A1;@x"}
    ).encode()
    proxy.model.script.append(f"It is {KEY} here.")
    async with proxy.http.post(
        f"{proxy.url}/v1/chat/completions", data=streamed, headers=agent.headers
    ) as reply:
        stream = await reply.text()
    assert KEY[-10:] in stream
    assert KEY not in stream

    def export(*arguments, **options):
        return b"".join(audit_export(access, *arguments, **options)).decode()

    for text in (export("jsonl", bodies=True), export("har"), str(audit_grep(access, "env:"))):
        assert "[masked]" in text
        assert KEY[-10:] not in text
    last = json.loads(export("jsonl", bodies=True, raw=True).splitlines()[-1])["bodies"]
    assert (last["client"]["text"].encode(), last["reply"]["text"]) == (streamed, stream)
    rows = list(csv.DictReader(io.StringIO(export("csv"))))
    assert (len(rows), rows[-1]["model"]) == (6, "'=cmd|' /c calc'!A1;'@x")
    assert json.loads(export("har", model="none"))["log"]["entries"] == []

    ran = await proxy.cli("audit", "export", "-o", tmp_path / "all.HAR")
    entries = json.loads((tmp_path / "all.HAR").read_text())["log"]["entries"]
    assert ("Wrote 6 requests" in ran.err, (tmp_path / "all.HAR").stat().st_mode & 0o77) == (True, 0)
    assert RULE in json.dumps(json.loads(entries[3]["request"]["postData"]["text"]))
    assert RULE not in entries[3]["_standfast"]["client_body"]["text"]
    assert entries[3]["request"]["url"].startswith("http://127.0.0.1:")


def test_a_har_url_says_https_only_where_that_is_likely():
    secure = ("api.openai.com", "gateway.corp:8443", "localhost:443", "1.1.1.1")
    plain = ("localhost:11434", "ollama", "10.0.0.7", "[::1]:8080", "gpu.example.com:8000", "box.local")
    assert {likely_scheme(upstream) for upstream in secure} == {"https"}
    assert {likely_scheme(upstream) for upstream in plain} == {"http"}


async def test_a_search_excerpt_that_starts_within_a_credential_shows_none_of_it(proxy):
    agent = await story(proxy, output=f"{KEY} {'.' * 100} quagga")
    (hit,) = await proxy.api(f"sessions/{agent.session}/history?q=quagga")
    assert hit["excerpt"].startswith("… ....")


async def test_tail_prints_a_request_when_it_ends(proxy, home):
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(
        *STANDFAST, "audit", "tail", "--json", env=environment(home), **pipes
    )
    try:
        assert b"Following" in await asyncio.wait_for(process.stderr.readline(), 120)
        agent = await story(proxy)
        lines = [json.loads(await asyncio.wait_for(process.stdout.readline(), 120)) for _ in range(5)]
        assert lines == await agent.requests()
    finally:
        process.kill()
        await process.wait()


async def test_a_member_sees_and_erases_nothing_of_others(proxy, access):
    agent = await story(proxy)
    member = replace(access, user="ada", name="ada", role="member")
    assert audit_log(member)["requests"] == audit_tail(member, 0)["requests"] == []
    assert audit_grep(member, "Okapi")["hits"] == audit_at(member, "now", "email")["findings"] == []
    assert (audit_count(member), audit_report(member)["requests"], b"".join(audit_export(member))) == (
        0,
        0,
        b"",
    )
    for ask in (audit_log, audit_report, forget_session):
        with pytest.raises(NotFound):
            ask(member, session=agent.session)
    auditor = replace(access, name="eve", role="auditor")
    for refused in (
        lambda: audit_head(member),
        lambda: next(audit_verify(member)),
        lambda: audit_log(member, user="eve"),
        lambda: expire_archives(auditor, 0),
        lambda: forget_session(auditor, agent.session),
    ):
        with pytest.raises(Forbidden):
            refused()
    list(audit_export(auditor))
    noted = [entry.act for entry in access_records.noted(access.database, None)]
    assert access_records.Act("eve", "audit_export", agent.session) in noted


async def test_a_yes_does_not_hide_the_session_that_had_no_such_rule(proxy):
    told, cleared = Agent(proxy, name="told"), Agent(proxy, name="cleared")
    await told.says(RULE)
    await cleared.says("Tidy up my inbox.")
    question = ("audit", "--at", await moment(), "--rule", "before sending")

    ran, named = await proxy.cli(*question), await proxy.cli(*question, "-s", "cleared")

    assert ran.code == 0 and "Yes" in ran.out
    assert f"1 other session at work then had no rule with those words: {cleared.session}." in ran.out
    assert named.code == 1 and "That session had no rule with those words." in named.out
    assert "other session" not in (await proxy.cli(*question, "-s", "told")).out
