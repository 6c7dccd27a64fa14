"""Keeps the team's policy and each user's bindings, where every replica sees them. Each change is sealed."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from ledger.contract.bindings import Binding
from ledger.contract.declared import Declared
from ledger.errors import NotAllowed, NotFound
from ledger.store.database import Database
from ledger.store.seals import BINDINGS, POLICIES, seal

MAX_BINDINGS = 500
_FULL = (
    f"You can have {MAX_BINDINGS} kept rules and adopted files in all, and this would pass the limit. "
    "`standfast rules remove` or `standfast adopt --remove` frees one."
)


class TeamPolicy(NamedTuple):
    version: int
    actor: str
    time: float
    text: str
    rules: tuple[Declared, ...]


def revision(database: Database) -> tuple[int, int]:
    """The policy's version and the bindings' revision. It differs after any change to either."""
    sql = "SELECT (SELECT MAX(version) FROM team_policies), (SELECT MAX(revision) FROM bindings)"
    version, changes = database.rows(sql)[0]
    return version or 0, changes or 0


def team_policies(database: Database, *, limit: int, up_to: int = 2**62) -> list[TeamPolicy]:
    """Latest first."""
    sql = "SELECT version, actor, time, text, rules FROM team_policies WHERE version <= ? "
    return [
        TeamPolicy(version, actor, time / 1000, text, json.decode(rules, type=tuple[Declared, ...]))
        for version, actor, time, text, rules in database.rows(
            f"{sql} ORDER BY version DESC LIMIT ?", (up_to, limit)
        )
    ]


def team_rules(database: Database) -> tuple[Declared, ...]:
    latest = team_policies(database, limit=1)
    return latest[0].rules if latest else ()


def add_team_policy(database: Database, policy: TeamPolicy) -> None:
    row = (
        policy.version,
        policy.actor,
        int(policy.time * 1000),
        policy.text,
        json.encode(policy.rules).decode(),
    )
    database.run("INSERT INTO team_policies VALUES (?, ?, ?, ?, ?)", row)
    seal(database, POLICIES, policy.version)


def bindings(database: Database, owner: str | None) -> list[Binding]:
    """One user's, or with None everyone's."""
    mine, parameters = ("", ()) if owner is None else ("AND owner = ?", (owner,))
    rows = database.rows(f"SELECT body FROM bindings WHERE body IS NOT NULL {mine} ORDER BY id", parameters)
    return [json.decode(body, type=Binding) for (body,) in rows]


def bind(database: Database, binding: Binding) -> Binding:
    """Keep a binding, in the place of an earlier one of the same file. Call it while writing."""
    own = bindings(database, binding.owner)
    same = next((other for other in own if other.place == binding.place), None)
    if same and not binding.path:
        return same
    if not same and len(own) >= MAX_BINDINGS:
        raise NotAllowed(_FULL)
    binding = replace(binding, id=same.id if same else _next_id(database))
    _put(database, binding)
    return binding


def keep(database: Database, wanted: list[Binding]) -> list[tuple[Binding, bool]]:
    """Keep one user's rules, all or none, and say of each whether it is new. Call it while writing."""
    own, kept, first_id = bindings(database, wanted[0].owner), {}, _next_id(database)
    for binding in wanted:
        same = next(
            (other for other in own if other.project == binding.project and other.repeats(binding)), None
        )
        if not same:
            own.append(same := replace(binding, id=max(first_id, own[-1].id + 1 if own else 0)))
        kept[same.id] = same
    if len(own) > MAX_BINDINGS:
        raise NotAllowed(_FULL)
    for binding in kept.values():
        if binding.id >= first_id:
            _put(database, binding)
    return [(binding, binding.id >= first_id) for binding in kept.values()]


def give_up(database: Database, owner: str, numbers: Iterable[int]) -> list[Binding]:
    """Remove one user's kept or promoted rules, all or none. Call it while writing."""
    own = {binding.id: binding for binding in bindings(database, owner) if not binding.path}
    wanted = dict.fromkeys(numbers)
    if unknown := wanted.keys() - own.keys():
        raise NotFound(f"You keep no rule with the number {min(unknown)}. `standfast rules` lists them.")
    for number in wanted:
        remove_binding(database, number)
    return [own[number] for number in wanted]


def _next_id(database: Database) -> int:
    return int(database.rows("SELECT MAX(id) FROM bindings")[0][0] or 0) + 1


def _put(database: Database, binding: Binding) -> None:
    database.run(
        "INSERT INTO bindings VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, body = excluded.body",
        (
            binding.id,
            revision(database)[1] + 1,
            binding.owner,
            binding.session,
            json.encode(binding).decode(),
        ),
    )
    seal(database, BINDINGS, binding.id, binding.owner)


def remove_binding(database: Database, binding_id: int) -> None:
    _empty(database, "id", binding_id)


def forget_session(database: Database, session: str) -> None:
    """Erase the files that were adopted for this session alone."""
    _empty(database, "session", session)


def _empty(database: Database, column: str, value: object) -> None:
    sql = f"SELECT id, owner FROM bindings WHERE {column} = ? AND body IS NOT NULL"
    for binding_id, owner in database.rows(sql, (value,)):
        changed = (revision(database)[1] + 1, binding_id)
        database.run("UPDATE bindings SET body = NULL, revision = ? WHERE id = ?", changed)
        seal(database, BINDINGS, binding_id, owner)
