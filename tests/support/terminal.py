"""A real pseudo-terminal with a screen, for programs that a person types at."""

import asyncio
import contextlib
import os
import re
import signal
import sys
import termios

import pyte

# A new session has no controlling terminal until it claims one.
_CLAIM = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"
# pyte would print these, or take them for others: modes of the keyboard, and questions about the terminal.
_UNKNOWN = re.compile(rb"\x1b\[[<=>][0-9;]*[a-z]|\x1b\[\?u|\x1b[P_].*?\x1b\\", re.DOTALL)


class _Screen(pyte.HistoryScreen):
    bells = 0

    def bell(self):
        self.bells += 1

    def report_device_status(self, mode, **private):
        if not private:
            super().report_device_status(mode)


class Terminal:
    """`output` has every byte that was written to it, and `text` is what a person could read there."""

    def __init__(self, keyboard, columns, lines):
        self.keyboard, self.output, self.process = keyboard, b"", None
        self.screen = _Screen(columns, lines, history=10_000)
        self.screen.write_process_input = self.press
        self._stream = pyte.ByteStream(self.screen)

    @property
    def text(self):
        columns = range(self.screen.columns)
        scrolled = ["".join(line[x].data for x in columns) for line in self.screen.history.top]
        return "\n".join(line.rstrip() for line in [*scrolled, *self.screen.display]).rstrip()

    @property
    def bells(self):
        return self.screen.bells

    def read(self):
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self.keyboard, 1 << 16):
                self.output += data
                self._stream.feed(_UNKNOWN.sub(b"", data))

    def press(self, keys):
        os.write(self.keyboard, keys.encode())

    async def until(self, condition, seconds=120):
        for _ in range(seconds * 10):
            if found := condition():
                return found
            await asyncio.sleep(0.1)
        raise AssertionError(f"Waited in vain. The terminal shows:\n{self.text}")

    async def shows(self, words):
        """Wait for these words, wherever the lines break."""
        await self.until(lambda: " ".join(words.split()) in " ".join(self.text.split()))

    async def enters(self, line):
        """Type a line, see it echoed, and press Enter."""
        self.press(line)
        await self.shows(line)
        await asyncio.sleep(
            0.3
        )  # to a full-screen program, an Enter right behind the text is part of a paste
        self.press("\r")

    async def ended_keeping_nothing(self):
        """`standfast run` would wait a minute for an answer to its offer."""
        await self.until(lambda: self.process.returncode is not None or "Enter keeps none" in self.text)
        self.press("\r")
        return await self.ended()

    async def ended(self):
        await self.until(lambda: self.process.returncode is not None)
        self.read()
        return self.process.returncode


@contextlib.asynccontextmanager
async def in_terminal(command, env, cwd=None, columns=120, lines=40):
    """Start a command in the foreground of a new terminal. Leaving the block ends what is left of it."""
    keyboard, device = os.openpty()
    termios.tcsetwinsize(device, (lines, columns))
    os.set_blocking(keyboard, False)
    terminal, loop = Terminal(keyboard, columns, lines), asyncio.get_running_loop()
    loop.add_reader(keyboard, terminal.read)
    env = {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | env
    terminal.process = await asyncio.create_subprocess_exec(
        sys.executable, "-Sc", _CLAIM, *map(str, command), stdin=device, env=env, cwd=cwd
    )
    try:
        yield terminal
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(terminal.process.pid, signal.SIGKILL)
        await terminal.process.wait()
        loop.remove_reader(keyboard)
        os.close(keyboard)
        os.close(device)
