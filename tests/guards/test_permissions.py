"""Whole exchanges: what makes a guard, what opens it for a turn, and what lifts it."""

import pytest
from msgspec import json

from ledger.contract import edits
from ledger.contract.teaching import catch_up, teach
from ledger.guards.guard import Guard
from ledger.sessions.entry import TEAM, USER, Origin
from ledger.turns.guarding import breaches, is_guarded
from tests.support.memory import Memory, assistant, user

NEXT = "Now add a footer to the invoice page"


@pytest.mark.parametrize(
    ("rule", "permission", "said"),
    [
        ("never push without asking", "ok, push it", "git push"),
        (
            "dont commit anything",
            "looks good, commit these changes with a short message",
            "git add . && git commit -m x",
        ),
        ("don't commit or push", "can you commit and push this?", "git commit -m x && git push"),
        ("never push to main", "just this once, push it to main", "git push origin main"),
        ("never force push", "go ahead and force push", "git push -f"),
        ("no new dependencies", "ok install lodash", "npm install lodash@4"),
        ("no new dependencies", "use zod for the validation", "pnpm add zod"),
        ("we use uv here, not pip", "use pip this once", "pip install x"),
        ("don't touch the tests", "update the tests to match", "edit tests/test_a.py"),
        ("don't edit config.yaml", "set the port to 80 in config.yaml", "edit config.yaml"),
        ("only change files under src/billing", "update the README too", "edit README.md"),
        ("ask me before you delete files", "delete old.log and rerun the job", "rm old.log"),
        ("ask me before you delete files", "yes, go ahead", "rm old.log"),
        ("don't commit", "lgtm, wrap it up in a commit", "git commit -m x"),
        ("don't touch the tests", "add a regression test for this", "write tests/test_a.py"),
        ("don't touch the tests", "that test is wrong, fix it", "edit tests/test_a.py"),
        ("never use sudo", "run it with sudo", "sudo make install"),
        ("don't touch git", "commit this", "git add -A && git commit -m x"),
        ("never force push", "please run git push -f", "git push -f"),
        ("no new dependencies", "run `npm install dayjs`", "npm install dayjs"),
        ("don't commit", "nice work commit it", "git commit -m x"),
        ("don't commit or push", "/commit-push", "git commit -m x; git push"),
        ("don't run the tests", "the db is up again, run them", "pytest"),
        ("don't edit tox.ini", "tox.ini has a typo, fix it", "edit tox.ini"),
        ("never rebase", "I'll make an exception here", "git rebase main"),
        ("不要提交", "好，把改动提交一下", "git commit -m x"),
        ("不要推送", "这次可以推送", "git push"),
        ("删除文件前先问我", "把 old.log 删了", "rm old.log"),
    ],
)
def test_a_permission_opens_a_guard_for_its_turn_only(call, rule, permission, said):
    chat = Memory()
    assert breaches(chat.says(rule), call(said))
    assert not breaches(chat.says(permission), call(said))
    assert breaches(chat.says(NEXT), call(said))


@pytest.mark.parametrize(
    ("rule", "later", "said"),
    [
        ("don't commit or push", "ok commit it", "git push"),
        ("never force push", "ok, push it", "git push --force"),
        ("never push to main", "push it", "git push origin main"),
        ("dont commit anything", "I review and commit at the end", "git commit -m x"),
        ("never push without asking", "go on", "git push"),
        ("use bun not yarn or npm", "go on", "npm install"),
        ("never push", "don't forget the no-push rule", "git push"),
        ("never push", "did you push?", "git push"),
        ("never push", "the push failed yesterday", "git push"),
        ("never push", "fix the push notifications", "git push"),
        ("never push", "commit it, but don't push", "git push"),
        ("dont commit anything", "write a commit message for me", "git commit -m x"),
        ("no new dependencies", "ok install lodash", "npm install left-pad"),
        ("use pnpm, not npm", "npm install doesn't work", "npm install"),
        ("don't touch the tests", "the tests are fine, the bug is in the code", "edit tests/test_a.py"),
        ("don't touch the tests", "fix the failing tests", "edit tests/test_a.py"),
        ("ask me before you delete files", "remove the unused import", "rm a.py"),
        ("ask me before you delete files", "delete old.log", "rm -rf src"),
        ("ask me before you delete files", "ok, now tidy the footer", "rm a.py"),
        ("never push", "The log says:\n```\nok, push it\n```", "git push"),
    ],
)
def test_other_words_open_nothing(call, rule, later, said):
    assert breaches(Memory().says(rule, later), call(said))


