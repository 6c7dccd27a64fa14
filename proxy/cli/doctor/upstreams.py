"""The checks that go out: whether an upstream answers, and whether its model gets to read a pin."""

import asyncio
import os
import secrets
from dataclasses import dataclass
from typing import Any

from msgspec import DecodeError, json

from proxy.cli.doctor import Finding
from proxy.network import CONNECT_SECONDS
from proxy.relay.routing import Provider, Target, shown
from proxy.relay.upstream import Upstream, explain
from proxy.terminal import one_line
from rewriters.dialects.dialect import Carrier, Dialect, credential, error_text
from rewriters.values import mapping
from rewriters.wrapper import wrap

_ANSWER_SECONDS = 180
_WORDS = ("walrus", "lantern", "pepper", "violin", "harbour", "marble", "falcon", "meadow", "copper", "tulip")
_SYSTEM, _QUESTION = (
    "You are a helpful assistant.",
    "What is the project's code name? Answer with that one word.",
)


async def check_upstream(upstream: Upstream, name: str, provider: Provider) -> Finding:
    """No key is sent, so a refusal is as good a sign of life as any."""
    check, target = f"upstream {name}", provider.target("/v1/models", "")
    try:
        async with asyncio.timeout(CONNECT_SECONDS), await upstream.send("GET", target.url, []) as response:
            status = response.status
    except OSError as error:
        return Finding(check, "fail", explain(error, target))
    if status >= 500:
        return Finding(
            check, "warn", f"{shown(provider.url)} answers with status {status}. Check that server's log."
        )
    return Finding(check, "ok", f"{shown(provider.url)} answers")


class _Refused(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Probe:
    upstream: Upstream
    target: Target
    dialect: Dialect
    model: str

    async def run(self) -> list[Finding]:
        """Try without a pin first, since a model that cannot repeat a word shows nothing about carriers."""
        try:
            if not await self._repeats(None):
                detail = (
                    f"{self.model} did not repeat a word from the question itself. Try a stronger --model."
                )
                return [Finding("probe", "warn", detail)]
        except _Refused as error:
            remedy = f"Check --model, --dialect, and the key in {self._key_place()[1]}."
            return [Finding("probe", "fail", f"A request with no pin failed: {error} {remedy}")]
        offered: dict[Carrier, bool] = {
            "developer": self.dialect.has_developer_role,
            "system": self.dialect.has_system_carrier,
            "user": True,
        }
        faults = {carrier: await self._fault(carrier) for carrier in offered if offered[carrier]}
        used = self.target.carrier_for(self.dialect)
        used = used if used in faults else "user"
        working = [carrier for carrier, fault in faults.items() if not fault]
        others = "; ".join(f"{c}: {fault or 'works'}" for c, fault in faults.items() if c != used)
        others = others and f" ({others})"
        if not faults[used]:
            return [Finding("probe", "ok", f"{self.model} read a pin in the `{used}` carrier{others}")]
        remedy = f'Set carrier = "{working[0]}".' if working else "No carrier worked; try a stronger --model."
        return [
            Finding("probe", "fail", f"A pin in the `{used}` carrier is {faults[used]}. {remedy}{others}")
        ]

    async def _fault(self, carrier: Carrier) -> str:
        try:
            # A model may miss once by chance.
            return "" if await self._repeats(carrier) or await self._repeats(carrier) else "dropped silently"
        except _Refused as error:
            return f"refused with {str(error).removesuffix('.')}"

    async def _repeats(self, carrier: Carrier | None) -> bool:
        word = secrets.choice(_WORDS)
        body = await self._post(self._body(carrier, f"The project's code name is {word}."))
        return any(word in item.text.lower() for item in self.dialect.reply(body).items)

    def _body(self, carrier: Carrier | None, fact: str) -> dict[str, Any]:
        dialect, pin = self.dialect, wrap(1, "window", ["The user said earlier:", fact])
        system = f"{_SYSTEM}\n\n{pin}" if carrier == "system" else _SYSTEM
        lead = {None: f"{fact}\n\n", "user": f"{pin}\n\n"}.get(carrier, "")
        turns = dialect.spelled([{"role": role, "content": "Hello."} for role in ("user", "assistant")])
        turns += [dialect.message("developer", pin)] if carrier == "developer" else []
        turns += [dialect.message("user", lead + _QUESTION)]
        return dialect.request(self.model, system, turns)

    async def _post(self, body: dict[str, Any]) -> dict[str, Any]:
        try:
            status, data = await self.upstream.post(
                self.target.url, self._headers(), json.encode(body), seconds=_ANSWER_SECONDS
            )
        except TimeoutError as error:
            raise _Refused(f"no answer in {_ANSWER_SECONDS} seconds.") from error
        except OSError as error:
            raise _Refused(explain(error, self.target)) from error
        try:
            answer = mapping(json.decode(data))
        except (DecodeError, RecursionError) as error:
            raise _Refused(f"status {status}, and no JSON.") from error
        if status != 200:
            said = one_line(error_text(answer.get("error") or answer), 200).removesuffix(".")
            raise _Refused(f"status {status} ({said}).")
        return answer

    def _headers(self) -> dict[str, str]:
        header, variable = self._key_place()
        key = (self.target.key or os.environ.get(variable, "")).strip()
        return {**self.dialect.headers, **({header: credential(header, key)} if key else {})}

    def _key_place(self) -> tuple[str, str]:
        """The header for the key, and the variable that holds it."""
        if self.target.host.endswith(".azure.com") and self.dialect.key_header == "authorization":
            return "api-key", "AZURE_OPENAI_API_KEY"
        return self.dialect.key_header, self.dialect.key_variable
