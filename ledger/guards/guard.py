"""A guard as it is stored. Loading a session needs this, and none of the tables."""

from collections.abc import Iterable

from msgspec import Struct


class Ban(Struct, frozen=True, omit_defaults=True):
    action: str
    """A name from `actions.ACTIONS`."""
    targets: tuple[str, ...] = ()
    """Globs of what it must not be done to. Without any, it must not be done at all."""
    but: tuple[str, ...] = ()
    """Globs of what it may be done to after all."""
    ask: bool = False
    """The user only wants to be asked first."""
    proposed: bool = False
    """The extractor read it, in words that the tables cannot."""
    hold: bool = False
    """It was said for the moment, so it counts only in its own turn."""


class Guard(Struct, frozen=True, omit_defaults=True):
    """The first four fields are the keys of a policy file, and all that older ledgers hold."""

    paths: tuple[str, ...] = ()
    """Globs of paths that must not be written. A folder covers what is under it."""
    commands: tuple[str, ...] = ()
    """Commands that must not be run. Each word is a glob, and options may come in any order."""
    tools: tuple[str, ...] = ()
    """Globs of tools that must not be called."""
    confirm_tools: tuple[str, ...] = ()
    """Globs of tools that need a user turn first."""
    others: tuple[Ban, ...] = ()
    block: bool = False
    """Its policy wants a breach stopped, whatever the `guard` setting says."""

    @classmethod
    def of(cls, bans: Iterable[Ban]) -> "Guard | None":
        keyed: dict[str, tuple[str, ...]] = {"write": (), "run": (), "call": ()}
        others = []
        for ban in dict.fromkeys(bans):
            if ban.action in keyed and ban.targets and ban == Ban(ban.action, ban.targets):
                keyed[ban.action] = tuple(dict.fromkeys(keyed[ban.action] + ban.targets))
            else:
                others.append(ban)
        guard = cls(keyed["write"], keyed["run"], keyed["call"], others=tuple(others))
        return guard if guard.bans else None

    @property
    def bans(self) -> tuple[Ban, ...]:
        keyed = (
            Ban("call", self.tools),
            Ban("call", self.confirm_tools, ask=True),
            Ban("write", self.paths),
            Ban("run", self.commands),
        )
        return (*(ban for ban in keyed if ban.targets), *self.others)
