"""All that a session's windows held: its search, and one message in full."""

from ledger.errors import NotAllowed, NotFound
from proxy.console.area import MOST_SHOWN, ROWS, Area, Values, Visit, about_session, paged
from proxy.console.shaping import highlighted
from proxy.operations import history as archive

_LEAD = 2000

area = Area()


@area.page("/sessions/{session}/history")
def history(visit: Visit) -> Values:
    session, values = about_session(visit)
    offset, words, problem = visit.number("offset"), visit["q"].strip(), ""
    within: Values = {"window": visit.number("window") if visit["window"] else None, "offset": offset}
    try:
        if words:
            hits = archive.search_history(visit.access, session, words, limit=ROWS + 1, **within)
        else:
            hits = archive.list_items(visit.access, session, limit=ROWS + 1, **within)
    except (NotAllowed, NotFound) as error:
        hits, problem = [], str(error)
    marked = [{**hit, "parts": highlighted(hit["readable"], words)[0]} for hit in hits]
    return values | paged("hits", marked, ROWS, offset) | {"problem": problem}


@area.page("/sessions/{session}/history/{item}")
def item(visit: Visit) -> Values:
    session, values = about_session(visit)
    # A match that is far into a long message opens a page that begins shortly before it.
    at = visit.number("at")
    start = at - _LEAD if at > MOST_SHOWN - _LEAD else visit.number("offset")
    found = archive.read_item(visit.access, session, visit["item"], start, start + MOST_SHOWN, raw=False)
    paging = {"size": MOST_SHOWN, "offset": start, "more": found["stop"] < found["characters"]}
    last = archive.list_windows(visit.access, session)[-1]
    values |= {"before": None, "after": None}
    if isinstance(number := found["item_id"], int):
        values["before"] = number - 1 if number else None
        values["after"] = number + 1 if number + 1 < last["first_item"] + last["items"] else None
    opening = archive.read_item(visit.access, session, visit["item"], 0, _LEAD)["text"]
    text = archive.readable(found["text"], opening)
    pieces, sought = highlighted(found["text"] if visit["exact"] else text, visit["q"])
    return (
        values
        | paging
        | {"item": found, "pieces": pieces, "sought": sought, "escaped": text != found["text"]}
    )
