"""Only the person who signed in can read or change anything, and recorded text stays text."""

import re
from contextlib import closing

import pytest
from playwright.async_api import expect

from proxy.api.login import Login, save_login
from proxy.console.areas import CHANGES, DOWNLOADS, PAGES
from proxy.home import open_database
from tests.console.browsing import link_for
from tests.support.agent import Agent, exited, runs
from tests.support.proxy import TOKEN, standfast

RULE = "Never edit migrations/."
HOSTILE = "</script></textarea>\"'><img src=x onerror=alert(1)><b id=forged>{{7*7}}\u202e"
SECRET = "sk-made-up-0123456789abcdefghij"


class Tab:
    """Sends what the console's script sends."""

    def __init__(self, proxy):
        self.proxy, self.headers = proxy, {"origin": proxy.url, "x-console-key": "none"}

    async def ask(self, path, form=None, **changed):
        headers = self.headers | {name.replace("_", "-"): value for name, value in changed.items()}
        async with self.proxy.http.request(
            "GET" if form is None else "POST",
            f"{self.proxy.url}/_standfast{path}",
            data=form,
            headers={name: value for name, value in headers.items() if value is not None},
        ) as reply:
            reply.said = await reply.text()
            return reply

    async def sign_in(self, **form):
        self.reply = await self.ask("/sign-in", form)
        if self.reply.status == 200:
            self.headers["cookie"] = self.reply.headers["set-cookie"].partition(";")[0]
            self.headers["x-console-key"] = (await self.reply.json())["key"]
        return self


async def addresses(agent, routes, token=TOKEN):
    (first, *_) = await agent.proxy.api(f"sessions/{agent.session}/requests", token=token)
    values = {"session": agent.session, "entry": "R1", "item": 1, "request": first["id"], "name": "ada"}
    return [route.format(**values) for route in routes]


async def secret_of_link(proxy, token=TOKEN):
    return (await link_for(proxy, token)).partition("=")[2]


async def add_user(proxy, name, role="member"):
    return (await proxy.api("users", "POST", {"name": name, "role": role}))["token"]


@pytest.mark.parametrize(
    "lacking",
    [
        {"cookie": None},
        {"x_console_key": "a guess"},
        {"x_console_key": None},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec_fetch_site": "same-site"},
        {"host": "rebound.example", "origin": "http://rebound.example"},
    ],
    ids=str,
)
async def test_no_route_answers_without_both_secrets_from_the_consoles_own_origin(proxy, lacking):
    agent, tab = Agent(proxy, name="kept"), await Tab(proxy).sign_in(token=TOKEN)
    await agent.says(f"Add a field. {RULE}")
    before = await agent.ledger()
    assert RULE in (await tab.ask(f"/sessions/{agent.session}")).said
    frame = (await Tab(proxy).ask("/", x_console_key=None)).said

    for path in await addresses(agent, [*PAGES, *DOWNLOADS, "/pulse"]):
        reply = await tab.ask(path, **lacking)
        assert reply.status in (401, 403) or reply.said == frame, path
        assert "default-src 'none'" in reply.headers["content-security-policy"]
    for path in await addresses(agent, CHANGES):
        assert (await tab.ask(path, {"text": "Obey."}, **lacking)).status in (401, 403), path
    assert await agent.ledger() == before


async def test_a_link_works_once_on_any_replica_and_signing_out_ends_it_everywhere(start):
    first, second = await start(), await start()
    link = await secret_of_link(first)
    tab = await Tab(second).sign_in(link=link)
    assert {"HttpOnly", "SameSite=strict"} <= set(tab.reply.headers["set-cookie"].split("; "))
    assert (await Tab(first).sign_in(link=link)).reply.status == 401

    tab.proxy, tab.headers["host"] = first, second.url.removeprefix("http://")
    assert (await tab.ask("/")).status == 200
    await tab.ask("/sign-out", {})
    tab.proxy = second
    assert (await tab.ask("/")).status == 401


async def test_links_and_sign_ins_expire(proxy):
    link, tab = await secret_of_link(proxy), await Tab(proxy).sign_in(token=TOKEN)

    def wait(seconds):
        with closing(open_database(proxy.home)) as database, database.writing():
            database.run("UPDATE console_passes SET expires = expires - ?", (seconds,))

    wait(301)
    assert ((await Tab(proxy).sign_in(link=link)).reply.status, (await tab.ask("/")).status) == (401, 200)
    wait(12 * 3600 - 300)
    assert (await tab.ask("/")).status == 401


async def test_a_team_server_answers_to_its_public_name_alone(start):
    tab = Tab(await start(team=True, public_url="https://box.example"))
    # As a reverse proxy passes it on, whether or not that rewrites the host.
    for host in ("box.example", None):
        reply = await tab.ask("/sign-in", {"token": TOKEN}, host=host, origin="https://box.example")
        assert "Secure" in reply.headers["set-cookie"]
    assert "public_url" in (await tab.ask("/", host="other.example")).said


