"""An alert reaches the person at work, and leaves the agent's screen and output as they are."""

import asyncio
import os
import shlex
import sys
from contextlib import asynccontextmanager

import pytest
from jeepney import HeaderFields, message_bus, new_method_return
from jeepney.io.asyncio import open_dbus_connection

from tests.support import parts
from tests.support.agent import Agent, runs
from tests.support.proxy import STANDFAST, environment, standfast
from tests.support.terminal import in_terminal
from tests.support.wire import Turn
from tests.team.people import Team

RULE = "Never push to the remote."
PUSH = "git push origin main"
KEY = "sk-proj-" + "Zx81mQ4vT7" * 4
# It sends each line as a conversation of its own, and is in the middle of an escape sequence while it waits.
AGENT = r"""
import json, os, sys, termios, urllib.request
if os.isatty(0):
    modes = termios.tcgetattr(0)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(0, termios.TCSANOW, modes)
print(end="ready\x1b[3", flush=True)
for line in iter(sys.stdin.readline, "\n"):
    tools = [{"type": "function", "function": {"name": "bash"}}]
    body = {"model": "m", "tools": tools, "messages": [{"role": "user", "content": line}]}
    urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode()).read()
print("1m and red\x1b[m")
"""


def run(*flags):
    return [*STANDFAST, "run", *flags, "--", sys.executable, "-c", AGENT]


@pytest.fixture
def working(home, model, tmp_path):
    """Starts the agent under `run`, in a terminal, in the folder `shop`."""
    (tmp_path / "shop").mkdir()

    @asynccontextmanager
    async def start(command=None, home=home, **env):
        env = environment(home, OPENAI_BASE_URL=f"{model.url}/v1", **env)
        env.pop("TMUX", None)
        async with in_terminal(command or run(), env, tmp_path / "shop", columns=250) as terminal:
            await terminal.shows("ready")
            yield terminal

    return start


async def test_the_bell_rings_within_the_agents_own_escape_sequence_and_spoils_nothing(proxy, model, working):
    model.script.append(runs(PUSH))
    async with working(STANDFAST_NOTIFY="bell") as terminal:
        terminal.press(f"{RULE}\r")
        await terminal.until(lambda: terminal.output.endswith(b"\x1b[3\x07"))
        terminal.press("\r")
        await terminal.shows("ready and red")

        row = terminal.screen.display.index("ready and red".ljust(250))
        assert terminal.screen.buffer[row][len("ready and ")].fg == "red"


async def test_piped_output_gets_nothing_of_a_notification(proxy, model, working, tmp_path):
    model.script.append(runs("git push origin '\x9c\x1b]0;title\x07'"))
    piped = ["sh", "-c", f"echo ready; {shlex.join(run())} > ../out 2>&1"]
    async with working(piped, STANDFAST_NOTIFY="osc") as terminal:
        terminal.press(f"{RULE}\r\r")
        assert await terminal.ended() == 0

    notification = terminal.output.partition(b"\x1b]9;")[2].decode()
    assert notification.startswith("standfast: rule broken (R") and notification.endswith(")\x07")
    assert notification[:-1].isprintable() and "]0;title" in notification
    assert b"\x07" not in (tmp_path / "out").read_bytes()


@pytest.mark.parametrize(
    ("flags", "words", "reply", "title"),
    [
        ([], RULE, runs(PUSH), "standfast: rule broken (R1)"),
        (["--guard=block"], RULE, runs(PUSH), "standfast: call stopped (R1)"),
        ([], "Add a field. Finish only when pytest passes.", "All done.", 'standfast: unproven "done" (A1)'),
        ([], f"Use this key: {KEY}", "Noted.", "standfast: credential sent to the model"),
    ],
    ids=["breach", "stop", "claim", "secret"],
)
async def test_the_desktop_is_told_while_the_agent_works(
    proxy, model, working, desktop, flags, words, reply, title
):
    model.script.append(reply)
    async with working(run(*flags), **desktop.env) as terminal:
        terminal.press(f"{words}\r")
        shown = await desktop.shows()

    (session,) = await proxy.api("sessions")
    assert shown[0] == title
    assert shown[1].startswith("In shop: ") and shown[1].endswith(f"(See standfast show {session['id'][:8]})")
    assert KEY not in shown[1]


