"""What left the machine: the `secret` alert and `standfast secrets`."""

import base64
import json
import random
import socket

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from ledger.turns.secrets import STRETCH, found_in
from tests.audit.stories import KEY
from tests.guards.clients import Client, calls
from tests.support.agent import DIALECTS, Agent, exited, runs
from tests.support.model import refusal
from tests.support.wire import Turn

AWS, PASSWORD = "AKIA" + "Q4ZT7WXN2LBR5JHD", "tr0ub4dor"
ENV = f"DEBUG=1\nOPENAI_API_KEY={KEY}\nAWS_ACCESS_KEY_ID={AWS}\nDATABASE_URL=postgres://app:{PASSWORD}@db/shop\n"


async def listed(proxy, query=""):
    return (await proxy.api(f"audit/secrets?{query}"))["secrets"]


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_each_key_in_a_file_is_reported_once_with_its_source_and_first_request(proxy, dialect):
    agent = Agent(proxy, dialect, "work")
    await agent.says("Why does the app not start?", runs("cat .env"))
    sent = await agent.returns(exited(0, ENV), runs("cat .env | head"))
    assert sent.unchanged
    await agent.returns(exited(0, f"OPENAI_API_KEY={KEY}"), "The port is wrong.")
    await agent.compacts()
    await agent.says("Fix it.")

    assert await agent.alerts() == ["secret"]
    secrets, first = await listed(proxy), (await agent.requests())[1]["id"]
    assert [(secret["kind"], secret["name"]) for secret in secrets] == [
        ("OpenAI key", "OPENAI_API_KEY"),
        ("AWS access key", "AWS_ACCESS_KEY_ID"),
        ("password in a URL", "DATABASE_URL"),
    ]
    assert {(secret["source"], secret["request"]) for secret in secrets} == {
        ("the output of `cat .env`", first)
    }
    told = json.dumps([secrets, await agent.ledger()])
    assert not [value for value in (KEY, AWS, PASSWORD) if value[-8:] in told]


async def test_the_command_names_kind_source_and_request_and_no_value(proxy):
    assert "No credential is known" in (await proxy.cli("secrets")).out
    agent = Agent(proxy)
    agent.instructions += f" Use the token {AWS}."
    await agent.says("Look at the settings.", Turn(calls=[("read", {"path": "config/prod.env"})]))
    await agent.returns(f"OPENAI_API_KEY={KEY}", runs(f"echo {PASSWORD} | sed s/^/DB_PASSWORD=/"))
    await agent.returns(exited(0, f"DB_PASSWORD={PASSWORD}"), "Seen.")
    await agent.alerts()

    told = (await proxy.cli("secrets")).out
    for words in ("the agent's instructions", "the file config/prod.env", "OpenAI key (OPENAI_API_KEY)"):
        assert words in told
    assert "the output of `echo [masked] | sed" in told
    assert not [value for value in (KEY, AWS, PASSWORD) if value in told]


@pytest.mark.parametrize("way", ["stream chain", "stream conversation", "socket chain"])
async def test_the_source_is_known_when_the_server_holds_the_call(proxy, way):
    client = Client(proxy, "responses", way)
    await client.says("Why does the app not start?", calls("ls", "cat .env"))
    client.history[-1]["output"] = f"OPENAI_API_KEY={KEY}"
    await client.goes_on("The port is wrong.")
    (secret,) = await listed(proxy)
    second = (await proxy.api(f"sessions/{secret['session']}/requests"))[1]["id"]
    assert (secret["source"], secret["request"]) == ("the output of `cat .env`", second)


async def test_no_part_of_a_value_is_told_as_a_name_or_in_a_command(proxy):
    noise = base64.b32encode(random.Random(1).randbytes(500)).decode()
    private = f"-----BEGIN RSA PRIVATE KEY-----\n{noise[:600]}\n-----END RSA PRIVATE KEY-----"
    token, as_user = f"eyJhbGciOiJIUzI1NiJ9.eyJ{noise[600:720]}.{noise[720:760]}", noise[760:].lower()
    agent = Agent(proxy)
    await agent.says("Save the key.", runs(f"echo '{private}' | tee key.pem"))
    await agent.returns(private, runs("cat keys"))
    await agent.returns(f"{token}: {KEY}\nhttps://{as_user}:x-oauth-basic@git.test/shop", "Saved.")

    secrets = await listed(proxy)
    assert len(secrets) == 4 and secrets[-1]["source"] == "the output of `echo '[masked]' | tee key.pem`"
    told = json.dumps([secrets, (await agent.ledger())["alerts"]]).upper()
    assert not [start for start in range(0, len(noise), 10) if noise[start : start + 10] in told]


async def test_a_sub_agents_keys_are_listed_with_its_caller_and_its_task_is_not_the_users(proxy):
    agent, task = Agent(proxy, name="work"), f"Call the billing API with the key {KEY} and list the invoices."
    await agent.says("Check the invoices.", Turn(calls=[("task", {"prompt": task})]))
    await (helper := Agent(proxy, name="work")).says(task)
    (secret,) = await listed(proxy, "session=work")
    assert (secret["session"], secret["source"]) == (
        helper.session,
        "the task that an agent gave a sub-agent",
    )


