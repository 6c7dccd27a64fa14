import pytest
from msgspec import json

from ledger.sessions.events import Event
from ledger.sessions.session import Session
from tests.support.memory import Memory, assistant, in_force, user

RULE = "Never book flights before 9am."
SHORT = "The user is planning a trip."


def test_a_client_that_slides_past_its_first_message_opens_a_window_and_keeps_its_rules():
    chat = Memory()
    chat.says(f"Plan my trip. {RULE}")
    session = chat.sends([chat.history[1], user("Carry on.")])
    assert RULE in in_force(session) and session.windows.opened[-1].cause == "sliding"


def summarised():
    chat = Memory(name="")
    outline = (
        "Here is a first outline of the whole trip, with trains between all of the cities that you named."
    )
    history = [user(f"Plan my trip. {RULE}"), assistant(outline)]
    session = chat.sends(history[:1], outline)
    assert chat.sends([*history, user("Summarize this conversation.")], SHORT) is session
    return chat, session


def test_a_system_prompt_that_happens_to_hold_a_short_summary_joins_no_session():
    chat, session = summarised()
    system = {"role": "system", "content": f"You are a travel agent. {SHORT} Be brief."}
    assert chat.sends([system, user("Find me a hotel in Oslo.")]) is not session


@pytest.mark.parametrize("role", ["system", "user"])
def test_a_short_summary_links_the_window_that_follows_it_and_no_other(role):
    chat, session = summarised()
    summary = {"role": role, "content": f"Recap: {SHORT}"}
    assert chat.sends([summary, user("Go on.")]) is session
    assert chat.sends([summary, user("Find me a hotel in Oslo.")]) is not session


def test_a_note_that_trails_each_request_makes_neither_events_nor_memory_grow_faster():
    chat, history, sizes = Memory(dialect="messages"), [], []
    for number in range(90):
        history.append(user(f"ok {number}"))
        note = user(f"<environment_details>time {number}</environment_details>")
        session = chat.sends([*history, note], f"reply {number}", f"r{number}")
        history.append(assistant(f"reply {number}"))
        sizes.append(len(json.encode(session.pending[-1])))
    assert sizes[-1] < sizes[10] + 20 and len(session.windows.held) < 30

    replayed = Session(session.id)
    for event in json.decode(json.encode(session.pending), type=list[Event]):
        replayed.apply(event)
    assert replayed.windows.held == session.windows.held
    assert replayed.windows.held["r89"].numbers() == [
        *session.windows.view.numbers(),
        len(session.archive.keys) - 1,
    ]
