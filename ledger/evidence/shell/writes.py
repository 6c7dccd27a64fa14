"""Which files a command changes, as far as its words tell."""

import posixpath
import re
from collections.abc import Collection, Sequence
from itertools import islice, pairwise

from ledger.evidence.observation import MAX_EXCERPT, FileChange, How
from ledger.evidence.shell.commands import Command, locate

ANYWHERE = "."
"""Stands for changes to files that the command does not name."""
MAX_PATHS = 200

_PATCHED = re.compile(r"\n\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\n]{1,1024})")
_SECTION = re.compile(r"\n\*\*\* (Add|Update|Delete) File: ([^\n]{1,1024})((?:\n(?!\*\*\* )[^\n]*+)*+)")
_VERBS: dict[str, How] = {"Add": "create", "Update": "edit", "Delete": "delete"}
_DIFFED = re.compile(r"\n--- (?:a/)?([^\t\n]{1,1024}+)[^\n]*+\n\+\+\+ (?:b/)?([^\t\n]{1,1024})")
_INLINE_WRITE = re.compile(
    r"""\.write_(?:text|bytes)\(|writeFile|File\.write|\.unlink\(|os\.(?:remove|rename|replace)\("""
    r"""|shutil\.(?:move|copy|rmtree)|open\([^\n]{1,200}?,\s?(?:mode=)?["'](?:[wax]|r\+)"""
)
_INLINE_PATH = re.compile(
    r"""open\(["']([^"'\n]{1,300})["'],\s?(?:mode=)?["'][wax]|Path\(["']([^"'\n]{1,300})["']\)\.write_"""
    r"""|writeFile(?:Sync)?\(["']([^"'\n]{1,300})["']"""
)
_INLINE_DELETE = re.compile(
    r"""(?<![\w'"])(?:shutil\.rmtree|os\.(?:remove|unlink)|(?:rm|rmdir|unlink)Sync|FileUtils\.rm_rf?)"""
    r"""\((?:["']([^"'\n]{1,300})["'])?"""
)
_MAX_CODE = 20_000
_IN_PLACE = re.compile(r"-[nErspalw0-9]*i.*|--in-place.*")
_VALUED = {
    "truncate": ("-s", "-r"),
    "touch": ("-d", "-t", "-r"),
    "install": ("-m", "-o", "-g"),
    "rsync": ("-e", "--exclude", "--include"),
}
_EVERY_OPERAND = frozenset({"rm", "rmdir", "unlink", "shred", "touch", "truncate", "tee", "sponge"})
_LOOK_ONLY = frozenset({"--check", "--check-only", "--diff", "--dry-run", "--help", "-h", "--version"})
_FORMATTERS = frozenset(
    {"black", "isort", "rustfmt", "ruff format", "cargo fmt", "go fmt", "deno fmt", "dotnet format"}
    | {"terraform fmt", "mix format", "dart format"}
)
_FIXERS = {
    **dict.fromkeys(("gofmt", "goimports", "gofumpt", "shfmt"), ("-w",)),
    **dict.fromkeys(("clang-format", "autopep8", "yapf", "autoflake", "yq"), ("-i", "--in-place")),
    **dict.fromkeys(("ruff", "eslint", "stylelint", "golangci-lint", "cargo", "biome"), ("--fix", "--write")),
    "prettier": ("--write", "-w"),
    "rubocop": ("-a", "-A", "--autocorrect"),
}
_FORMATTER_VALUES = (
    "--config",
    "-c",
    "-l",
    "--line-length",
    "--exclude",
    "--ignore-path",
    "--select",
    "--ext",
)
_SUBCOMMANDS = frozenset({"check", "format", "fmt", "lint", "run", "clippy"})
_TASK_RUNNERS = frozenset({"make", "just", "task", "npm", "pnpm", "yarn", "bun"})
_FIXING_TASK = re.compile(r"format|fmt|fix|(?:lint|format)[:_-](?:fix|write)")
_GIT_REWRITES = frozenset({"merge", "rebase", "pull", "cherry-pick", "revert", "am", "clean"})


