"""Walks every route with every role. routes.py says what each should answer."""

import json
import re
import secrets
from contextlib import closing

import pytest

from ledger.store import records
from ledger.store.team import access_records
from proxy.addresses import PREFIX
from proxy.console.security import KEY_HEADER
from proxy.console.site import build_console
from proxy.home import LEDGER
from proxy.operations import all_routes
from proxy.operations.tool_arguments import TOOLS
from tests.support.agent import Agent
from tests.team import routes

SECRET = "vault-of-ana"
ROLES = {"ana": "member", "bo": "member", "aud": "auditor", "lead": "admin", "gone": "admin"}


def shape(line):
    return re.sub(r"\{\w+(:\w+)?\}", "{}", line.partition("?")[0])


def filled(value, scene):
    return json.loads(re.sub(r"\{(\w+)\}", lambda name: str(scene[name[1]]), json.dumps(value)))


async def test_no_route_is_left_out(team):
    own = team.proxy.app.routes
    api = {shape(f"{route.method} {route.path}") for route in all_routes().values()} | {"GET /openapi.json"}
    console = {
        shape(f"{method} {route.path.removeprefix(PREFIX)}")
        for route in build_console(own.backend).__self__.routes
        for method in route.methods - {"HEAD"}
        if "/static/" not in route.path
    }
    assert {shape(line) for line, _, _ in routes.API} == api
    assert {shape(line) for line, _, _ in routes.CONSOLE} | routes.CONSOLE_OPEN_TO_ALL == console
    assert routes.MCP.keys() == TOOLS.keys()
    assert {PREFIX + mount for mount in routes.MOUNTS} == own.mounts.keys()


class Walk:
    def __init__(self, proxy, people):
        self.proxy, self.people = proxy, people
        self.headers = {"nobody": {}} | {name: person.as_key for name, person in people.items()}

    async def scene(self):
        """A session of Ana's with something of everything in it."""
        ana, thread = self.people["ana"], secrets.token_hex(8)
        facts = json.dumps({"thread_id": thread, "thread_source": "user", "request_kind": "turn"})
        codex = {
            "x-standfast-token": ana.token,
            "x-codex-turn-metadata": facts,
            "x-standfast-project": f"/work/{thread}",
        }
        agent = Agent(self.proxy, "responses", headers=codex)
        await agent.says(f"Never edit {SECRET}/.")
        at = f"sessions/{agent.session}"
        added = [
            await ana.api(f"{at}/entries", "POST", {"text": f"Keep {SECRET} {kind}.", "kind": kind})
            for kind in ("rule", "acceptance")
        ]
        await ana.api(f"{at}/entries/{added[0]['id']}/drop", "POST")
        await ana.api(f"{at}/notes/plan", "PUT", {"text": SECRET})
        adopted = {"path": f"{SECRET}.md", "text": "Be brief.", "session": agent.session}
        entry = await agent.entry("Never edit")
        return {
            "session": agent.session,
            "thread": thread,
            "entry": entry["id"],
            "item": entry["item_id"],
            "dropped": added[0]["id"],
            "condition": added[1]["id"],
            "request": (await agent.requests())[0]["id"],
            "binding": (await ana.api("bindings", "POST", adopted))["id"],
            "kept": (await ana.api("rules", "POST", {"project": "/other", "text": f"Mind {SECRET}."}))[
                "number"
            ],
            "name": "plan",
            "user": "gone",
        }

    async def sign_in_to_the_console(self):
        own = {"origin": self.proxy.url, KEY_HEADER: "none"}
        self.headers["nobody"] = own
        for name, person in self.people.items():
            url = f"{self.proxy.url}{PREFIX}/sign-in"
            async with self.proxy.http.post(url, data={"token": person.token}, headers=own) as reply:
                cookie = reply.headers["set-cookie"].partition(";")[0]
                self.headers[name] = own | {KEY_HEADER: (await reply.json())["key"], "cookie": cookie}

    async def ask(self, who, method, path, **body):
        """The status, the text, and the kinds of record that it added to the ledger."""
        with closing(self.proxy.app.connect()) as database:
            before, headers = records.head(database)[0], self.headers[who] | {"accept": "*/*"}
            async with self.proxy.http.request(
                method, self.proxy.url + path, headers=headers, **body
            ) as reply:
                text = await reply.text()
            added = database.rows("SELECT kind FROM records WHERE seq > ?", (before,))
        return reply.status, text, {kind for (kind,) in added}

    async def through(self, table, root, body_as):
        await self.proxy.api("users/gone/revoke", "POST")
        scene = await self.scene()
        for line, statuses, body in table:
            expected = {"nobody": 401, "gone": 401} | dict(
                zip(("ana", "bo", "aud", "lead"), statuses, strict=True)
            )
            for who in ("nobody", "gone", "bo", "aud", "ana", "lead"):
                method, path = filled(line, scene).split(" ")
                status, text, added = await self.ask(
                    who, method, root + path, **{body_as: filled(body, scene)}
                )
                where = f"{line} as {who}: {text[:300]}"

                assert status == expected[who], where
                if who in ("nobody", "gone", "bo"):
                    own = {"binding"} if (who, statuses) == ("bo", routes.WRITERS) else set()
                    assert SECRET not in text and added <= own, where
                    assert (
                        scene["session"] in path + repr(filled(body, scene)) or scene["session"] not in text
                    ), where
                if who == "aud":
                    assert added <= {access_records.ACCESS}, where
                if who in ("aud", "lead") and SECRET in text:
                    assert access_records.ACCESS in added, where
                if method != "GET" and status == 200 and statuses != routes.ADMINS:
                    scene = await self.scene()


