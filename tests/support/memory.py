"""The core alone, with no server and no store, for cases that need many turns or many variants."""

import json

from ledger.contract.teaching import catch_up
from ledger.prompt import Reply, item
from ledger.sessions.session import Session
from ledger.turns.placement import place
from ledger.turns.reply import Sent, take_reply
from ledger.turns.request import take_turn
from proxy.pipeline.toolbox import Toolbox
from rewriters.dialects import DIALECTS
from rewriters.request import read


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


class Memory:
    """A directory of sessions, and a client that talks to it."""

    def __init__(self, name="chat", dialect="chat"):
        self.sessions, self.history = {}, []
        self.headers = {"x-standfast-session": name} if name else {}
        self.dialect = DIALECTS[dialect]

    def marked(self, marks):
        return [s for s in reversed(self.sessions.values()) if not set(marks).isdisjoint(s.pending_marks)]

    def session(self, session_id):
        return self.sessions.get(session_id)

    def create(self):
        session = Session(f"s{len(self.sessions)}")
        self.sessions[session.id] = session
        return session

    def sends(self, messages, reply="I am working on it.", response=""):
        body = json.dumps({self.dialect.array: messages}).encode()
        prompt, tools = read(self.dialect, "/v1/x", self.headers, body).prompt, Toolbox(None)
        session = place(prompt, self, "", 1.0)
        if prompt.kind == "turn":
            take_turn(session, prompt, tools, 1.0)
        said = item("assistant", reply) if isinstance(reply, str) else reply
        answer = Reply("complete", response, (said,), ends_turn=said.role != "call")
        take_reply(session, prompt, Sent.of(session, chains=bool(response), warns=True), answer, tools, 1.0)
        catch_up(session)
        return session

    def says(self, *turns):
        for turn in turns:
            reply = f"This is reply {len(self.history)}."
            session = self.sends([*self.history, user(turn)], reply)
            self.history += [user(turn), assistant(reply)]
        return session

    def rewinds(self, turns, text="Try something else."):
        """One request from an earlier point. The next `says` returns to the whole history."""
        return self.sends([*self.history[: 2 * turns], user(text)])


def in_force(session):
    return [entry.text for entry in session.contract.in_force()]


def entries_of(turn):
    """What the ledger makes of one typed turn."""
    return list(Memory().says(turn).contract.entries.values())


def labelled(session):
    return [entry.text for entry in session.contract.in_force() if entry.kind in ("rule", "acceptance")]