def patched_paths(patch: str) -> list[str]:
    """The files named by an `apply_patch` envelope or a unified diff."""
    patch = "\n" + patch
    paths = _PATCHED.findall(patch) or [path for pair in _DIFFED.findall(patch) for path in pair]
    return [path.strip() for path in dict.fromkeys(paths) if path != "/dev/null"][:MAX_PATHS]


def patch_changes(patch: str) -> list[FileChange]:
    """What an `apply_patch` envelope does to each file."""
    changes = []
    for verb, path, body in islice((found.groups() for found in _SECTION.finditer(f"\n{patch}")), MAX_PATHS):
        lines = body[:MAX_EXCERPT].splitlines()
        old, new = ("\n".join(line[1:] for line in lines if line[:1] in (sign, " ")) for sign in "-+")
        changes.append(FileChange(_VERBS[verb], path.strip(), old, new))
    return changes


def written_by(command: Command) -> list[str]:
    """The paths that a command writes, moves or deletes."""
    named = _named(command) if command.argv else []
    paths = [*command.outputs, *(p if p == ANYWHERE else locate(command.folder, p) for p in named if p)]
    return [path for path in paths[:MAX_PATHS] if not path.startswith("/dev/")]


def deleted_by(command: Command) -> list[str]:
    """The paths that are deleted, with everything under them."""
    program, *words = command.argv or ("",)
    if program == "git":
        verb, *words = without_git_options(words) or [""]
        program = f"git {verb}" if {"--cached", "-n"}.isdisjoint(words) else ""
    if not _LOOK_ONLY.isdisjoint(words):
        return []
    paths = ["".join(found) or ANYWHERE for found in _INLINE_DELETE.findall(inline_code(command))]
    match program:
        case "rm" | "rmdir" | "unlink" | "shred" | "trash" | "rimraf" | "git rm":
            paths = operands(words)
        case "git clean":
            paths = operands(words, ("-e",)) or [ANYWHERE]
        case "find" | "xargs" if not {"-delete", "rm"}.isdisjoint(words):
            paths = _for_each(program, words)
            # What feeds `xargs rm` may say which files are meant.
            if program == "xargs" and command.source and command.source.program == "find":
                paths = _for_each("find", (*command.source.argv[1:], "rm"))
        case "apply_patch" | "applypatch":
            changes = patch_changes(command.document or "\n".join(words))
            paths = [change.path for change in changes if change.how == "delete"]
    return [path if path == ANYWHERE else locate(command.folder, path) for path in paths]


def moved_by(command: Command) -> list[str]:
    match command.argv:
        case ("mv", *words) | ("git", "mv", *words):
            return [locate(command.folder, path) for path in operands(words, ("-t",))[:-1]]
    return []


def formats(command: Command) -> bool:
    program, *words = command.argv or ("",)
    if not _LOOK_ONLY.isdisjoint(words):
        return False
    if program in _TASK_RUNNERS:
        return "--fix" in words or any(map(_FIXING_TASK.fullmatch, words[:2]))
    named = program in _FORMATTERS or " ".join(command.argv[:2]) in _FORMATTERS
    return named or any(option in words for option in _FIXERS.get(program, ()))


def inline_code(command: Command) -> str:
    """The program that an interpreter is given in the line itself."""
    if command.program not in ("python", "node", "ruby", "perl"):
        return ""
    return "\n".join([*_value(command.argv, "-c", "-e"), command.document])[:_MAX_CODE]


def without_git_options(words: Sequence[str]) -> Sequence[str]:
    """What follows `git`, from the subcommand on."""
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in ("-C", "-c", "--git-dir", "--work-tree") else 1
    return words[at:]


def operands(words: Sequence[str], valued: Collection[str] = ()) -> list[str]:
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if word[:1] not in ("-", "") and before not in valued][:MAX_PATHS]


def _value(words: Sequence[str], *options: str) -> list[str]:
    return [word for before, word in pairwise(words) if before in options]