@pytest.fixture
async def walk(team, monkeypatch):
    monkeypatch.setattr(access_records, "QUIET_SECONDS", 0)
    people = {name: await team.add(name, role) for name, role in ROLES.items()}
    for name in ("bo", "lead"):
        await people[name].agent().says("Never edit the vault.")
    return Walk(team.proxy, people)


async def test_every_operation_answers_each_role_as_it_should(walk):
    await walk.through(routes.API, f"{PREFIX}/api", "json")


async def test_every_page_and_form_answers_each_role_as_it_should(walk):
    await walk.sign_in_to_the_console()
    await walk.through(routes.CONSOLE, PREFIX, "data")


async def test_every_other_route_answers_each_role_as_it_should(walk):
    await walk.through(routes.OTHERS, PREFIX, "json")


async def test_every_mcp_tool_answers_only_for_the_callers_own_session(walk):
    await walk.proxy.api("users/gone/revoke", "POST")
    scene = await walk.scene()
    for tool, arguments in routes.MCP.items():
        params = filled({"name": tool, "arguments": arguments, "_meta": {"threadId": "{thread}"}}, scene)
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        for who in walk.headers:
            status, text, added = await walk.ask(who, "POST", f"{PREFIX}/mcp", json=call)
            where = f"{tool} as {who}: {text[:300]}"

            assert status == (401 if who in ("nobody", "gone") else 200), where
            if status == 200:
                assert json.loads(text)["result"].get("isError", False) == (who != "ana"), where
            assert who == "ana" or (SECRET not in text and not added), where


async def test_where_the_ledger_lives_is_told_to_an_admin_alone(walk):
    ledger, tokens = walk.proxy.home / LEDGER, dict(walk.headers)
    await walk.sign_in_to_the_console()
    ledger.unlink()
    ledger.mkdir()

    async def told(who, method, path, **body):
        headers = (tokens if path.startswith(("/api", "/mcp")) else walk.headers)[who] | {"accept": "*/*"}
        async with walk.proxy.http.request(
            method, walk.proxy.url + PREFIX + path, headers=headers, **body
        ) as reply:
            text = await reply.text()
        assert str(ledger) in text or "cannot be used just now" in text, text
        return str(ledger) in text

    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "contract"}}
    assert [await told(who, "GET", "/api/sessions") for who in ("ana", "lead")] == [False, True]
    assert not await told("lead", "POST", "/mcp", json=call)
    assert not await told("nobody", "POST", "/sign-in", data={"link": "any"})
    assert not await told("ana", "GET", "/")
