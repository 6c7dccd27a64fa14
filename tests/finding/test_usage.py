"""Tokens are counted once, priced as the provider lists them, and what is unknown is said to be."""

import csv
import io
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta

import genai_prices
import pytest
from aiohttp import web
from genai_prices.data import providers

from ledger.prices import PriceList
from ledger.prompt import Usage
from ledger.store.records import Chain, ReplyRecord, RequestRecord
from proxy.home import open_database
from proxy.operations.usage import dollars
from tests.finding.people import Worker, talked, using
from tests.support import wire
from tests.support.agent import exited, runs, writes
from tests.support.model import refusal
from tests.support.proxy import standfast
from tests.support.wire import Turn
from tests.team.people import Team, send

# Each is in the table under its date, so its prices do not change with the table's releases.
GPT, CLAUDE = "gpt-5-2025-08-07", "claude-sonnet-4-5-20250929"
MILLION = {"prompt_tokens": 1_000_000, "completion_tokens": 0}
COUNTS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")


async def rows(proxy, by, query=""):
    report = await proxy.api(f"usage?by={by}&{query}")
    return {",".join(row["key"].values()): row for row in report["rows"]}


def record(home, agent, *sent):
    """Add requests that no test may really send: to a provider's own host, or in the past."""
    with closing(open_database(home)) as database, database.writing():
        ((owner, made),) = database.rows(
            "SELECT owner, requests FROM sessions WHERE id = ?", (agent.session,)
        )
        for number, (time, host, model, usage) in enumerate(sent, made + 1):
            chain = Chain(database, datetime.fromisoformat(time).timestamp())
            dialect = "messages" if "claude" in model else "chat"
            request = RequestRecord("turn", 0, "generic", dialect, "http", "/v1/x", host, model, hashed=True)
            chain.append("request", agent.session, owner, number, request)
            chain.append("reply", agent.session, owner, number, ReplyRecord(200, "complete", usage=usage))
            chain.flush()


async def test_each_dialects_cache_is_counted_and_priced_its_own_way(either):
    anthropic = {
        "input_tokens": 1000,
        "cache_read_input_tokens": 20_000,
        "output_tokens": 500,
        "cache_creation_input_tokens": 7000,
        "cache_creation": {"ephemeral_5m_input_tokens": 3000, "ephemeral_1h_input_tokens": 4000},
    }
    summed_up = {"input_tokens": 100, "output_tokens": 10}
    summed_up["iterations"] = [
        {"type": "compaction", "input_tokens": 9000, "output_tokens": 900},
        {"type": "message", **summed_up},
    ]
    chat = {
        "prompt_tokens": 10_000,
        "prompt_tokens_details": {"cached_tokens": 8000},
        "completion_tokens": 100,
    }
    responses = {
        "input_tokens": 10_000,
        "input_tokens_details": {"cached_tokens": 8000},
        "output_tokens": 100,
    }
    openai = 2000 * 1.25 + 8000 * 0.125 + 100 * 10
    for dialect, model, usage, counts, millionths in [
        (
            "messages",
            CLAUDE,
            anthropic,
            [28_000, 20_000, 7000, 500],
            3000 + 6000 + 3000 * 3.75 + 4000 * 6 + 7500,
        ),
        (
            "messages",
            CLAUDE,
            {"input_tokens": 200_001, "output_tokens": 10},
            [200_001, 0, 0, 10],
            200_001 * 6 + 225,
        ),
        ("messages", CLAUDE, summed_up, [9100, 0, 0, 910], 9100 * 3 + 910 * 15),
        ("chat", GPT, chat, [10_000, 8000, 0, 100], openai),
        ("responses", GPT, responses, [10_000, 8000, 0, 100], openai),
    ]:
        agent = await talked(either, ("Look at it.", using(dialect, usage)), dialect=dialect, model=model)
        row = (await rows(either, "session"))[agent.session]
        assert ([row[name] for name in COUNTS], row["cost_usd"]) == (counts, pytest.approx(millionths / 1e6))

    counted = {"promptTokenCount": 900, "cachedContentTokenCount": 600, "candidatesTokenCount": 20}
    reply = wire.WHOLE["gemini"](Turn("Seen."), "1", 0) | {
        "usageMetadata": counted | {"thoughtsTokenCount": 80}
    }
    either.model.script.append(web.json_response(reply))
    asked = {"contents": [{"role": "user", "parts": [{"text": "Look."}]}]}
    await send(either, "/v1beta/models/gemini-2.0-flash:generateContent", asked)
    row = (await rows(either, "model"))["gemini-2.0-flash"]
    assert [row[name] for name in COUNTS] == [900, 600, 0, 100] and row["cost_usd"] > 0

    flex = await talked(either, ("Look.", using("chat", MILLION, service_tier="flex")), model="gpt-5.5")
    plain = await talked(either, ("Look.", using("chat", MILLION, service_tier="default")), model="gpt-5.5")
    costs = {name: row["cost_usd"] for name, row in (await rows(either, "session")).items()}
    assert costs[flex.session] == costs[plain.session] / 2


