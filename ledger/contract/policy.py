"""Reads a TOML policy. A fault is reported with its file, line and cause."""

import difflib
import re
import tomllib
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal

from msgspec.structs import replace
from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError

from ledger.contract.declared import Declared, Scope
from ledger.contract.edits import MAX_ENTRY_CHARACTERS
from ledger.errors import NotAllowed
from ledger.guards.describing import flaws
from ledger.guards.guard import Guard
from ledger.guards.rules import guard_for

MAX_RULES = 200
MAX_CHARACTERS = 256_000
_HEADER = re.compile(r"[ \t]*\[\[[ \t]*[\"']?rules?[\"']?[ \t]*\]\]", re.IGNORECASE)
_KEY = re.compile(r"[\s\[\"']*+([\w.-]++)")
_PLACE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")
_PASTED = (
    ("```", "a Markdown fence: delete the line"),
    ("\xa0", "a no-break space: type a plain one"),
    ("= “", 'curly quotes: type plain ones, as in "this"'),
    ("= True", "write `true` in small letters"),
    ("= False", "write `false` in small letters"),
    (":\\", "a backslash starts an escape: put a Windows path in 'single quotes'"),
)
_SPELLINGS = {"rules": "rule", "projects": "project", "models": "model", "clients": "client", "users": "user"}


def _moment(value: object) -> object:
    """A day counts to its end. Times without a zone are in UTC, so that replicas agree."""
    try:
        if isinstance(value, str):
            value = value.strip()
            value = (date if len(value) <= 10 else datetime).fromisoformat(value)
    except ValueError:
        pass
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, date):
        return datetime.combine(value, time.max, UTC)
    raise ValueError("write a date such as 2027-03-31")


def _several(value: object) -> object:
    if value == []:
        raise ValueError("an empty list would match nothing. Name something, or leave the key out")
    return [value] if isinstance(value, str) else value


_Glob = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
_Globs = Annotated[tuple[_Glob, ...], BeforeValidator(_several), Field(max_length=100)]
_lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class _Guard(BaseModel, extra="forbid"):
    paths: _Globs = ()
    commands: _Globs = ()
    tools: _Globs = ()
    confirm_tools: _Globs = ()


class _Rule(BaseModel, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True):
    id: str = Field(pattern=r"^[\w.-]{1,64}$")
    text: str = Field(min_length=1, max_length=MAX_ENTRY_CHARACTERS)
    version: int = Field(1, ge=1, le=10**9)
    kind: Annotated[Literal["rule", "acceptance"], _lowered] = "rule"
    project: _Globs = ()
    model: _Globs = ()
    client: _Globs = ()
    user: _Globs = ()
    expires: Annotated[datetime, BeforeValidator(_moment)] | None = None
    guard: _Guard | None = None
    block: bool = False


def parse(text: str, name: str, *, home_folder: str = "", strict: bool = False) -> tuple[Declared, ...]:
    """`home_folder` is what `~` stands for in a project. A policy for many people has none.

    Only a `strict` reading refuses a guard that can never match, so that a policy in use goes on loading.
    """
    if len(text) > MAX_CHARACTERS:
        raise NotAllowed(f"{name} has more than {MAX_CHARACTERS:,} characters, the limit for a policy.")
    if not text.strip():
        # A failed save must not withdraw every rule.
        raise NotAllowed(f"{name}, line 1: the file is empty. To declare no rules, leave a # comment in it.")
    lines = text.split("\n")
    rules: dict[str, Declared] = {}
    for index, table in enumerate(_tables(text, name, lines)):
        try:
            rule = _Rule.model_validate(table)
        except ValidationError as error:
            key, cause = _cause(error)
            raise NotAllowed(f"{name}, line {_line(lines, index, key)}: {cause}") from error
        if rule.id.lower() in rules:
            cause = f"the id `{rule.id}` is taken by an earlier rule. Give each rule its own."
            raise NotAllowed(f"{name}, line {_line(lines, index, 'id')}: {cause}")
        if not home_folder and any(project.startswith("~") for project in rule.project):
            cause = '`~` is a different folder for each person. Use the folder\'s name, as in "shop".'
            raise NotAllowed(f"{name}, line {_line(lines, index, 'project')}: {cause}")
        for key, globs in rule.guard if strict and rule.guard else ():
            for flaw in flaws(Guard(**{key: globs})):
                raise NotAllowed(
                    f"{name}, line {_line(lines, index, key)}: this guard can never match. {flaw}"
                )
        declared = rules[rule.id.lower()] = _declared(rule, home_folder)
        if rule.block and not (declared.guard and declared.guard.bans):
            cause = (
                "`block` has nothing to stop, since these words make no guard. "
                'Add one, as in guard.commands = ["git push"].'
            )
            raise NotAllowed(f"{name}, line {_line(lines, index, 'block')}: {cause}")
    return tuple(rules.values())


