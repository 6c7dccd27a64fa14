"""`standfast audit proof`, and checking its file. A check opens no home, no ledger and no connection."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import to_builtins
from rich.text import Text
from typer import Exit, Option

from ledger.errors import NotAllowed
from ledger.store.audit import proofs
from ledger.store.audit.verification import Head
from ledger.text import count
from ledger.words import origin_words
from proxy.cli.arguments import SESSION_HELP
from proxy.cli.calling import call
from proxy.cli.export import destination
from proxy.cli.output import STYLES, errors, exit_if_json, heading, say, text
from proxy.operations.proofs import audit_proof
from proxy.terminal import inert, timestamp
from proxy.times import read_time, spelled_locally


def proof(
    at: Annotated[str, Option(metavar="TIME", help='"wednesday 3pm", "2h ago", ISO.')] = "now",
    rule: Annotated[str, Option(metavar="TEXT", help="Some of its words, or its id.")] = "",
    user: Annotated[str, Option(help="On a team: one user's sessions only.")] = "",
    session: Annotated[str, Option("--session", "-s", help=SESSION_HELP)] = "",
    head: Annotated[str, Option(help="End at this head, for a smaller file. Default: the present one.")] = "",
    output: Annotated[Path, Option("--output", "-o", help="A file, or - for standard output.")] = Path(
        "standfast-proof.json"
    ),
) -> None:
    """Save the answer of `audit --at` as a proof that `audit verify FILE` checks on any machine."""
    written = call(audit_proof, read_time(at).isoformat(), rule, session, user=user, head=head)
    with destination(None if output == Path("-") else output) as file:
        file.write(written)
    if output != Path("-"):
        made = json.loads(written)
        answers = count(len(made["answers"]), "answer")
        note = (
            f"Wrote a proof of {answers} to {output}. `standfast audit verify FILE` checks it on any machine.\n"
            "It holds what was typed in those sessions, with credentials masked. Of other sessions it tells only "
            "who was at work, and when."
        )
        if made["copies"]:
            note += (
                "\nIt has masked copies, which an earlier head may not cover. Take a head now, and keep it."
            )
        errors.print(inert(note), soft_wrap=True)


def verify_proof(path: Path, heads: Sequence[Head], *, as_json: bool) -> None:
    try:
        checked = proofs.check(_read(path), heads)
    except NotAllowed as error:
        raise NotAllowed(f"{path} cannot be checked. {error}") from error
    except proofs.Unproven as error:
        exit_if_json(as_json, {"whole": False, "fault": str(error)}, failed=True)
        say(text("The proof does not hold.", "bold red"), " ", text(str(error)))
        raise Exit(1) from error
    found, (shows, lacks) = checked.proof, _reach(checked)
    report = {
        "whole": True,
        "fault": None,
        "time": timestamp(checked.time / 1000),
        "asked": timestamp(found.time / 1000),
        "answers": [to_builtins(one.stated) | {"answer": one.answer.words} for one in checked.answers],
        "head": found.head,
        "tied": checked.anchor is not None,
        "masked_copies": sorted(found.copies),
        "proves": shows,
        "does_not_prove": lacks,
    }
    exit_if_json(as_json, report)
    if checked.anchor:
        say("The proof holds, and is tied to the head that you kept.", style="bold green")
    else:
        say(
            text("The proof holds only in itself.", "bold yellow"), " Anyone can make up a chain: add --head."
        )
    if checked.time < found.time:
        say(
            f"It was asked about {_when(found.time)}, but it reaches only to its last record, which is earlier."
            + " That makes no difference if you took the head after the time asked." * bool(checked.anchor),
            style="yellow",
        )
    heading(f"At {_when(checked.time)}")
    for stated, answer, turn in checked.answers:
        owner, origin = (
            f" of {stated.user}" if stated.user else "",
            f" ({origin_words(stated.origin)})" if stated.origin else "",
        )
        say(text(f"Session {stated.session}{owner}, {stated.entry}{origin}: {stated.text}"))
        say("  ", text(answer.words, STYLES.get(answer.verdict, "yellow")))
        if turn:
            say(Text(f"  The last turn by then was its request {turn.number} (id {turn.id}).", "dim"))
    for title, lines in (("It proves", shows), ("It does not prove", lacks)):
        heading(title)
        for line in lines:
            say(f"- {line}")
    say(f"\nHead: {found.head}", wrap=False)


def _read(path: Path) -> str:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(proofs.LARGEST + 1)
        if len(data) > proofs.LARGEST:
            raise NotAllowed(f"It is over {proofs.LARGEST >> 20} MiB, and no proof is.")
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise NotAllowed(f"{error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise NotAllowed("It is not Unicode text. Copy the proof again, without converting it.") from error


def _when(milliseconds: int) -> str:
    return spelled_locally(timestamp(milliseconds / 1000))


def _reach(checked: proofs.Checked) -> tuple[list[str], list[str]]:
    """What the proof shows, and what it does not."""
    found, anchor = checked.proof, checked.anchor
    first, last = found.links[0], checked.last
    shows = [
        f"Records {first.seq:,} to {last.seq:,} form one hash chain, and each answer was worked out anew from "
        f"{len(found.bodies) + len(found.copies):,} of them."
    ]
    lacks = []
    if anchor:
        shows.append("That chain leads to the head that you kept, so it has not been rewritten since.")
    else:
        lacks.append(
            "That the chain is the ledger's own: anyone can make up a chain. To tie it, add --head with what "
            "`standfast audit head` printed after that time."
        )
    if checked.seal:
        lacks.append(
            f"That the masked copies of records {', '.join(map(str, sorted(found.copies)))} are faithful. They stand "
            "in for records that hold a credential or a note, and can give a rule's words and history. The ledger "
            f"vouched for them on {_when(checked.seal.time)}, so no earlier head covers them."
        )
    if last.time < found.time:
        lacks.append(
            f"That nothing was sent between {_when(last.time)}, where the chain ends, and the time asked."
        )
    lacks += [
        "Anything of other rules and sessions: an answer can be taken out of a proof without a trace.",
        "That the model understood or obeyed the rule.",
        "That the machine which kept the ledger had a true clock, and recorded truly in the first place.",
    ]
    return shows, lacks
