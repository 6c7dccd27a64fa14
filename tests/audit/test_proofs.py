"""An auditor's proof is checked far from its ledger, holds only what it must, and survives no change."""

import csv
import hashlib
import io
import json
import random

import pytest
from msgspec.json import decode, encode

from ledger.errors import NotAllowed
from ledger.pieces import digest_of
from ledger.store import records
from ledger.store.audit import proofs
from proxy.terminal import timestamp
from tests.audit.stories import KEY, RULE, TASK, story
from tests.support.agent import Agent
from tests.support.model import refusal
from tests.support.proxy import standfast
from tests.team.people import Team

PROOF = "audit/proof?time=now&rule=confirm+email"
POLICY = '[[rule]]\nid = "no-push"\ntext = "Never push to main."\n'


def forged(proof, *, rechain=False):
    """As a forger would leave it: with a checksum that fits, and perhaps a new chain too."""
    if rechain:
        last = bytes.fromhex(proof["previous"])
        for link in proof["links"]:
            if body := proof["bodies"].get(str(link[0])):
                link[6] = digest_of(body.encode()).hex()
            last = records.link(last, *link[:6], bytes.fromhex(link[6]))
        proof["head"] = f"{proof['links'][-1][0]}:{last.hex()}"
    return json.dumps(proof | {"checksum": proofs.checksum_of(decode(json.dumps(proof), type=proofs.Proof))})


def kept(head):
    return [(int(head.split(":")[0]), bytes.fromhex(head.split(":")[1]))]


async def test_an_auditor_asks_by_user_and_checks_the_proof_on_another_machine(start, tmp_path):
    team = Team(await start(team=True))
    await team.proxy.api("policy", "PUT", {"text": POLICY})
    ana, bob, auditor = await team.add("ana"), await team.add("bob"), await team.add("eve", "auditor")
    ours, theirs = ana.agent(name="ours"), bob.agent(name="theirs")
    await ours.says(TASK)
    await theirs.says("Sell the quagga before Monday.")
    await ours.says("Go on.")
    head = (await auditor.api("audit/head"))["head"]
    desk, elsewhere, file = tmp_path / "desk", tmp_path / "elsewhere", tmp_path / "proof.json"
    assert not (await standfast(desk, "login", team.proxy.url, stdin=auditor.token.encode())).code

    ran = await standfast(desk, "audit", "proof", "--rule", "team/no-push", "--user", "ana", "-o", file)
    assert ran.code == 0, ran.err
    assert not [word for word in ("quagga", ana.token, "made-up-key") if word in file.read_text()]

    file.write_text(json.dumps(json.loads(file.read_text()), indent=2), encoding="utf-16", newline="\r\n")
    checked = await standfast(elsewhere, "audit", "verify", file, "--head", head)
    assert checked.code == 0 and not elsewhere.exists()
    for words in (
        "is tied to the head",
        "of ana, P1 (team/no-push v1): Never push",
        "Yes: pin 1",
        "does not prove",
    ):
        assert words in checked.out
    rows = csv.DictReader(io.StringIO((await auditor.api("audit/export?format=csv&user=ana")).decode()))
    assert [row["team_rules"] for row in rows] == ["team/no-push v1 (P1)"] * 2
    for command in (["show"], ["--at", "now", "--user", "ana"]):
        assert "team/no-push v1" in (await standfast(desk, "audit", *command)).out


async def test_no_changed_byte_passes(proxy):
    await story(proxy)
    written, chance = (await proxy.api(PROOF)).decode().strip(), random.Random(17)
    assert [proven.stated.verdict for proven in proofs.check(written).answers] == ["pinned"]
    assert not json.loads(written)["copies"]
    for place in chance.sample(range(len(written)), 600):
        with pytest.raises((proofs.Unproven, NotAllowed)):
            proofs.check(
                written[:place] + chance.choice("07a".replace(written[place], "")) + written[place + 1 :]
            )


async def test_a_forger_cannot_turn_a_failed_request_into_a_yes(proxy):
    agent = Agent(proxy)
    await agent.says(TASK, refusal(429, "Slow down."))
    written = await proxy.api(PROOF)
    head = json.loads(written)["head"]
    assert proofs.check(forged(json.loads(written)), kept(head)).answers[0].stated.verdict == "unanswered"

    proof = json.loads(written)
    proof["answers"][0]["verdict"] = "native"
    with pytest.raises(proofs.Unproven, match="not what its records give"):
        proofs.check(forged(proof))

    reply = next(str(link[0]) for link in proof["links"] if link[1] == "reply")
    del proof["bodies"][reply]
    with pytest.raises(proofs.Unproven, match="left out"):
        proofs.check(forged(proof))

    proof["bodies"][reply] = '{"status":200,"state":"complete"}'
    with pytest.raises(proofs.Unproven, match=f"record {reply} was changed"):
        proofs.check(forged(proof))

    assert proofs.check(forged(proof, rechain=True)).anchor is None
    with pytest.raises(proofs.Unproven, match="not the one whose head you kept"):
        proofs.check(forged(proof, rechain=True), kept(head))


