"""Gives the ledger the tool shapes of `rewriters` and the archive of the store."""

from contextlib import suppress

from msgspec import Struct

from ledger.errors import NotFound
from ledger.evidence.observation import Action, Result
from ledger.prompt import Item
from ledger.sessions.session import Session
from ledger.store.content import archive
from ledger.store.database import Database
from rewriters.tools import read_call, read_question, read_result


class Toolbox(Struct, frozen=True):
    database: Database

    def action(self, tool: str, arguments: str) -> Action:
        return read_call(tool, arguments)

    def result(self, action: Action, result: Item) -> Result:
        return read_result(action, result.text, is_error=result.is_error, exit_code=result.exit_code)

    def question(self, arguments: str) -> str:
        return read_question(arguments)

    def archived(self, session: Session, number: int) -> str:
        waiting = session.pending_items
        if waiting and number >= waiting[0][0]:
            return waiting[number - waiting[0][0]][1].text
        with suppress(NotFound):
            return archive.text(self.database, archive.find(self.database, session, number))
        return ""
