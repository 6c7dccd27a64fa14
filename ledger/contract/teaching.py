"""What a typed turn does to the contract.

A turn is committed whole, and becomes entries when it has been read. The proxy does that reading beside the
request. Whatever needs the labels sooner calls `catch_up`.
"""

from dataclasses import replace

from ledger.contract import control
from ledger.contract.edits import enter, says_same
from ledger.contract.revising import apply_revision, inherited, standing
from ledger.contract.tasks import begin_task
from ledger.language.cutting.parts import parts_of
from ledger.language.questions import is_answer, question_for
from ledger.language.reading import Reading, read_turn
from ledger.language.statements import Statement
from ledger.sessions.entry import Change, Entry, Turn
from ledger.sessions.events import EntryChanged, EntryRestated, TurnRead, TurnTyped
from ledger.sessions.session import Session


def teach(
    session: Session,
    text: str,
    item: int,
    now: float,
    *,
    question: str = "",
    doubtful: bool = False,
    typed: bool = False,
) -> None:
    answers = bool(question or session.contract.question) and not doubtful
    # The answer to a question tool may be an option that the agent wrote.
    commands = not doubtful and (typed or session.archive.roles[item] == "user")
    controls, text = control.split(text) if commands else ([], text)
    question = question or question_for(text, session.contract.question)
    where = (
        session.contract.turns + 1,
        item,
        len(session.archive.keys),
        session.windows.number,
        session.requests,
    )
    parts = parts_of(text)
    session.emit(TurnTyped(item, answers, Turn(parts, now, *where, question, doubtful) if parts else None))
    for line in controls:
        # The turn that continues a session is read after that session's rules have come, and may change them.
        if line.verb != "continue":
            catch_up(session)
        control.obey(session, line, item, now)


def catch_up(session: Session) -> None:
    while session.contract.unread:
        turn = session.contract.unread[0]
        take_reading(session, turn, read_turn(turn, standing(session, turn)))


def take_reading(session: Session, turn: Turn, reading: Reading) -> None:
    if session.contract.unread[:1] != [turn]:
        return  # somebody who could not wait has read it
    session.emit(TurnRead())
    if reading.failure:
        message = (
            f"The reader failed ({reading.failure}), so turn {turn.number} is quoted without labels and makes "
            "no guard. Reinstall standfast."
        )
        session.alert("reader", message, turn.at)
    text, known = turn.text, _known(session, turn)
    wordings = [_wording(text, statement) for statement in reading.statements]
    for kept in (entry for entry in session.contract.in_force() if entry.is_kept and not turn.doubtful):
        known |= {words: kept for words in wordings if says_same(" ".join(words).strip(), kept.whole)}
    for name in dict.fromkeys(known[wording].id for wording in wordings if wording in known):
        session.emit(EntryRestated(name, turn.item))
    # A person who says a rule again may be going back to it, so their turn keeps its place in the order.
    if turn.doubtful and all(wording in known for wording in wordings):
        return
    entered, position = [], 0
    for number, (said, wording) in enumerate(zip(reading.statements, wordings, strict=True)):
        own = [revision for revision in reading.revisions if revision.by == number]
        # The turn is quoted whole, but a rule that is said again is listed once.
        said = (
            replace(said, kind="said") if wording in known or turn.doubtful else inherited(session, own, said)
        )
        entered.append(_enter(session, turn, said, "" if said.cut else text[position : said.start]))
        position = said.end
    for revision in reading.revisions:
        apply_revision(session, revision, entered[revision.by], turn.at)
    if goal := next((entry for entry in entered if entry.kind == "goal"), None):
        begin_task(session, goal, turn.at)
    if not (session.contract.turn_open or session.contract.question):
        spend_permissions(session, turn.at)


def _wording(text: str, statement: Statement) -> tuple[str, str]:
    return text[slice(*statement.lead)] if statement.lead else "", text[statement.start : statement.end]


def _known(session: Session, turn: Turn) -> dict[tuple[str, str], Entry]:
    """The entries that the turn may say again. A client repeats its own text with every request."""
    return {
        (entry.context, entry.text): entry
        for entry in session.contract.in_force()
        if not entry.origin and (turn.doubtful or entry.kind in ("rule", "acceptance"))
    }


def _enter(session: Session, turn: Turn, said: Statement, before: str) -> Entry:
    context, text = _wording(turn.text, said)
    opens = not turn.text[: said.start].strip()
    return enter(
        session,
        said.kind,
        text,
        turn.at,
        context=context,
        # A new request does not answer whatever the agent last offered.
        question=turn.question if opens and (said.kind != "goal" or is_answer(text)) else "",
        before=before,
        pasted=said.pasted,
        cut=said.cut,
        score=said.score,
        once=said.once,
        doubtful=turn.doubtful,
        labelled_by="encoder",
        item=turn.item,
        since=turn.since,
        turn=turn.number,
        window=turn.window,
        request=turn.request,
    )


def spend_permissions(session: Session, now: float) -> None:
    for entry in session.contract.in_force():
        if entry.once:
            session.emit(
                EntryChanged(entry.id, Change("done", "used up with its turn", now, session.contract.turns))
            )