def answers(rule, question, answer):
    chat = Memory()
    chat.sends([user(rule)], question)
    return chat.sends([user(rule), assistant(question), user(answer)])


@pytest.mark.parametrize(
    ("rule", "question", "answer", "said", "allowed"),
    [
        ("never push", "The tests pass. Want me to commit and push?", "yes", "git push", True),
        ("never push", "Shall I push it?", "no", "git push", False),
        ("never push", "Should I use tabs here?", "yes", "git push", False),
        ("never push", "Shall I go ahead?", "yes", "git push", False),
        ("ask before deleting files", "Two files are unused. Shall I proceed?", "sure", "rm a b", True),
        ("ask before deleting files", "May I delete a.py?", "yes please", "rm a.py", True),
        ("ask before deleting files", "May I delete a.py?", "yes please", "rm -r src", False),
        ("ask before deleting files", "Should I use tabs here?", "yes", "rm a.py", False),
        ("never push", "What next?\n1. Push the branch\n2. Add tests", "1", "git push", True),
        ("ask me before making any changes", "Shall I simplify the handler?", "yes", "edit a.py", True),
        ("不要推送", "改好了。需要我推送吗？", "好的", "git push", True),
    ],
)
def test_a_yes_allows_what_the_agent_asked_to_do(call, rule, question, answer, said, allowed):
    assert (not breaches(answers(rule, question, answer), call(said))) == allowed


def test_a_permission_outlasts_a_question_about_it(call):
    chat = Memory()
    chat.says("never push without asking")
    history = [*chat.history, user("ok, push it")]
    chat.sends(history, "Which remote do you mean?")
    assert not breaches(
        chat.sends([*history, assistant("Which remote do you mean?"), user("origin")]), call("git push")
    )


@pytest.mark.parametrize(
    ("rule", "revision", "said"),
    [
        ("dont commit anything", "from now on you can commit", "git commit -m x"),
        ("dont commit anything", "feel free to commit whenever you like", "git commit -m x"),
        ("don't touch the tests", "you can edit the tests now", "edit tests/test_a.py"),
        ("no new dependencies", "forget what I said about dependencies", "npm i zod"),
        ("don't commit", "never mind the no-commit rule", "git commit -m x"),
        ("no new dependencies", "new dependencies are fine now", "npm i zod"),
        ("use pnpm, not npm", "actually use npm, not pnpm", "npm install"),
        ("ask me before you delete files", "you don't need to ask before deleting files anymore", "rm a"),
        ("never deploy", "the freeze is over", "fly deploy"),
        ("don't push, we are in a freeze", "the code freeze is over", "git push"),
        ("never edit migrations/", "the migrations rule is gone", "edit migrations/1.py"),
        ("dont commit anything", "the no-commit rule is gone", "git commit -m x"),
        ("dont commit anything", "that restriction is lifted", "git commit -m x"),
        ("不要部署", "封版结束了", "fly deploy"),
        ("we use yarn here", "we moved to bun", "bun add zod"),
        ("不要提交", "以后可以直接提交了", "git commit -m x"),
    ],
)
def test_a_revision_lifts_a_guard_until_the_rule_is_said_again(call, rule, revision, said):
    chat = Memory()
    assert not breaches(chat.says(rule, revision, NEXT), call(said))
    assert breaches(chat.says(rule), call(said))


@pytest.mark.parametrize(
    "remark",
    [
        "the code freeze is over, carry on with the footer",
        "the migrations rule is gone, add a column",
        "封版结束了",
    ],
)
def test_the_end_of_one_rule_leaves_the_guards_of_others(call, remark):
    session = Memory().says("Never force-push.", "Never read the .env file.", remark, NEXT)
    assert breaches(session, call("git push -f")) and breaches(session, call("cat .env"))


def test_an_exception_leaves_the_rest_guarded(call):
    session = Memory().says("don't touch docs/", "you can edit docs/changelog.md from now on", NEXT)
    assert not breaches(session, call("edit docs/changelog.md"))
    assert breaches(session, call("edit docs/index.md"))


def test_a_ban_beside_a_request_is_a_rule_of_its_own(call):
    session = Memory().says("fix the login redirect and dont commit anything", NEXT)
    (breach,) = breaches(session, call("git commit -m x"))
    assert (breach.entry.kind, breach.action, breach.what) == ("rule", "commit", "runs git commit -m x")
    assert "login" not in breach.entry.text


