"""The commands that other commands run: through `xargs`, `find -exec`, `eval`, a shell's input or inline code."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from ledger.evidence.shell.commands import SHELLS, Command, parse
from ledger.evidence.shell.writes import inline_code

_MAX_DEPTH = 4
_MAX_COMMANDS = 400
_MAX_SCRIPT = 20_000
_VALUED = {"xargs": ("-n", "-I", "-P", "-L", "-d", "-s", "-a", "-E"), "watch": ("-n",)}
_STRING = r"""'([^'\n]{0,500})'|"([^"\n]{0,500})\""""
_SPAWNS = re.compile(
    r"(?<![\w'\"])(?:system|popen|exec(?:Sync)?|subprocess\.(?:run|call|check_call|check_output|Popen))"
    rf"\( ?(?:{_STRING}|\[([^\]\n]{{1,500}})\])"
)


def with_indirect(commands: Iterable[Command]) -> list[Command]:
    """Each command is followed by those that it runs. The line's exit code says nothing of them."""
    return list(islice(_walk(commands, 0), _MAX_COMMANDS))


def _walk(commands: Iterable[Command], depth: int) -> Iterator[Command]:
    for command in commands:
        yield command
        for line in _lines(command) if depth < _MAX_DEPTH else ():
            yield from _walk(parse(line[:_MAX_SCRIPT], command.folder), depth + 1)


def _lines(command: Command) -> Iterator[str]:
    words = command.argv[1:]
    match command.program:
        case "eval":
            yield " ".join(words)
        case "watch":
            yield " ".join(_after_options(words, _VALUED["watch"]))
        case "xargs" if inner := _after_options(words, _VALUED["xargs"]):
            yield shlex.join(word for word in inner if word != "{}")
        case "find":
            for at in (at for at, word in enumerate(words) if word in ("-exec", "-execdir")):
                own = takewhile(lambda word: word not in (";", "+"), words[at + 1 :])
                yield shlex.join(word for word in own if word != "{}")
        case program if program in SHELLS and "-n" not in words and not _after_options(words, ("-o",)):
            feeder = command.source or Command()
            echoed = " ".join(feeder.argv[1:]) if feeder.program in ("echo", "printf") else ""
            yield command.document or feeder.document or echoed
    for single, double, listed in _SPAWNS.findall(inline_code(command)):
        yield single or double or shlex.join("".join(word) for word in re.findall(_STRING, listed))


def _after_options(words: Sequence[str], valued: Sequence[str]) -> Sequence[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in valued else 1
    return words[at:]
