"""Find the program behind `env`, `timeout`, `uv run`, `python -m` and their like."""

import re
from collections.abc import Sequence

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")
_TOOL_FOLDERS = ("bin", ".bin", "Scripts", "sbin")

# Launchers that pass on their program's exit code, each with its options that take a value.
_LAUNCHERS = {
    tuple(name.split()): frozenset(options.split())
    for names, options in {
        "command,builtin,exec,nohup,time,stdbuf,unbuffer,caffeinate,bunx,pnpx": "",
        "env": "-u --unset -C --chdir",
        "sudo,doas": "-u -g --user",
        "nice,ionice": "-n -c",
        "timeout,gtimeout": "-s -k --signal --kill-after",
        "xvfb-run": "-s -n",
        "cross-env,bundle exec,composer exec,poetry run,pipenv run,pdm run,rye run,pipx run": "",
        "uv run,uvx,uv tool run": "--with --with-requirements --python -p --extra --group --project "
        "--directory --package --from --env-file",
        "hatch run,pixi run": "-e",
        "conda run,mamba run,micromamba run": "-n -p --name --prefix",
        "coverage run": "--source --rcfile --include --omit --data-file",
        "npx,npm exec,pnpm exec,pnpm dlx,yarn exec,yarn dlx,bun x": "-p --package",
        "docker exec,docker compose exec,docker compose run,docker-compose exec,docker-compose run": "-e "
        "--env -u --user -w --workdir -v",
    }.items()
    for name in names.split(",")
}
_FIRST_WORDS = frozenset(name[0] for name in _LAUNCHERS)
_TAKE_AN_OPERAND = frozenset({"timeout", "gtimeout", "docker", "docker-compose"})
_NOT_LAUNCHING = frozenset({"--help", "--version", "-h", "-V"})
_ALIASES = {"py.test": "pytest", "gradlew": "gradle", "mvnw": "mvn", "gmake": "make", "pip3": "pip"}


def program_name(word: str) -> str:
    """`.venv/bin/pytest` is `pytest`; a script of the project keeps its path."""
    if "/" in word or "\\" in word:
        folder, _, name = word.replace("\\", "/").rpartition("/")
        installed = folder.rpartition("/")[2] in _TOOL_FOLDERS and not name.endswith((".sh", ".py"))
        word = name if installed or name in _ALIASES else word.removeprefix("./")
    word = word.removesuffix(".exe")
    return "python" if _PYTHON.fullmatch(word) else _ALIASES.get(word, word)


def unwrap(words: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """Split a simple command into variable assignments, launchers and the program that does the work."""
    variables: list[str] = []
    launchers: list[str] = []
    at = 0
    while at < len(words):
        if _ASSIGNMENT.match(words[at]):
            variables.append(words[at])
            at += 1
            continue
        name = program_name(words[at])
        inner = _after_python(words, at) if name == "python" else _after_launcher(name, words, at)
        if inner is None or inner >= len(words):
            return tuple(variables), tuple(launchers), (name, *words[at + 1 :])
        launchers.append(name)
        at = inner
    return tuple(variables), tuple(launchers), ()


def _after_python(words: Sequence[str], at: int) -> int | None:
    at += 1
    while at < len(words) and words[at].startswith("-") and words[at] not in ("-c", "-", *_NOT_LAUNCHING):
        if words[at] == "-m":
            return at + 1
        at += 2 if words[at] in ("-W", "-X") else 1
    return None


def _after_launcher(name: str, words: Sequence[str], at: int) -> int | None:
    if name not in _FIRST_WORDS:
        return None
    for length in (3, 2, 1):
        valued = _LAUNCHERS.get((name, *words[at + 1 : at + length]))
        if valued is not None:
            break
    else:
        return None
    at += length
    while at < len(words) and words[at].startswith("-"):
        if words[at] in _NOT_LAUNCHING or (name, words[at]) == ("command", "-v"):
            return None
        if name.startswith("docker") and words[at] in ("-d", "--detach"):
            return None
        at += 2 if words[at] in valued else 1
    return at + (name in _TAKE_AN_OPERAND)
