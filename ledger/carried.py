"""How a request carried an entry. Its record keeps the first letter of the way, or "-" if not in force."""

from itertools import islice
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from ledger.sessions.session import Session

Carried = Literal["native", "pinned", "absent"]
WAYS: dict[str, Carried] = {way[0]: way for way in get_args(Carried)}


def letters_of(session: "Session", letters: str, request: int) -> str:
    """A record's letters, with those of the entries that were cut from that request's turns after it had left."""
    later = islice(session.entries.values(), len(letters), None) if request else ()
    return (letters + "".join("n" if entry.request == request else "-" for entry in later)).rstrip("-")


def carried_by_id(session: "Session", letters: str, request: int) -> dict[str, Carried]:
    pairs = zip(session.entries, letters_of(session, letters, request), strict=False)
    return {name: WAYS[letter] for name, letter in pairs if letter != "-"}
