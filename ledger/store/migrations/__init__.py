"""The schema, as numbered steps: a module `mNNN_name.py` with `STATEMENTS`. A released step never changes.

Each database fills in its own words for {bytes}, {serial} and {compact}. A step may also have a function `finish`,
for what SQL cannot do. All steps are taken in one transaction, so a process that is killed leaves none half done.
"""

import importlib
import pkgutil

from ledger.errors import LedgerError, LedgerTooNew
from ledger.store.database import Database

STEPS = {int(module.name[1:4]): module.name for module in pkgutil.iter_modules(__path__)}
SCHEMA = max(STEPS)


def migrate(database: Database, types: dict[str, str]) -> None:
    """Bring the schema up to date."""
    try:
        if _taken(database) == STEPS.keys():
            return
    except LedgerTooNew:
        raise
    except LedgerError:
        pass  # a new database; any other fault shows again below
    with database.writing():
        database.run("CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)")
        for number in sorted(STEPS.keys() - _taken(database)):
            step = importlib.import_module(f"{__name__}.{STEPS[number]}")
            for statement in step.STATEMENTS:
                database.run(statement.format(**types))
            if hasattr(step, "finish"):
                step.finish(database)
            database.run("INSERT INTO migrations VALUES (?)", (number,))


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