def _named(command: Command) -> list[str]:
    program, *words = command.argv
    if not _LOOK_ONLY.isdisjoint(words):
        return []
    if program in _EVERY_OPERAND:
        return operands(words, _VALUED.get(program, ()))
    match program:
        case "cp" | "mv" | "ln" | "install" | "rsync":
            return _copied(program, words)
        case "sed" | "gsed" | "perl" if any(map(_IN_PLACE.fullmatch, words)):
            scripts = ("-e", "-f", "--expression", "-pe", "-ne")
            return operands(words, scripts)[0 if _value(words, *scripts) else 1 :] or [ANYWHERE]
        case "git":
            return _git(words, command.document)
        case "apply_patch" | "applypatch" | "patch":
            return patched_paths(command.document or "\n".join(words)) or [ANYWHERE]
        case "dd":
            return [word[3:] for word in words if word.startswith("of=")]
        case "curl":
            return [path for path in _value(words, "-o", "--output") if path != "-"]
        case "find" | "xargs":
            return _for_each(program, words)
        case "python" | "node" | "ruby":
            if _INLINE_WRITE.search(code := inline_code(command)):
                return ["".join(groups) for groups in _INLINE_PATH.findall(code)] or [ANYWHERE]
    if not formats(command):
        return []
    named = [] if program in _TASK_RUNNERS else operands(words, _FORMATTER_VALUES)
    return [word for word in named if word not in _SUBCOMMANDS] or [ANYWHERE]


def _copied(program: str, words: Sequence[str]) -> list[str]:
    paths = operands(words, ("-t", *_VALUED.get(program, ()))) + _value(words, "-t")
    if len(paths) < 2:
        return []
    *sources, target = paths
    into_folder = target.endswith("/") or target == "." or len(sources) > 1 or "-t" in words
    targets = [f"{target}/{posixpath.basename(s)}" for s in sources] if into_folder else [target]
    return [*sources, *targets] if program == "mv" else targets


def _for_each(program: str, words: Sequence[str]) -> list[str]:
    """`find -delete`, `find -exec rm` and `xargs sed -i` change files that only they know."""
    edits = not {"sed", "perl"}.isdisjoint(words) and any(map(_IN_PLACE.fullmatch, words))
    if not edits and {"-delete", "rm", "mv"}.isdisjoint(words):
        return []
    # A name filter tells caches from sources.
    names = _value(words, "-name") if program == "find" else []
    if program == "find" and not names and words[0][:1] not in "-.":
        names = ["*"]
    return [f"{words[0] if words[0][:1] != '-' else '.'}/{name}" for name in names] or [ANYWHERE]


def _git(arguments: Sequence[str], document: str) -> list[str]:
    verb, *words = without_git_options(arguments) or [""]
    paths: list[str] = []
    match verb:
        case "rm" | "mv" if "--cached" not in words and "-n" not in words:
            paths = operands(words)
        case "restore" if "--worktree" in words or {"--staged", "-S"}.isdisjoint(words):
            paths = operands(words, ("-s", "--source"))
        case "checkout" if "--" in words:
            paths = words[words.index("--") + 1 :]
        case "checkout" | "switch":
            # A new branch from here changes no file. A lone word is a branch, unless it has an extension.
            names = operands(words, ("-b", "-B", "-c", "-C"))
            files = [word for word in names if posixpath.splitext(word)[1][1:].isalpha()]
            paths = files or ([ANYWHERE] if names or words == ["-"] else [])
        case "apply" if "--stat" not in words and "--cached" not in words:
            paths = patched_paths(document) or [ANYWHERE]
        case "stash" if words[:1] not in (["list"], ["show"], ["drop"], ["clear"]):
            paths = [ANYWHERE]
        case "reset" if "--hard" in words:
            paths = [ANYWHERE]
        case _ if verb in _GIT_REWRITES and "-n" not in words:
            paths = [ANYWHERE]
    folder = arguments[1] if len(arguments) > 1 and arguments[0] == "-C" else ""
    return [path if path == ANYWHERE else locate(folder, path) for path in paths]
