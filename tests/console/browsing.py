"""Real Chromium, which can reach loopback and nothing else."""

from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

from tests.support import parts
from tests.support.proxy import TOKEN

PATIENCE = 60_000
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=PATIENCE)


@asynccontextmanager
async def chromium():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=parts.program("chromium"), args=FLAGS)
        try:
            yield browser
        finally:
            await browser.close()


async def link_for(proxy, token=TOKEN):
    return (await proxy.api("console-links", "POST", token=token))["link"]


@asynccontextmanager
async def opened(browser, proxy, token=TOKEN, **options):
    """A page on the console: signed in by a link, unless `token` is None."""
    options = {"viewport": {"width": 1440, "height": 900}, "timezone_id": "Europe/Berlin"} | options
    context = await browser.new_context(base_url=f"{proxy.url}/_standfast/", **options)
    context.set_default_timeout(PATIENCE)
    page, faults = await context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: proxy.url not in sent.url and faults.append(sent.url))
    page.on("response", lambda reply: reply.status >= 500 and faults.append(reply.url))
    try:
        await page.goto(proxy.url + await link_for(proxy, token) if token else "")
        await expect(page.locator("h1")).to_have_text("Sessions" if token else "Sign in")
        yield page
    finally:
        await context.close()
    assert not faults


def named(within, role, name):
    return within.get_by_role(role, name=name, exact=True)


async def middle(target):
    await target.hover()
    box = await target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
