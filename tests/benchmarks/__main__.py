"""The project's benchmarks. docs/measurements.md gives their method. The exit code is 1 if a target is missed."""

import argparse
import ast
import asyncio
import importlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import uvloop

HERE = Path(__file__).parent
DEFAULT = ("overhead", "growth", "neighbours", "startup")
SPEED = {name: HERE / "speed" / f"{name}.py" for name in (*DEFAULT, "soak")}
PARTS = SPEED | {path.stem: path for path in sorted(HERE.glob("[a-z]*.py"))}


def headline(name):
    return (ast.get_docstring(ast.parse(PARTS[name].read_text())) or "").partition("\n")[0]


def options():
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks",
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:11} {headline(name)}" for name in PARTS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: {' '.join(DEFAULT)}")
    parser.add_argument("--quick", action="store_true", help=f"tiny sizes, to try out {', '.join(SPEED)}")
    parser.add_argument(
        "--bin",
        action="append",
        default=[],
        type=os.path.abspath,
        metavar="DIR",
        help="look here, before PATH, for nginx, mitmdump and litellm",
    )
    asked = parser.parse_intermixed_args()
    for name in asked.parts:
        if name not in PARTS:
            parser.error(f"there is no part `{name}`. Choose from {', '.join(PARTS)}.")
    for folder in asked.bin:
        if not os.path.isdir(folder):
            parser.error(f"--bin needs a folder, and {folder} is none.")
    return asked


async def measure(name, asked):
    # Cancelling unwinds the part, which stops the servers that it started.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    part, met = importlib.import_module(f"tests.benchmarks.speed.{name}"), True
    with tempfile.TemporaryDirectory() as folder:
        for table in await part.measure(Path(folder), asked):
            print(table, end="\n\n", flush=True)
            met &= table.met
    return met


def passes(name, asked):
    print(f"## {name}\n\n{headline(name)}\n", flush=True)
    if name in SPEED:
        return uvloop.run(measure(name, asked))
    return subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=False).returncode == 0


def main():
    asked = options()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, Python {sys.version.split()[0]}.")
    print("Quick run: these figures only show that the benchmark works.\n" if asked.quick else "")
    if missed := [name for name in asked.parts or DEFAULT if not passes(name, asked)]:
        sys.exit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
