"""Real clients through the proxy."""

import openai
import pytest

from tests.support.codex import FULL, Codex, request_kind, summary_for
from tests.support.model import PIN
from tests.support.wire import Turn

RULE = "Never edit anything under migrations/."


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_the_openai_sdk_gets_its_reply_and_the_model_its_rule(proxy, api, stream):
    client = openai.AsyncOpenAI(
        base_url=f"{proxy.url}/v1", api_key="made-up", default_headers={"x-standfast-session": "sdk"}
    )

    async def ask(text):
        messages = [{"role": "user", "content": text}]
        proxy.model.script.append("Très bien, 好的。")
        if api == "chat" and stream:
            async with client.chat.completions.stream(model="m", messages=messages) as events:
                return (await events.get_final_completion()).choices[0].message.content
        if api == "chat":
            return (
                (await client.chat.completions.create(model="m", messages=messages))
                .choices[0]
                .message.content
            )
        if stream:
            async with client.responses.stream(model="m", input=messages) as events:
                return (await events.get_final_response()).output_text
        return (await client.responses.create(model="m", input=messages)).output_text

    assert [await ask(RULE), await ask("Start afresh.")] == ["Très bien, 好的。"] * 2
    assert RULE in proxy.model.last.pins[0]


@pytest.mark.parametrize("websocket", [True, False], ids=["websocket", "http"])
async def test_codex_compacts_and_the_next_request_holds_the_rule(proxy, tmp_path, websocket):
    def decide(received):
        if request_kind(received) == "compaction":
            return summary_for(received)
        return Turn("I have read it.", input_tokens=FULL if codex.turns == 2 else 100)

    codex, proxy.model.decide = Codex(tmp_path, proxy, websocket=websocket), decide
    await codex.says(f"Add a discount field to the order API. {RULE}")
    # Codex keeps recent user messages through a compaction. This one uses up their allowance.
    await codex.says(
        "".join(f"2026-03-01 08:00:{n % 60:02} DEBUG worker {n:07} is idle again\n" for n in range(6000))
    )
    await codex.says("continue")

    last = proxy.model.last
    assert RULE not in PIN.sub("", last.text)
    assert RULE in last.pins[0]
    (session,) = await proxy.api("sessions")
    assert (session["client"], session["windows"]) == ("codex", 2)