@pytest.mark.parametrize(
    ("provider", "more"),
    [
        ("openai", {"total_tokens": 1100, "completion_tokens_details": {"reasoning_tokens": 60}}),
        ("x-ai", {"total_tokens": 1400, "completion_tokens_details": {"reasoning_tokens": 300}}),
        ("anthropic", {"cached_tokens": 800}),
        ("databricks", {"cache_read_input_tokens": 800}),
    ],
)
async def test_each_hosts_way_of_counting_a_chat_is_read_as_the_library_reads_it(proxy, provider, more):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100} | more
    await talked(proxy, ("Look at it.", using("chat", usage)))
    seller = next(one for one in providers if one.id == provider)
    _, read = seller.extract_usage({"model": "m", "usage": usage}, api_flavor="chat")
    total = (await proxy.api("usage"))["total"]
    assert [total[name] for name in COUNTS] == [getattr(read, name, 0) or 0 for name in COUNTS]


def test_the_rates_give_the_librarys_own_price_for_any_model_length_and_date():
    chance, prices, compared = random.Random(3), PriceList(), 0
    hosts = {"anthropic": "api.anthropic.com", "openai": "api.openai.com", "deepseek": "api.deepseek.com"}
    hosts |= {
        "google": "generativelanguage.googleapis.com",
        "perplexity": "api.perplexity.ai",
        "x-ai": "api.x.ai",
    }
    models = [(hosts[p.id], m.id) for p in providers if p.id in hosts for m in p.models if m.is_match(m.id)]
    for host, model in models * 4:
        length = chance.choice([1, 128_001, 200_000, 200_001, 272_001, chance.randint(1, 10**6)])
        written = chance.randint(0, length - (cached := chance.randint(0, length)))
        usage = Usage(length, cached, chance.randint(0, 9999), written, chance.randint(0, written))
        at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=chance.randint(0, 20_000))
        if tariff := prices.tariff(host, "/v1/x", model, "", at):
            counts = {"input_tokens": length, "cache_read_tokens": cached, "output_tokens": usage.output}
            counts |= {"cache_write_tokens": written, "cache_write_1h_tokens": usage.written_long}
            own = genai_prices.calc_price(
                genai_prices.Usage(**counts),
                model,
                provider_api_url=f"https://{host}/",
                genai_request_timestamp=at,
            )
            assert tariff.cost(usage) == pytest.approx(float(own.total_price), abs=1e-9), (model, usage)
            compared += 1
    assert compared > 3 * len(models)


