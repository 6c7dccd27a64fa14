"""Finds a folder's project on this machine's disk.

It reads git's own files and starts no `git`: that is quick enough for a status line, and runs nothing that a
repository has configured. A submodule or a nested repository is a project of its own, as it is to git.
"""

import os
import re

from ledger.project import Project

_MOST_BYTES = 1 << 16
_BRANCH = re.compile(r"ref: refs/heads/([^.\s]\S*)")
_WORKTREE = re.compile(r'^\s*worktree\s*=\s*"?(.*?)"?\s*$', re.MULTILINE)


def here() -> Project:
    """The project of the current folder. One that has been deleted is in none."""
    try:
        return project_of(os.getcwd())
    except OSError:
        return Project("")


def project_of(folder: str) -> Project:
    """Anything but a path on this machine, such as a name that a client sends, stands for itself."""
    if not os.path.isabs(folder) or folder.startswith(("//", "\\\\")) or "\0" in folder:
        return Project(folder)
    folder = top = _real(folder)
    home = _real(os.path.expanduser("~"))
    # A home folder may be a repository of dotfiles, and what lies below it is no part of that.
    while top == folder or top != home:
        if common := _common_folder(top):
            return Project(*map(_text, (folder, top, _main_checkout(common))))
        if top == (top := os.path.dirname(top)):
            return Project(_text(folder))
    return Project(_text(folder), home=_text(home))


def branch_in(checkout: str) -> str:
    """Empty if no branch is checked out there."""
    found = _BRANCH.fullmatch(_read(os.path.join(_git_folder(checkout), "HEAD"))) if checkout else None
    return _text(found[1]) if found else ""


def _git_folder(checkout: str) -> str:
    own = os.path.join(checkout, ".git")
    pointer = _read(own)
    return os.path.join(checkout, pointer.removeprefix("gitdir: ")) if pointer.startswith("gitdir: ") else own


def _common_folder(checkout: str) -> str:
    """Where git keeps what all worktrees share, if this folder is the top of one."""
    own = _git_folder(checkout)
    if not os.path.isfile(os.path.join(own, "HEAD")):
        return ""
    return _real(os.path.join(own, _read(os.path.join(own, "commondir"))))


def _main_checkout(common: str) -> str:
    if _common_folder(above := os.path.dirname(common)) == common:
        return above
    # A submodule's files are kept in the repository above it. A bare repository has no checkout.
    found = _WORKTREE.search(_read(os.path.join(common, "config")))
    return _real(os.path.join(common, found[1])) if found else common


def _read(path: str) -> str:
    """Empty unless it is an ordinary file: reading a pipe would never end."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(_MOST_BYTES).replace(b"\0", b"")).strip()
    except OSError:
        return ""


def _real(path: str) -> str:
    try:
        return os.path.realpath(path)
    except (OSError, ValueError):
        return path


def _text(path: str) -> str:
    """A name that is not UTF-8 is spelled as a base URL's folder is."""
    return path.encode(errors="surrogateescape").decode(errors="replace")