def with_copy(proof, seq, copy):
    """A record gives way to a made-up copy, which a made-up record at the chain's end seals."""
    del proof["bodies"][seq]
    proof["copies"] = {seq: copy}
    digest = hashlib.sha256(encode([[int(seq), copy]])).hexdigest()
    proof["seal"] = {"by": "eve", "action": "audit_proof", "digest": digest}
    last = proof["links"][-1]
    proof["links"].append([last[0] + 1, "access", "", "", 0, last[5], digest_of(encode(proof["seal"])).hex()])
    return forged(proof, rechain=True)


async def test_a_forger_cannot_pass_off_their_own_words_as_a_masked_copy(proxy, tmp_path):
    agent, file = Agent(proxy), tmp_path / "proof.json"
    await agent.says(TASK, refusal(429, "Slow down."))
    await agent.entry(RULE)
    written = await proxy.api(PROOF)
    head = json.loads(written)["head"]

    proof = json.loads(written)
    proof["answers"][0]["verdict"] = "native"
    reply = next(str(link[0]) for link in proof["links"] if link[1] == "reply")
    with pytest.raises(proofs.Unproven, match="left out"):
        proofs.check(with_copy(proof, reply, '{"status":200,"state":"complete"}'))

    proof = json.loads(written.replace(b'"text":"Always confirm', b'"text":"Never confirm'))
    seq, body = next((seq, body) for seq, body in proof["bodies"].items() if "EntryAdded" in body)
    file.write_text(with_copy(proof, seq, body.replace("Always confirm", "Never confirm")))
    ran = await proxy.cli("audit", "verify", file, "--head", head)
    assert (ran.code, "Never confirm" in ran.out) == (1, False)


async def test_a_forger_cannot_move_an_answer_to_a_time_past_the_end_of_its_chain(proxy, tmp_path):
    agent, file = await story(proxy), tmp_path / "proof.json"
    proof = json.loads(await proxy.api(PROOF))
    await agent.says("You no longer need to confirm with me before sending any email.")
    file.write_text(forged(proof | {"time": proof["time"] + 86_400_000}))

    found = (await proxy.cli("audit", "verify", file, "--head", proof["head"], "--json")).json
    assert found["time"] == timestamp(proof["links"][-1][5] / 1000) < found["asked"]
    assert "but it reaches only to" in (await proxy.cli("audit", "verify", file, "--head", proof["head"])).out
    heads = [*kept(proof["head"]), *kept((await proxy.api("audit/head"))["head"])]
    with pytest.raises(proofs.Unproven, match="ends before the time"):
        proofs.check(file.read_text(), heads)


async def test_a_head_must_cover_the_answer_and_may_end_the_proof(proxy):
    agent = Agent(proxy, name="long")
    await agent.says(TASK)
    await agent.entry(RULE)
    early = await proxy.api("audit/head")
    await agent.says("Go on.")
    with pytest.raises(proofs.Unproven, match="cannot be tied"):
        proofs.check((await proxy.api(PROOF)).decode(), kept(early["head"]))
    await proxy.api(f"{PROOF}&head={early['head']}", status=400)
    short = await proxy.api(f"audit/proof?time={early['time']}&head={early['head']}")
    assert proofs.check(short.decode(), kept(early["head"])).proof.head == early["head"]


async def test_a_credential_or_a_note_is_replaced_by_a_sealed_copy(proxy, verify, tmp_path):
    agent = Agent(proxy, name="secretive")
    await agent.says(f"Use the key {KEY} for the mail server. {RULE}")
    await proxy.api("sessions/secretive/notes/plan", "PUT", {"text": "Somebody's remark on the quagga."})
    await agent.compacts()
    await agent.says("What is next?")
    earlier, written = (await proxy.api("audit/head"))["head"], (await proxy.api(PROOF)).decode()
    assert "Take a head now" in (await proxy.cli("audit", "proof", "-o", tmp_path / "proof.json")).err
    assert KEY not in written and "quagga" not in written and verify()["whole"]
    assert proofs.check(written).answers[0].stated.verdict == "pinned"
    with pytest.raises(proofs.Unproven, match="sealed after that head"):
        proofs.check(written, kept(earlier))
    assert proofs.check(written, kept((await proxy.api("audit/head"))["head"])).anchor

    changed = json.loads(written)
    changed["copies"] = {
        seq: copy.replace("mail server", "mail relay") for seq, copy in changed["copies"].items()
    }
    with pytest.raises(proofs.Unproven, match="not the ones that the ledger sealed"):
        proofs.check(forged(changed))


async def test_a_file_that_is_no_proof_gets_a_clear_error(home, tmp_path):
    (tmp_path / "cut").write_text('{"standfast_proof":1,"time":')
    (tmp_path / "binary").write_bytes(b"\x89PNG\xff\xfe")
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(8 << 30)
    for name, words in {
        "cut": "not a whole",
        "binary": "not Unicode",
        "huge": "64 MiB",
        "gone": "No such",
    }.items():
        ran = await standfast(home, "audit", "verify", tmp_path / name)
        assert ran.code and words in ran.err and "Traceback" not in ran.err