def _tables(text: str, name: str, lines: list[str]) -> list[Any]:
    try:
        document = _respelled(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        place = _PLACE.search(str(error))
        line = int(place[1]) if place and place[1] else text.rstrip().count("\n") + 1
        written = lines[line - 1]
        cause = next((why for mark, why in _PASTED if mark in written), _PLACE.sub("", str(error)))
        raise NotAllowed(f"{name}, line {line}: this is not valid TOML ({cause}).") from error
    except RecursionError as error:
        raise NotAllowed(f"{name} nests too deeply.") from error
    except ValueError as error:
        raise NotAllowed(f"{name}: {error}.") from error
    tables = document.pop("rule", [])
    if document or not isinstance(tables, list):
        key = next(iter(document), "rule")
        cause = f"`{key}` does not belong here. A policy holds only tables that start with [[rule]]."
        raise NotAllowed(f"{name}, line {_line(lines, None, key)}: {cause}")
    if len(tables) > MAX_RULES:
        raise NotAllowed(
            f"{name}, line {_line(lines, MAX_RULES, '')}: a policy holds at most {MAX_RULES} rules."
        )
    return tables


def _spelled(key: str) -> str:
    key = key.strip().lower().replace("-", "_")
    return _SPELLINGS.get(key, key)


def _respelled(value: Any) -> Any:
    if isinstance(value, list):
        return [_respelled(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    spelled: dict[str, Any] = {}
    for key, inner in value.items():
        if _spelled(key) in spelled:
            raise ValueError(f"`{key}` is also spelled another way. Keep to one spelling")
        spelled[_spelled(key)] = _respelled(inner)
    return spelled


def _cause(error: ValidationError) -> tuple[str, str]:
    # A misspelt key also leaves one missing, and is the better thing to name.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    key = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "rule")
    match problem["type"]:
        case "missing":
            return "", f"this rule has no `{key}`."
        case "extra_forbidden" if key == "block":
            return key, "`block` belongs to the rule. Write `block = true` on a line below its `text`."
        case "model_type" if key == "guard":
            example = '`guard.commands = ["git push"]`'
            return key, f"`guard` must be a table, as in {example}. To stop a breach, add `block = true`."
        case "bool_parsing" | "bool_type":
            return key, f"`{key}` must be true or false."
        case "extra_forbidden":
            known = list((_Guard if len(problem["loc"]) > 1 else _Rule).model_fields)
            close = difflib.get_close_matches(key, known, 1)
            hint = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(known)}."
            return key, f"unknown key `{key}`. {hint}"
        case "string_pattern_mismatch":
            return key, "an `id` is up to 64 letters, digits, dots, dashes and underscores."
        case "model_type":
            return key, f"`{key}` must be a table."
        case "tuple_type":
            return key, f"`{key}` must be a text in quotes, or a list of them."
    cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return key, f"bad `{key}`: {cause.replace('String should', 'it should')}."


def _line(lines: list[str], rule: int | None, key: str) -> int:
    """Where a rule sets a key, or else where the rule starts. tomllib keeps no positions."""
    starts = [number for number, line in enumerate(lines) if _HEADER.match(line)]
    start, stop = 0, len(lines)
    if rule is not None and rule < len(starts):
        start, stop = starts[rule], [*starts, stop][rule + 1]
    for number in range(start, stop):
        if (found := _KEY.match(lines[number])) and key in map(_spelled, found[1].split(".")):
            return number + 1
    return start + 1


def _declared(rule: _Rule, home_folder: str) -> Declared:
    projects = tuple(
        home_folder + folder[1:] if folder[:2] in ("~", "~/", "~\\") else folder for folder in rule.project
    )
    expires = rule.expires.timestamp() if rule.expires else None
    implied = guard_for(rule.text) if rule.kind == "rule" else None
    guard = Guard(**rule.guard.model_dump()) if rule.guard else implied
    return Declared(
        rule.id,
        rule.text,
        rule.version,
        rule.kind,
        scope=Scope(rule.user, projects, rule.model, rule.client, expires),
        guard=guard and replace(guard, block=rule.block),
    )


def check_versions(rules: tuple[Declared, ...], earlier: list[Declared], name: str, text: str) -> None:
    """The audit names a rule by id and version, so those must never stand for two wordings."""
    known = {(rule.id, rule.version): rule for rule in earlier}
    for index, rule in enumerate(rules):
        old = known.get((rule.id, rule.version))
        if old and (old.text, old.kind) != (rule.text, rule.kind):
            free = 1 + max(version for rule_id, version in known if rule_id == rule.id)
            line = _line(text.split("\n"), index, "version")
            raise NotAllowed(
                f"{name}, line {line}: version {rule.version} of the rule `{rule.id}` says something else already. "
                f"Give it `version = {free}`."
            )
