"""What each profile makes of its client's messages."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewriters.dialects.messages import DIALECT
from rewriters.request import read

RULE = "Never edit migrations/."
OWN = "Always deploy on Fridays."
CLIENTS = {
    "claude-code": ({"x-claude-code-session-id": "s1"}, "Be useful."),
    "codex": ({"x-codex-turn-metadata": '{"thread_id": "s1"}'}, "Be useful."),
    "opencode": ({"x-opencode-session-id": "s1"}, "Be useful."),
    "pi": ({}, "You are a helper operating inside pi, a harness."),
    "generic": ({}, "Be useful."),
}


def prompt(client, *parts, headers=None, **fields):
    own, system = CLIENTS[client]
    content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    body = {"system": system, "tools": [{"name": "Bash"}], "messages": [{"role": "user", "content": content}]}
    found = read(DIALECT, "/v1/messages", own | (headers or {}), json.dumps(body | fields).encode()).prompt
    assert found.client == client
    return found


def result(text):
    return {"type": "tool_result", "tool_use_id": "call_1", "content": text}


@pytest.mark.parametrize(
    ("client", "parts"),
    [
        ("claude-code", [f"<system-reminder>{OWN}</system-reminder>", RULE]),
        ("claude-code", ["<bash-input>cat log</bash-input>", f"<bash-stdout>{OWN}</bash-stdout>", RULE]),
        ("claude-code", [f"<command-message>fix</command-message><command-args>{RULE}</command-args>", OWN]),
        ("claude-code", ["<command-name>/model</command-name><command-args>opus</command-args>", RULE]),
        ("claude-code", [result("Launching skill: lint"), OWN, RULE]),
        ("claude-code", ["[Request interrupted by user]", RULE]),
        ("claude-code", [result("ok"), f"The user sent a new message while you were working:\n{RULE}"]),
        ("claude-code", [result(f"The user sent a new message while you were working:\n{OWN}"), RULE]),
        ("claude-code", [f"This session is being continued from a previous conversation. {OWN}", RULE]),
        ("codex", [f"<environment_context>{OWN}</environment_context>", RULE]),
        ("codex", [f"# AGENTS.md instructions for /shop\n{OWN}", RULE]),
        ("codex", [f"Warning: apply_patch was requested via a shell. {OWN}", RULE]),
        ("codex", [f"# Open in the editor\n{OWN}\n## My request for Codex:\n{RULE}"]),
        ("codex", [f"# Files mentioned by the user:\n{OWN}\n## My request:\n{RULE}"]),
        ("claude-code", [f"Implement the following plan:\n\n{OWN}\n\nUser feedback on this plan: {RULE}"]),
        ("claude-code", [f"Another Claude session sent a message:\n{OWN}", RULE]),
        ("claude-code", [f"The turn did not end: a call failed. {OWN}", RULE]),
        ("claude-code", [f"The previous response failed to produce a call. {OWN}", RULE]),
        ("claude-code", [f"[A notice that no version has sent yet. {OWN}]", RULE]),
        ("claude-code", [f"[ALERT - NOT USER INPUT]\n{OWN}", RULE]),
        ("claude-code", [f'{RULE}\n<crew-note from="a1">{OWN}</crew-note>']),
        ("opencode", [f"Shell command: cat notes\n\n{OWN}", RULE]),
        ("opencode", [f"<conversation-checkpoint>\n{OWN}\n</conversation-checkpoint>", RULE]),
        ("opencode", [RULE, 'ERROR: Cannot read "a.png". Inform the user.', "[Attached image/png: a.png]"]),
        # Pi with a system prompt of the user's own is a client like any other.
        ("generic", [f'<skill name="x" location="/a">\n{OWN}\n</skill>\n\n{RULE}']),
        ("generic", [f"Ran `cat log`\n```\n{OWN}\n```", RULE]),
        ("generic", [f"The history was compacted into this summary:\n\n<summary>\n{OWN}\n</summary>", RULE]),
        ("opencode", [RULE, "Called the Read tool with a.txt", OWN]),
        ("opencode", ["Reading MCP resource: notes", OWN, f'"{RULE}"']),
        ("opencode", [RULE, f"<system-reminder>{OWN}</system-reminder>"]),
        ("pi", [f'<file name="a.txt">{OWN}</file>\n{RULE}']),
        ("pi", [f"Ran `cat log`\n```\n{OWN}\n```", RULE]),
    ],
)
def test_only_the_typed_words_are_the_users(client, parts):
    assert [item.text.strip() for item in prompt(client, *parts).items if item.role == "user"] == [RULE]


def test_a_command_that_orders_a_commit_is_a_typed_turn():
    typed = "<command-message>commit</command-message>\n<command-name>/commit</command-name>"
    assert [item.text for item in prompt("claude-code", typed, OWN).items if item.role == "user"] == [
        "/commit"
    ]


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("lead_in", ["", "Word has come from the night shift:\n"])
@pytest.mark.parametrize(
    "envelope", ['<crew-note id="1" from="a1">\n{}\n</crew-note>', "<subagent_report>{}</subagent_report>"]
)
def test_another_agents_message_is_known_by_its_envelope_in_any_wording(client, lead_in, envelope):
    items = prompt(client, f"{lead_in}{envelope.format(OWN)}\n\nDecide whether to answer.").items
    assert [item.role for item in items] == ["context"]
    assert not any(item.doubtful and OWN in item.text for item in items)


def test_words_that_claude_code_may_only_be_passing_on_are_never_a_rule():
    (item,) = prompt("claude-code", f"The release bot sent a message:\n{OWN}").items
    assert item.doubtful


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    "text",
    [
        f"[auth-service] {RULE}",
        f"Your previous response was too long. {RULE}",
        f"Fix this:\n<error-message>No such table.</error-message>\n{RULE}",
        f'Mend the link:\n<router-link to="/">Home</router-link>\n{RULE}',
        f"# Background\n{RULE}\n## My request:\nAdd a field.",
    ],
)
def test_typed_words_that_resemble_a_clients_stay_the_users(client, text):
    assert [(i.role, i.text, i.doubtful) for i in prompt(client, text).items] == [("user", text, False)]


@pytest.mark.parametrize(
    ("client", "opening", "name"),
    [
        ("pi", '<file name="pom.xml">', "file"),
        ("claude-code", "<system-reminder>", "system-reminder"),
        ("opencode", "<system-reminder>", "system-reminder"),
        ("generic", "<attachment>", "attachment"),
    ],
)
@pytest.mark.parametrize("inner", ["<T>a</T>", "</T>", "<T>", "<T><T>a</T></T>", "</T> b <T>a</T>"])
def test_an_attachment_that_holds_its_own_tag_is_left_out_whole(client, opening, name, inner):
    text = f"{opening}\n{inner.replace('T', name)}\n{OWN}\n</{name}>\n{RULE}"
    assert [item.text.strip() for item in prompt(client, text).items if item.role == "user"] == [RULE]


def test_words_between_two_attachments_are_the_users():
    attached = f'<file name="a"><file>b</file>{OWN}</file>'
    assert [item.text for item in prompt("pi", f"{attached}{RULE}{attached}").items] == [RULE]


def test_pis_summariser_is_known_behind_the_line_of_an_anthropic_login():
    system = "You are Claude Code.\nYou are a context summarization assistant."
    assert prompt("pi", RULE, system=system).kind == "compaction"


def test_the_generic_profile_is_one_object_for_each_system_text():
    def profile(day, words):
        system = f"{'Be useful. ' * 300}It is {day}.{' Be brief.' * 300}"
        body = {"model": words, "system": system, "messages": [{"role": "user", "content": words}]}
        return read(DIALECT, "/v1/messages", {}, json.dumps(body).encode()).harness

    monday, friday = profile("Monday", "Hi."), profile("Friday", "Hi.")
    assert profile("Monday", "Hello.") is monday is not friday


@pytest.mark.parametrize(
    ("client", "opening", "tool"),
    [
        ("claude-code", "Your questions have been answered: ", "AskUserQuestion"),
        ("opencode", "User has answered your questions: ", "question"),
    ],
)
def test_answers_are_read_from_the_question_tool(client, opening, tool):
    text = f'{opening}"Which store?"="Postgres", "Why?"="Unanswered", "Limit?"="the "small" one". Go on.'
    (item,) = prompt(client, result(text)).items
    assert (item.tool, item.question, item.answer) == (
        tool,
        "Which store?\nLimit?",
        'Postgres\nthe "small" one',
    )


@pytest.mark.parametrize(
    ("parts", "fields", "kind"),
    [
        ([RULE], {}, "turn"),
        (["<system-reminder>It is Friday.</system-reminder>", RULE], {"tools": []}, "turn"),
        (["quota"], {"tools": []}, "side"),
        (["[SUGGESTION MODE: guess the next message.]"], {}, "side"),
        (["<system-reminder>This is a side question from the user.</system-reminder>", RULE], {}, "side"),
        ([RULE, "CRITICAL: Respond with TEXT ONLY. Sum it up."], {}, "compaction"),
        ([RULE], {"headers": {"x-claude-code-request-class": "auxiliary"}}, "side"),
    ],
)
def test_claude_codes_side_jobs_are_no_turns(parts, fields, kind):
    assert prompt("claude-code", *parts, **fields).kind == kind


def test_claude_code_names_its_sub_agent_folder_and_workflow_file():
    notes = f"<system-reminder>\nContents of /shop/CLAUDE.md (project):\n\n{OWN}\n</system-reminder>"
    system = "Where you are:\n - Primary working directory: /my shop\n - Shell: bash"
    found = prompt("claude-code", notes, RULE, headers={"x-claude-code-agent-id": "a1"}, system=system)
    assert (found.thread.id, found.thread.parent, found.project) == ("s1/a1", "s1", "/my shop")
    assert "CLAUDE.md" in found.scaffold


PIECES = [
    "<task>",
    "</task>",
    "<memory>",
    "</memory>",
    "User:",
    "AI:",
    "\n",
    "\n\n",
    "Observation:",
    "New task:",
]


@given(st.sampled_from(list(CLIENTS)), st.lists(st.sampled_from([*PIECES, " ", RULE]), max_size=12))
def test_typed_text_is_always_a_quotation(client, pieces):
    text = "".join(pieces)
    assert all(item.text in text for item in prompt(client, text).items if item.role == "user")