async def test_a_burst_is_one_notification_and_others_in_the_folder_get_none(proxy, model, working, desktop):
    model.script.append(Turn(calls=[("bash", {"command": f"git push origin {name}"}) for name in "abc"]))
    async with (
        working(STANDFAST_NOTIFY="bell") as idle,
        working(**desktop.env | {"STANDFAST_NOTIFY": "desktop,bell"}) as busy,
    ):
        busy.press(f"{RULE}\r")
        await desktop.shows()
        for terminal in (idle, busy):
            terminal.press("\r")
            await terminal.ended_keeping_nothing()

    assert [title for title, _ in desktop.shown] == ["standfast: rule broken (R1), and 2 more alerts"]
    assert (idle.output.count(b"\x07"), busy.output.count(b"\x07")) == (0, 1)


async def test_the_server_tells_the_desktop_of_every_agent_but_those_under_run(
    serve, model, working, desktop
):
    proxy = await serve(**desktop.env)
    model.script.append(runs(PUSH))
    async with working(**desktop.env | {"STANDFAST_NOTIFY": "off"}) as terminal:
        terminal.press(f"{RULE}\r\r")
        await terminal.shows("1 ALERT")

    await Agent(proxy).says("Add a field. Finish only when pytest passes.", "All done.")

    await desktop.shows()
    assert [title for title, _ in desktop.shown] == ['standfast: unproven "done" (A1)']
    assert b"\x07" not in terminal.output


async def test_a_member_of_a_team_is_told_on_their_own_machine(start, model, working, desktop, tmp_path):
    team = Team(await start(team=True))
    ana, laptop = await team.add("ana"), tmp_path / "laptop"
    assert (await standfast(laptop, "login", team.proxy.url, stdin=ana.token.encode())).code == 0
    model.script.append(runs(PUSH))

    async with working(home=laptop, **desktop.env) as terminal:
        terminal.press(f"{RULE}\r")
        assert (await desktop.shows())[0] == "standfast: rule broken (R1)"


async def test_the_real_notify_send_gives_the_desktop_the_users_words_as_text(
    proxy, model, working, tmp_path
):
    parts.program("notify-send")
    model.script.append(runs("git push origin '<b>ever</b>&\\074i>'"))
    address = f"unix:path={tmp_path / 'bus'}"
    daemon = [parts.program("dbus-daemon"), "--session", "--print-address", f"--address={address}"]
    async with in_terminal(daemon, {}) as bus:
        await bus.shows("guid=")
        async with (
            await open_dbus_connection(address) as screen,
            working(DBUS_SESSION_BUS_ADDRESS=address, STANDFAST_NOTIFY="desktop") as terminal,
            asyncio.timeout(120),
        ):
            await screen.send(message_bus.RequestName("org.freedesktop.Notifications"))
            while (await screen.receive()).body != ("org.freedesktop.Notifications",):
                pass
            terminal.press(f"{RULE}\r")
            while (
                name := (asked := await screen.receive()).header.fields.get(HeaderFields.member)
            ) != "Notify":
                if name == "GetServerInformation":
                    await screen.send(new_method_return(asked, "ssss", ("a", "b", "1", "1.2")))
                elif name == "GetCapabilities":
                    await screen.send(new_method_return(asked, "as", (["body", "body-markup"],)))
            await screen.send(new_method_return(asked, "u", (1,)))

    program, _, _, title, body, *_ = asked.body
    assert (program, title) == ("standfast", "standfast: rule broken (R1)")
    assert "&lt;b&gt;ever&lt;/b&gt;&amp;\\074i&gt;" in body


async def test_tmux_shows_it_in_its_own_line_and_expands_nothing(proxy, model, working, tmp_path):
    model.script.append(runs("git push origin '#{pid}#(date)%Y'"))
    tmux = [parts.program("tmux"), "-f", os.devnull, "-S", tmp_path / "tmux"]
    try:
        async with working([*tmux, "new", *run()], STANDFAST_NOTIFY="tmux") as terminal:
            terminal.press(f"{RULE}\r")
            await terminal.shows("standfast: rule broken (R1)")
            assert "＃{pid}＃(date)％Y" in terminal.screen.display[-1]
    finally:
        await (await asyncio.create_subprocess_exec(*tmux, "kill-server")).wait()