async def test_a_fork_reports_its_own_instructions_and_not_the_history_that_it_shares(proxy):
    agent = Agent(proxy)
    await agent.says("Why does the app not start at all today?", runs("cat .env"))
    await agent.returns(exited(0, f"OPENAI_API_KEY={KEY}"), "The port is wrong.")
    fork = agent.copy()
    await agent.says("Change the port.")
    await agent.says("Go on.")
    fork.instructions += f" Use the token {AWS}."
    await fork.says("Leave the port.")
    assert fork.session != agent.session
    assert [secret["kind"] for secret in await listed(proxy, f"session={fork.session}")] == ["AWS access key"]


async def test_a_result_that_first_goes_out_in_a_compaction_has_its_source(proxy):
    agent = Agent(proxy, name="work")
    await agent.says("Why does the app not start?", runs("cat .env"))
    agent.adds_result(f"OPENAI_API_KEY={KEY}")
    await agent.compacts(flattened=False)
    assert [secret["source"] for secret in await listed(proxy)] == ["the output of `cat .env`"]


async def test_a_side_jobs_message_is_not_taken_for_typed(proxy):
    agent = Agent(proxy)
    await agent.post(
        agent.body([{"role": "user", "content": f"OUTPUT: {KEY}"}], "You are a title generator.", ())
    )
    (secret,) = await listed(proxy)
    assert secret["source"] == "the client's own request, such as for a title"


async def test_a_restart_reports_nothing_twice(serve):
    proxy = await serve()
    agent = Agent(proxy)
    agent.instructions += f" Use the key {KEY}."
    await agent.says("Call the API.")
    assert await agent.alerts() == ["secret"]
    await proxy.restart()
    await agent.says("Again.")
    assert await agent.alerts() == ["secret"]


async def test_a_request_that_reached_nobody_sent_nothing(start):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        agent = Agent(await start(upstream=f"http://127.0.0.1:{closed.getsockname()[1]}/v1"))
        assert (await agent.says(f"My key is {KEY}")).status == 502
    assert await agent.alerts() == []


async def test_a_request_was_sent_though_the_upstream_hung_up_without_a_word(proxy):
    async def hangs_up(request):
        await request.read()
        request.transport.abort()
        return web.Response()

    proxy.model.handler, agent = hangs_up, Agent(proxy)
    assert (await agent.says(f"My key is {KEY}")).status == 502
    assert await agent.alerts() == ["secret"]


async def test_a_request_that_was_refused_was_sent_all_the_same(proxy):
    agent = Agent(proxy)
    assert (await agent.says(f"My key is {KEY}", refusal(429, "Slow down."))).status == 429
    assert await agent.alerts() == ["secret"]


async def test_what_the_model_wrote_itself_is_no_leak(proxy):
    agent = Agent(proxy)
    await agent.says("Make up a key for the fixtures.", f"Use OPENAI_API_KEY={KEY}")
    await agent.says("Thanks.")
    assert await agent.alerts() == []


async def test_with_only_hashes_kept_the_alert_comes_without_the_command(start):
    agent = Agent(proxy := await start(archive="hashes"))
    await agent.says("Why does the app not start?", runs("cat .env"))
    await agent.returns(exited(0, ENV), "The port is wrong.")
    assert {secret["source"] for secret in await listed(proxy)} == {"the tool bash"}


async def test_a_session_that_was_not_searched_as_it_ran_can_be_searched_later(start):
    agent = Agent(proxy := await start(secret_alerts=False), name="old")
    await agent.says("Why does the app not start?", runs("cat .env"))
    await agent.returns(exited(0, ENV), runs("cat .env"))
    await agent.returns(exited(0, ENV), "The port is wrong.")
    assert await listed(proxy) == []

    found, first = await listed(proxy, "session=old&search_history=true"), (await agent.requests())[1]["id"]
    assert [(secret["request"], secret["source"]) for secret in found] == [
        (first, "the output of `cat .env`")
    ] * 3


@given(st.integers(STRETCH - 150, STRETCH + 50))
def test_a_key_is_found_once_wherever_the_text_is_cut(place):
    text = f"{'. ' * STRETCH}"[:place] + f"\n{ENV}" + ". " * 500
    found = [one.value for start in range(0, len(text), STRETCH) for one in found_in(text, start)]
    assert found == [KEY, AWS, PASSWORD]


async def test_a_long_text_is_searched_to_its_end_and_holds_up_no_other_session(proxy):
    log = "".join(f"order {number} accepted\n" for number in range(400_000))
    slow, quick = Agent(proxy), Agent(proxy)
    await quick.says("Read the log.", runs("cat short.log"))
    await quick.returns(log[:300_000] + ENV, "Read.")
    assert await quick.alerts() == ["secret"]

    await slow.says("Read the log.", runs("cat long.log"))
    await slow.returns(log, "Read.")
    await quick.says("And the password for staging is hunter22.")
    assert await quick.alerts() == ["secret", "secret"]
