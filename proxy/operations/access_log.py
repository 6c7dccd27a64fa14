"""Who looked at whose sessions, and who changed the users, in sentences."""

from collections.abc import Mapping
from itertools import islice
from typing import Any, Literal

from typing_extensions import TypedDict

from ledger.store.team import access_records
from proxy.operations import operation, page
from proxy.operations.access import Access
from proxy.team.identity import OPERATOR
from proxy.terminal import timestamp
from proxy.times import Edge, read_time

Kind = Literal["access", "user"]

_USER_CHANGES = {
    "add": "added {user} as {role}",
    "rotate": "gave {user} a new token as {role}",
    "reinstate": "let {user} back in as {role}",
    "revoke": "revoked the token of {user}",
}
# An access is recorded before the work is done, so a change is only known to have been asked for.
_ACCESSES = {
    action: words
    for words, actions in {
        "opened": "read",
        "read the summary of": "show_session session_standing",
        "listed": "list_sessions",
        "saw the state of": "session_health",
        "read the usage of": "usage_report usage_csv",
        "looked for credentials that were sent in": "list_secrets",
        "read the rules of": "why_entry evidence_items carried_last",
        "previewed the next pin of": "preview_pin",
        "read the notes of": "list_notes note_versions",
        "read the checkpoints of": "list_checkpoints write_handoff",
        "searched": "search_history audit_grep",
        "read messages of": "read_item list_items list_windows",
        "listed the requests of": "list_requests audit_log audit_tail audit_count session_picture",
        "read a request of": "show_request request_conversation request_diff masked_body compare_requests",
        "read a request, unmasked, of": "request_body session_request_body",
        "audited": "audit_at audit_report diagnose_session",
        "exported": "audit_export audit_proof export_session",
        "tried a call against the rules of": "try_call",
        "asked to add to the rules of": "add_entry edit_entry confirm_entries adopt_file promote_entry keep_rules",
        "asked to drop rules of": "drop_entry drop_entries dismiss_entries",
        "asked to restore rules of": "restore_entry restore_entries",
        "asked to cite evidence in": "attest_entry",
        "asked to switch the pins of": "switch_pins",
        "asked to switch a guard in": "switch_guards",
        "asked to write a note in": "write_note",
        "asked to delete a note of": "delete_note",
        "previewed erasing": "forget_preview",
        "asked to erase": "forget_session",
    }.items()
    for action in actions.split()
}


class AccessReport(TypedDict):
    id: int
    time: str
    kind: str
    """`access` for a look at sessions, `user` for a change of users."""
    by: str
    action: str
    user: str | None
    """Whom it was about, or None for everyone."""
    session: str | None
    sentence: str


def sentence(line: Mapping[str, Any]) -> str:
    by, user, action = line["by"], line["user"], line["action"]
    if line["kind"] == access_records.USER:
        verb, _, role = action.partition(" ")
        role = f"{'a' if role == 'member' else 'an'} {role}"
        return f"{by} {_USER_CHANGES[verb].format(user=user, role=role)}."
    what = f"{user}'s session {line['session']}" if line["session"] else f"{user or 'everyone'}'s sessions"
    if action in _ACCESSES:
        return f"{by} {_ACCESSES[action]} {what}."
    return f"{by} accessed {what} ({action.replace('_', ' ')})."


def _report(noted: access_records.AccessRecord) -> AccessReport:
    line = AccessReport(
        id=noted.id,
        time=timestamp(noted.time),
        kind=noted.kind,
        by=noted.act.by,
        action=noted.act.action,
        user=noted.user or (OPERATOR if noted.act.session else None),
        session=noted.act.session or None,
        sentence="",
    )
    line["sentence"] = sentence(line)
    return line


@operation("GET", "/access-log", shows_sessions=False)
def access_log(
    access: Access,
    limit: int = 100,
    offset: int = 0,
    by: str = "",
    user: str = "",
    session: str = "",
    kind: Kind | None = None,
    since: str = "",
    until: str = "",
) -> list[AccessReport]:
    """Who read whose sessions and who changed the users, latest first. A member sees what is about them.

    `by` is who acted and `user` whom it was about, which a look at everyone's sessions also was. `session` is
    the start of an id.
    """
    page(limit, offset)
    by, user, session = (typed.strip().lower() for typed in (by, user, session))

    def moment(typed: str, edge: Edge) -> float | None:
        return read_time(typed, edge=edge).timestamp() if typed.strip() else None

    def wanted(line: AccessReport) -> bool:
        return (
            (not by or line["by"] in (by, f"the {by}"))
            and (not user or line["user"] in (user, f"the {user}", None))
            and (line["session"] or "").startswith(session)
            and kind in (None, line["kind"])
        )

    noted = access_records.noted(access.database, access.user, moment(since, "start"), moment(until, "end"))
    return list(islice(filter(wanted, map(_report, noted)), offset, offset + limit))
