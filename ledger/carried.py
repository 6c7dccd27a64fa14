"""How a request carried an entry. Its record keeps the first letter of the way, or "-" if not in force."""

from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from ledger.contract.entry import Entry
    from ledger.sessions.session import Session

Carried = Literal["native", "pinned", "absent"]
WAYS: dict[str, Carried] = {way[0]: way for way in get_args(Carried)}


def letters_of(session: "Session", letters: str, request: int) -> str:
    """A record's letters as they would be, had the request's own turns been read before it left."""
    entries = list(session.entries.values())
    later = {entry.id for entry in entries[len(letters) :] if request and entry.request == request}
    if not later:
        return letters

    def letter(entry: "Entry", recorded: str) -> str:
        retired = any(change.by in later and change.status != "active" for change in entry.history)
        return "-" if retired else "n" if entry.id in later else recorded

    return "".join(map(letter, entries, letters.ljust(len(entries), "-"))).rstrip("-")


def carried_by_id(session: "Session", letters: str, request: int) -> dict[str, Carried]:
    pairs = zip(session.entries, letters_of(session, letters, request), strict=False)
    return {name: WAYS[letter] for name, letter in pairs if letter != "-"}
