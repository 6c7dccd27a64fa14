"""Which project a working folder belongs to. `proxy/projects.py` finds that out from the disk."""

import re
from pathlib import PurePosixPath, PureWindowsPath
from typing import NamedTuple

_USUAL_HOME = re.compile(r"/root|/(home|Users)(/[^/]+)?|.:\\Users(\\[^\\]+)?")


class Project(NamedTuple):
    """A project is a git repository with its worktrees and sub-folders, or else a plain folder."""

    folder: str
    """The working folder, with symbolic links resolved."""
    checkout: str = ""
    """The top of the worktree that holds the folder."""
    repository: str = ""
    """The main checkout, or the bare repository. It is the same for every worktree."""
    home: str = ""
    """The user's home folder, if it lies above a folder that is in no repository."""

    @property
    def root(self) -> str:
        """The folder that names the project."""
        return self.repository or self.folder

    @property
    def roots(self) -> list[str]:
        """The projects that the folder is part of, nearest first. A home folder is no project of all below it."""
        if self.repository or not self.folder:
            return [self.repository] if self.repository else []
        path = PureWindowsPath(self.folder) if self.folder[1:2] == ":" else PurePosixPath(self.folder)
        above = (str(up) for up in path.parents[:-1])
        return [
            self.folder,
            *(up for up in above if len(up) > len(self.home) and not _USUAL_HOME.fullmatch(up)),
        ]

    @property
    def in_main_checkout(self) -> str:
        """Where the folder would be, were its worktree the main one."""
        return self.repository + self.folder.removeprefix(self.checkout)

    def packed(self) -> str:
        """One text, for a server that cannot look at this disk. No path holds a NUL."""
        return "\0".join(self)


class Head(NamedTuple):
    """What the disk says of the session's checkout."""

    branch: str = ""
    folders: tuple[str, ...] = ()
    """The names by which a call may mean that checkout."""


def unpacked(named: str) -> tuple[str, Project | None]:
    """The working folder that a request names, and its project if that came along."""
    parts = named.split("\0")
    return parts[0], Project(*parts) if len(parts) == len(Project._fields) else None
