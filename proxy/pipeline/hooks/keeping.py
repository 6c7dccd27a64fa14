"""Obeys `standfast: rules …` in the chat. Those lines reach beyond their session, so they need the store."""

from collections.abc import Iterator

from ledger.contract import control, keeping
from ledger.contract.bindings import Binding, distinct
from ledger.contract.control import Control
from ledger.errors import NotAllowed, StandfastError
from ledger.language.masking import mask
from ledger.prompt import FROM_MODEL, Prompt
from ledger.sessions.events import Noticed
from ledger.sessions.session import Session
from ledger.store import declarations
from ledger.store.database import Database
from ledger.store.store import Transaction
from ledger.text import count, shortened
from ledger.turns.request_view import RequestView

_MOST_NAMED, _CHARACTERS = 12, 120


def obey_rules(transaction: Transaction, session: Session, prompt: Prompt, view: RequestView) -> bool:
    """Whether there was such a line."""
    typed = reversed(list(_just_typed(session, prompt, view)))
    lines = [line for text in typed for line in control.split(text)[0] if line.verb == "rules"]
    for line in lines:
        try:
            if not prompt.is_own_agent:
                raise NotAllowed(
                    "This client may serve several people, so its chat cannot see or change a project's rules. "
                    "Use `standfast rules` in a terminal."
                )
            with transaction.declaring() as database:
                session.emit(Noticed(f"Tell the user: {_obey(database, session, line, transaction.now)}"))
        except StandfastError as error:
            control.report_failure(session, "rules", error, transaction.now)
    return bool(lines)


def _just_typed(session: Session, prompt: Prompt, view: RequestView) -> Iterator[str]:
    """What is surely the user's own and new, latest first. An older turn may only be a history that comes back."""
    fresh = dict(session.pending_items)
    for number, sent in zip(reversed(view.numbers), reversed(prompt.items), strict=False):
        item = fresh.get(number, sent)
        if item.role in FROM_MODEL or item.role == "summary":
            return
        # A compaction request may have been the first to hold the last message.
        if item.doubtful or not (number in fresh or (sent is prompt.items[-1] and sent.text == view.typed)):
            continue
        if item.typed and item.answer == view.typed:
            yield item.answer
        # The answer to a question may be an option that the agent wrote.
        elif item.role == "user" and not item.question:
            yield item.text


def _obey(database: Database, session: Session, line: Control, now: float) -> str:
    root = keeping.root_of(session)
    own = (binding for binding in declarations.bindings(database, session.user) if not binding.path)
    here = distinct(binding for binding in own if binding.holds_in(session.project, session.located))
    verb, argument = control.rules_order(line)
    if verb == "list":
        return f"this project has {count(len(here), 'kept rule')}{_named(here)}"
    if verb == "remove":
        numbers = control.numbers_in(argument)
        if others := set(numbers) - {binding.id for binding in here}:
            raise NotAllowed(f"This project has no kept rule {min(others)}. `standfast: rules` lists them.")
        return f"standfast no longer keeps{_named(declarations.give_up(database, session.user, numbers))}"
    if verb == "add":
        wanted = [keeping.from_text(session.user, argument, root, now)]
    else:
        wanted = keeping.from_entries(
            session, control.ids_in(session, Control("rules keep", argument)), root, now
        )
    kept = [binding for binding, _ in declarations.keep(database, wanted)]
    return f"standfast now keeps, for every session in this project{_named(kept)}"


def _named(bindings: list[Binding]) -> str:
    named = [
        f'number {b.id} "{shortened(mask(b.rules[0].whole), _CHARACTERS)}"' for b in bindings[:_MOST_NAMED]
    ]
    more = ["and more, which `standfast rules` lists in a terminal"] * (len(bindings) > _MOST_NAMED)
    return f": {'; '.join(named + more)}" if named else "."
