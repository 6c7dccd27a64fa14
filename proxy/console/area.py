"""What an area of the console is made of: pages, forms and downloads, each a function of a visit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ledger.errors import NotAllowed
from proxy.operations.access import Access
from proxy.operations.console import pulse
from proxy.operations.sessions import arranged, show_session
from proxy.terminal import inert

Values = dict[str, Any]
Outcome = dict[str, Any]
Choice = TypeVar("Choice", bound=str)

ROWS = 50
MOST_SHOWN = 200_000
"""Characters of one message or body. A browser slows to a crawl on megabytes of text."""
_MOST_DIGITS = 15


@dataclass(frozen=True, slots=True)
class Visit:
    """What a page or a form is given."""

    access: Access
    path: str
    values: Mapping[str, str]
    """From the path, the query and the form."""
    zone: str
    """The browser's time zone."""
    url: str
    """The server's, as its users reach it."""

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")

    def number(self, name: str) -> int:
        text = self[name].strip() or "0"
        if not text.isdecimal() or len(text) > _MOST_DIGITS:
            raise NotAllowed(f"`{name}` must be a whole number.")
        return int(text)

    def choice(self, name: str, choices: tuple[Choice, ...]) -> Choice:
        """The first choice is the default."""
        for choice in choices:
            if self[name] in (choice, ""):
                return choice
        raise NotAllowed(f"`{name}` must be one of {', '.join(choices)}.")

    def ticked(self) -> list[str]:
        return [name.removeprefix("ticked-") for name in self.values if name.startswith("ticked-")]


Page = Callable[[Visit], Values]
Change = Callable[[Visit], Outcome]
Download = Callable[[Visit], bytes]


@dataclass(frozen=True, slots=True)
class Area:
    pages: dict[str, Page] = field(default_factory=dict)
    changes: dict[str, Change] = field(default_factory=dict)
    downloads: dict[str, Download] = field(default_factory=dict)

    def page(self, path: str) -> Callable[[Page], Page]:
        """The function gives the values of the template that has its name."""
        return lambda page: self.pages.setdefault(path, page)

    def change(self, path: str) -> Callable[[Change], Change]:
        """The function takes a posted form, and gives the `message` to tell the person, with any `undo`."""
        return lambda change: self.changes.setdefault(path, change)

    def download(self, path: str) -> Callable[[Download], Download]:
        """The function gives a file's bytes. The `download` attribute of the link names the file."""
        return lambda download: self.downloads.setdefault(path, download)


def live(visit: Visit, session: str = "") -> Values:
    """Call it before the page's data is read, so that a change between the two is never missed."""
    return {"watch": session, "pulse": pulse(visit.access, session)}


def about_session(visit: Visit, wanted: str = "") -> tuple[str, Values]:
    found = visit.access.find(wanted or visit["session"]).id
    values, report = live(visit, found), show_session(visit.access, found)
    return found, values | {"session": report, "contract": arranged(report)}


def paged(name: str, rows: list[Any], size: int, offset: int) -> Values:
    """The caller asks for one row more than a page, which tells whether another page follows."""
    return {name: rows[:size], "size": size, "offset": offset, "more": len(rows) > size}


def edited(typed: str, shown: str) -> str | None:
    """None for a field that was left alone: it showed masked text, which must not replace the real one."""
    return None if typed.strip() == inert(shown).strip() else typed


def undo(action: str, **fields: object) -> Outcome:
    """The form that takes a change back."""
    return {"undo": {"action": action, "fields": fields}}


def conflict(message: str, newer: str, offer: str, version: int) -> Outcome:
    """Nothing was saved. The dialog keeps its draft, shows what is `newer`, and offers to save `over` it."""
    return {"message": message, "conflict": {"newer": inert(newer), "offer": offer, "version": version}}
