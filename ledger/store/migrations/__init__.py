"""The schema, as numbered steps: a module `mNNN_name.py` with `STATEMENTS`. A released step never changes.

Each database fills in its own words for {bytes}, {serial} and {compact}.
"""

import importlib
import pkgutil

from ledger.errors import LedgerError, LedgerTooNew
from ledger.store.databases.database import Database

STEPS = {int(module.name[1:4]): module.name for module in pkgutil.iter_modules(__path__)}
SCHEMA = max(STEPS)


def migrate(database: Database, types: dict[str, str]) -> bool:
    """Bring the schema up to date, and say whether that took any step."""
    try:
        if _taken(database) == STEPS.keys():
            return False
    except LedgerTooNew:
        raise
    except LedgerError:
        pass  # a new database; any other fault shows again below
    with database.writing():
        database.run("CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)")
        for number in sorted(STEPS.keys() - _taken(database)):
            for statement in importlib.import_module(f"{__name__}.{STEPS[number]}").STATEMENTS:
                database.run(statement.format(**types))
            database.run("INSERT INTO migrations VALUES (?)", (number,))
    return True


def _taken(database: Database) -> set[int]:
    numbers = {row[0] for row in database.rows("SELECT number FROM migrations")}
    check_not_newer(database, max(numbers, default=0))
    return numbers


def check_not_newer(database: Database, found: int) -> None:
    # A newer schema may retire entries in ways this release cannot see,
    # so reading on could pin a rule that the user has withdrawn.
    if found > SCHEMA:
        raise LedgerTooNew(
            f"The ledger at {database.where} has schema {found}, but this release reads up to "
            f"{SCHEMA}. Upgrade standfast, or set STANDFAST_HOME to another folder."
        )
