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
        ("opencode", [RULE, "Called the Read tool with a.txt", OWN]),
        ("opencode", ["Reading MCP resource: notes", OWN, f'"{RULE}"']),
        ("opencode", [RULE, f"<system-reminder>{OWN}</system-reminder>"]),
        ("pi", [f'<file name="a.txt">{OWN}</file>\n{RULE}']),
        ("pi", [f"Ran `cat log`\n```\n{OWN}\n```", RULE]),
    ],
)
def test_only_the_typed_words_are_the_users(client, parts):
    assert [item.text.strip() for item in prompt(client, *parts).items if item.role == "user"] == [RULE]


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