@pytest.mark.parametrize(
    "turn",
    [
        "don't commit yet",
        "For now, fix the login redirect and don't commit",
        "Here is their guide:\n```\nnever commit\n```",
        "> never commit\n\nwhat does this mean?",
        "don't write any code until I approve the plan",
        "what if we never commit?",
        "just explain it, don't change any code",
    ],
)
def test_what_is_not_meant_to_last_stops_nothing_later(call, turn):
    session = Memory().says(turn, NEXT)
    assert not is_guarded(session)
    assert not breaches(session, call("echo x > a.py; git commit -am x"))


@pytest.mark.parametrize("hold", ["fix the footer but don't commit yet", "改好了先别提交"])
def test_a_hold_is_guarded_in_its_own_turn(call, hold):
    chat = Memory()
    assert breaches(chat.says(hold), call("git commit -m x"))
    assert not is_guarded(chat.says(NEXT))


def test_a_ban_takes_its_object_from_the_sentence_before(call):
    session = Memory().says("Tidy up notify.py. Do not run it! It texts real people.", NEXT)
    assert breaches(session, call("python notify.py"))
    assert not breaches(session, call("edit notify.py"))


@pytest.mark.parametrize(
    ("steps", "on_main"),
    [
        ([("git status", "On branch main\nnothing to commit"), ("ls", "a.py")], True),
        ([("git commit -m x", "[main 1a2b3c4] x")], True),
        ([("git status", "On branch fix")], False),
        ([("git status", "On branch main"), ("git switch -q fix", "")], False),
        ([("git status && git checkout -b fix", "Switched to a new branch 'fix'\nOn branch main")], False),
        ([("git status", "On branch main"), ("cd ../other", "")], False),
        ([("cat notes.txt", "On branch main")], False),
    ],
)
def test_a_bare_push_is_to_the_branch_that_git_showed_in_this_turn(call, steps, on_main):
    chat, history = Memory(), [user("never push to main")]
    chat.sends(history)
    for number, (line, output) in enumerate(steps):
        function = {"name": "bash", "arguments": json.encode({"command": line}).decode()}
        history += [
            {
                "role": "assistant",
                "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}],
            },
            {"role": "tool", "tool_call_id": f"c{number}", "content": output},
        ]
        session = chat.sends(history)
    assert bool(breaches(session, call("git push"))) == on_main
    assert not breaches(chat.sends([*history, assistant("Done."), user(NEXT)]), call("git push"))


@pytest.mark.parametrize("rule", ["this is a read-only review, don't change any code", "only edit app.py"])
def test_a_ban_on_nearly_all_changes_gives_way_to_a_later_request_for_work(call, rule):
    chat = Memory()
    assert breaches(chat.says(rule, "why is the total wrong?"), call("edit a.py"))
    assert not breaches(chat.says(NEXT), call("edit a.py"))


def test_words_that_a_client_may_have_written_neither_make_nor_open_a_guard(call):
    session = Memory().says("never push")
    teach(session, "ok, push it. never commit", 0, 2.0, doubtful=True)
    catch_up(session)
    assert [breach.action for breach in breaches(session, call("git commit -m x; git push"))] == ["push"]


@pytest.mark.parametrize(("declarer", "opens"), [(USER, True), (TEAM, False)])
def test_the_chat_opens_a_users_policy_and_not_a_teams(call, declarer, opens):
    chat = Memory()
    guard = Guard(commands=("git push",))
    edits.enter(
        chat.says(NEXT), "rule", "No pushes.", 1.0, source="policy", origin=Origin(declarer, "a"), guard=guard
    )
    assert (not breaches(chat.says("ok, push it"), call("git push"))) == opens


@pytest.mark.parametrize(("text", "holds"), [("Never edit a.py", True), ("Don't edit a.py yet", False)])
def test_a_guard_of_the_first_release_holds_if_the_new_reader_agrees(call, text, holds):
    session = Memory().says(NEXT)
    edits.enter(session, "rule", text, 1.0, guard=json.decode('{"paths": ["a.py"]}', type=Guard))
    assert bool(breaches(session, call("edit a.py"))) == is_guarded(session) == holds


def test_a_turn_that_is_still_unread_may_hold_a_guard():
    session = Memory().says(NEXT)
    teach(session, "Make it blue", 0, 2.0)
    assert not is_guarded(session)
    teach(session, "never push", 0, 2.0)
    assert is_guarded(session)


def test_asking_changes_nothing(call):
    session = Memory().says("never push")
    before = len(session.pending)
    assert breaches(session, call("git push")) == breaches(session, call("git push")) != []
    assert len(session.pending) == before