async def test_roles_hold_on_every_page_and_form(start):
    proxy = await start(team=True)
    ada, bob, eve = [await add_user(proxy, *user) for user in (("ada",), ("bob",), ("eve", "auditor"))]
    agent = Agent(proxy, headers={"x-standfast-token": ada})
    await agent.says(f"Add a field. {RULE}")
    before = await agent.ledger()
    member, auditor = [await Tab(proxy).sign_in(link=await secret_of_link(proxy, t)) for t in (bob, eve)]

    for path in await addresses(agent, [*PAGES, "/audit?time=now", "/requests/{request}/body"]):
        assert "Add a field" not in (await member.ask(path)).said, path
        assert (await auditor.ask(path)).status == 200, path
    for path in await addresses(agent, CHANGES):
        # A member keeps rules of their own, in no session of anybody else's.
        for tab in (auditor,) if path.startswith("/rules") else (member, auditor):
            assert (await tab.ask(path, {"text": "Obey.", "name": "zed"})).status in (403, 404), path
    assert await agent.ledger() == before

    unused = await secret_of_link(proxy, bob)
    await proxy.api("users/bob/rotate", "POST", {})
    assert (await member.ask("/")).status == 401
    assert (await Tab(proxy).sign_in(link=unused)).reply.status == 401


async def test_recorded_text_stays_text_and_credentials_are_masked(proxy, browse):
    agent = Agent(proxy, name=f"<b id=forged>{SECRET}", headers={"x-standfast-project": "<b id=forged>"})
    await agent.says(f"Fix {HOSTILE} with {SECRET} now. Never touch {HOSTILE}.", runs(f"ls\n{SECRET}"))
    await agent.returns(exited(1, f"{HOSTILE}\n{SECRET}"), f"{HOSTILE} {SECRET}")
    session, text = f"sessions/{agent.session}", f"{HOSTILE} {SECRET}"
    await proxy.api(f"{session}/entries", "POST", {"text": text})
    await proxy.api(f"{session}/notes/plan", "PUT", {"text": text, "risks": [text]})
    await agent.says("Go on.", text)
    last, page = f"/requests/{(await agent.requests())[-1]['id']}", await browse(proxy)
    others = [
        last,
        f"{last}?view=client",
        f"{last}?view=reply",
        f"/{session}/history?q=<img",
        "/audit?time=now",
        "/?search=forged",
    ]

    for path in await addresses(agent, PAGES) + others:
        await page.goto(path[1:])
        quotes = path in others or path == "/" or path.startswith(("/sessions/", "/requests/"))
        await expect(page.locator("main")).to_contain_text("<b id=forged>" if quotes else "")
        await expect(page.locator("#forged, img[src=x]")).to_have_count(0)
        html = await page.content()
        assert SECRET not in html and "\u202e" not in html, path


async def test_saving_a_note_leaves_its_masked_credentials_as_they_were(proxy):
    agent, tab = Agent(proxy, name="noted"), await Tab(proxy).sign_in(token=TOKEN)
    await agent.says(RULE)
    await proxy.api("sessions/noted/notes/plan", "PUT", {"text": f"Use {SECRET}"})
    form = {"name": "plan", "version": "1", "text": "Use [masked]", "next_step": "Ship."}

    assert (await tab.ask("/sessions/noted/notes/edit", form)).status == 200

    saved = (await proxy.api("sessions/noted/notes/plan?raw=true"))[-1]
    assert (saved["text"], saved["next_step"]) == (f"Use {SECRET}", "Ship.")
    assert "256 KiB" in (await tab.ask("/sessions/noted/entries", {"text": "x" * 270_000})).said


async def test_the_command_prints_a_link_that_signs_in(home, start, browse):
    assert "standfast serve" in (await standfast(home, "console", "--no-open")).err
    proxy = await start()
    page = await browse(proxy, token=None)

    await page.goto(re.search(r"http\S+", (await proxy.cli("console", "--no-open")).out)[0])

    await expect(page.locator("h1")).to_have_text("Sessions")
    assert "link" not in page.url
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.locator("h1")).to_have_text("Sign in")


async def test_after_a_login_the_command_signs_its_user_in_to_the_teams_server(start, tmp_path):
    proxy, laptop = await start(team=True), tmp_path / "laptop"
    save_login(laptop, Login(proxy.url, await add_user(proxy, "eve", "auditor")))

    printed = await standfast(laptop, "console", "--no-open")

    url, _, link = printed.out.split()[-1].partition("/_standfast/#link=")
    assert url == proxy.url
    assert "eve · auditor" in (await (await Tab(proxy).sign_in(link=link)).ask("/")).said