async def test_every_attempt_compaction_side_request_and_sub_agent_counts_once(start):
    proxy = await start(gate="enforce")
    sent = proxy.model.received
    agent = Worker(proxy, name="main")
    await agent.says("Fix the totals. Finish only when pytest passes.", writes("totals.py"))
    await agent.returns("ok", "All done. The task is complete.", runs("pytest"))
    assert len(sent) == 3
    task = "Look up the rounding rules of the two tax offices."
    await agent.returns(exited(0, "=== 3 passed in 0.1s ==="), Turn(calls=[("task", {"prompt": task})]))
    helper = await talked(proxy, task)
    await agent.returns("Round half up.")
    await agent.compacts()
    titler = Worker(proxy)
    await titler.post(titler.body([{"role": "user", "content": "Hm."}], "Generate a brief title.", ()))

    report = await proxy.api("usage?by=session")
    total, by_session = report["total"], {row["key"]["session"]: row["requests"] for row in report["rows"]}
    assert (total["requests"], total["input_tokens"]) == (8, sum(len(one.text) // 4 for one in sent))
    assert by_session == {agent.session: 7, titler.session: 1}
    assert total["alerts"] == len(await agent.alerts()) > 0
    assert (await proxy.api("usage?session=main"))["total"]["requests"] == 7
    assert (await proxy.api(f"usage?session={helper.session}"))["total"]["requests"] == 1


async def test_what_is_unknown_is_never_shown_as_nothing(proxy):
    await talked(proxy, ("Look.", using("chat", MILLION)), model=GPT)
    await talked(proxy, ("Look.", using("chat", MILLION)), model="=our-own-model")
    await talked(proxy, ("Look.", using("chat", None)), model="gpt-4o")
    await talked(proxy, ("Look.", refusal(429, "Slow down.")), model="o3")

    names = ("cost_usd", "unpriced_requests", "requests_without_usage", "failed_requests")
    assert {model: [row[name] for name in names] for model, row in (await rows(proxy, "model")).items()} == {
        GPT: [1.25, 0, 0, 0],
        "=our-own-model": [None, 1, 0, 0],
        "gpt-4o": [None, 0, 1, 0],
        "o3": [0, 0, 0, 1],
    }
    out = (await proxy.cli("usage", "--by", "model")).out
    lines = {line.split()[0]: line for line in out.splitlines() if line.strip()}
    assert lines["Total"].endswith("~$1.25+") and lines["=our-own-model"].endswith("unknown") and "█" in out
    assert "leaves out 1 request with no known price: =our-own-model at 127.0.0.1" in out
    assert (
        "leaves out 1 request whose reply gave no count" in out
        and "prices of the model's maker for 1 request" in out
    )

    table = list(csv.DictReader(io.StringIO((await proxy.cli("usage", "--by", "model", "--csv")).out)))
    assert [(row["model"], row["cost_usd"]) for row in table[:2]] == [
        (GPT, "1.250000"),
        ("'=our-own-model", "unknown"),
    ]
    assert "`by` takes day" in (await proxy.cli("usage", "--by", "colour")).err


async def test_the_price_is_the_hosts_own_on_the_day_or_says_whose_it_is(proxy, home):
    agent, million = await talked(proxy, "Look."), Usage(1_000_000)
    record(
        home,
        agent,
        ("2025-06-01T12:00Z", "api.openai.com", "o3", million),
        ("2025-07-01T12:00Z", "api.openai.com", "o3", million),
        ("2025-09-01T12:00Z", "chatgpt.com", GPT, million),
        ("2025-10-01T12:00Z", "llm.example.com", f"openai/{GPT}", million),
        ("2025-11-01T12:00Z", "api.groq.com", CLAUDE, million),
    )
    names = ("cost_usd", "subscription_requests", "assumed_price_requests")
    assert [
        [row[name] for name in names] for row in (await rows(proxy, "month", "until=2025-12-31")).values()
    ] == [
        [None, 0, 0],
        [1.25, 0, 1],
        [1.25, 1, 0],
        [2, 0, 0],
        [10, 0, 0],
    ]
    notes = " ".join((await proxy.api("usage"))["notes"])
    assert "1 request to a subscription" in notes and "earlier release recorded 1 request" in notes


async def test_periods_are_those_of_the_askers_zone_and_people_see_their_own(start, home, tmp_path):
    team = Team(await start(team=True))
    ana, ben, auditor = await team.add("ana"), await team.add("ben"), await team.add("aud", "auditor")
    hers = await talked(team.proxy, "Look.", headers={"x-standfast-token": ana.token}, folder="/w/shop")
    await talked(team.proxy, "Look.", "Go on.", headers={"x-standfast-token": ben.token}, folder="/w/blog")
    # Berlin is one hour ahead in January, and two in August.
    times = ("2025-01-31T22:30Z", "2025-08-31T22:30Z")
    record(home, hers, *((time, "api.openai.com", GPT, Usage(5)) for time in times))

    berlin = "until=2025-12-31&zone=Europe/Berlin"
    assert list(await rows(ana, "day,week,month", berlin)) == [
        "2025-09-01,2025-09-01,2025-09",
        "2025-01-31,2025-01-27,2025-01",
    ]
    assert list(await rows(ana, "week", "until=2025-08-31&zone=UTC")) == ["2025-08-25", "2025-01-27"]
    counted = {name: row["requests"] for name, row in (await rows(auditor, "person,project")).items()}
    assert counted == {"ana,/w/shop": 3, "ben,/w/blog": 2} and list(await rows(ben, "person")) == ["ben"]
    assert list(await rows(auditor, "person", "project=blog")) == ["ben"]

    laptop = tmp_path / "laptop"
    await standfast(laptop, "login", team.proxy.url, stdin=ana.token.encode())
    out = (await standfast(laptop, "usage", "--csv", "--until", "2025-12-31", TZ="Europe/Berlin")).out
    assert [line[:10] for line in out.splitlines()[1:]] == ["2025-09-01", "2025-01-31"]


def test_a_small_cost_has_two_digits_and_no_padding():
    costs = (0, 0.00004, 0.02, 0.0234, 0.0999, 1234.5)
    assert list(map(dollars, costs)) == ["$0.00", "$0.00004", "$0.02", "$0.023", "$0.10", "$1,234.50"]
