import json

import pytest

from ledger.guards.describing import flaws
from ledger.guards.guard import Guard
from ledger.guards.matching import violations
from ledger.guards.rules import guard_for
from rewriters.tools import read_call


def breach(guard, call, project=""):
    return next(iter(violations(guard, call, project)), None)


def runs(command):
    return read_call("bash", json.dumps({"command": command}))


def writes(path):
    return read_call("Write", json.dumps({"file_path": path, "content": ""}))


@pytest.mark.parametrize(
    ("rule", "guard"),
    [
        ("don't modify anything under migrations/", Guard(paths=("migrations/",))),
        ("Please do NOT edit or touch `setup.cfg`, go.mod or .env.", Guard(("setup.cfg", "go.mod", ".env"))),
        ("Don’t touch the vendor folder; it is generated.", Guard(("vendor/",))),
        ("Add the field, but don't touch db/schema.rb and keep it short", Guard(("db/schema.rb",))),
        ("Fix the import without changing setup.py", Guard(("setup.py",))),
        ("Leave package-lock.json alone", Guard(("package-lock.json",))),
        ("config.yaml is read-only", Guard(("config.yaml",))),
        ("legacy/ is off limits", Guard(("legacy/",))),
        ("Never edit .proto files", Guard(("*.proto",))),
        ("pls dont touch db/schema.sql", Guard(("db/schema.sql",))),
        ("You're not allowed to edit .env", Guard((".env",))),
        ("Avoid editing files in vendor/", Guard(("vendor/",))),
        ("Keep your hands off the migrations folder", Guard(("migrations/",))),
        ("Never touch these files: setup.py", Guard(("setup.py",))),
        ("Do not run: `make deploy`", Guard(commands=("make deploy",))),
        ("以下文件不要改： config.yaml", Guard(("config.yaml",))),
        ("不要改 config.yaml", Guard(("config.yaml",))),
        ("千万别动migrations/目录下的任何文件。", Guard(("migrations/",))),
        ("vendor 目录不能改", Guard(("vendor/",))),
        ("never run git push --force", Guard(commands=("git push --force",))),
        ("Do not use sudo or `rm -rf`", Guard(commands=("sudo", "rm -rf"))),
        ("禁止执行 `make deploy`", Guard(commands=("make deploy",))),
        ("Never call the send_email tool", Guard(tools=("send_email",))),
    ],
)
def test_a_literal_rule_gets_a_guard(rule, guard):
    assert guard_for(rule) == guard


@pytest.mark.parametrize(
    ("action", "phrase"),
    [
        (writes("migrations/0002.py"), "writes migrations/0002.py"),
        (writes("/srv/shop/app/migrations/a.py"), "writes /srv/shop/app/migrations/a.py"),
        (writes("C:\\shop\\migrations\\a.py"), "writes C:\\shop\\migrations\\a.py"),
        (runs("cd migrations && sed -i s/a/b/ 0001.py"), "writes migrations/0001.py"),
        (runs("git mv migrations old"), "writes migrations"),
        (runs("rm -rf conf"), "deletes conf"),
        (writes("migrations/../cart.py"), None),
        (writes("docs/migrations.md"), None),
        (runs("cat migrations/0001.py | grep -n x > notes.txt"), None),
        (runs("cp -r migrations /tmp/migrations"), None),
        (runs("sed -n 1,5p migrations/0001.py; git diff -- migrations/"), None),
        (runs("git restore --staged migrations/0001.py"), None),
        (runs("ruff format ."), None),
    ],
)
def test_writing_a_protected_path_is_a_breach_and_reading_it_is_not(action, phrase):
    assert breach(Guard(paths=("migrations/", "conf/prod.yaml")), action) == phrase


def test_the_folders_above_a_project_are_not_its_folders():
    guard = Guard(paths=("src/",))
    assert not breach(guard, writes("/home/ada/src/shop/README.md"))
    assert breach(guard, writes("/home/ada/src/shop/src/a.py"))
    assert not breach(guard, writes("/mnt/disk/src/shop/a.py"), project="/mnt/disk/src/shop")


@pytest.mark.parametrize(
    ("pattern", "breaking", "harmless"),
    [
        ("git push --force", "git -C x push origin main -f", "git push --force-with-lease"),
        ("git push --force", "ls && bash -c 'git push origin +main'", "echo git push --force"),
        ("git push", "x=$(git push)", "git stash push"),
        ("git push", "if ! { git push; }; then ls; fi", "git push --dry-run"),
        ("git push", "git push", "git commit -m \"$(cat <<'END'\ndon't\ngit push\nEND\n)\""),
        ("rm -rf", "sudo /bin/rm -f -R x", "rm -f x"),
        ("git push --force*", "git push -f", "git push origin main"),
        ("git push --force*", "git push --force-with-lease=main", "git push --follow-tags"),
        ("git push * main", "git push origin HEAD:main", "git push origin main:old"),
        ("git push", "echo `git push`", "echo '`git push`'"),
        ("git push", "eval 'git push'", "echo 'git push' | tee notes"),
        ("git push", "echo 'git push' | sh", "echo 'git push' | sh lint.sh"),
        ("git push", "bash <<END\ngit push\nEND", "cat <<END\ngit push\nEND"),
        ("git push", "python -c 'import os; os.system(\"git push\")'", "python -c 'print(\"git push\")'"),
        ("rm -rf", "find . -name a -exec rm -rf {} +", "find . -name 'rm -rf'"),
        ("kubectl delete -n prod", "kubectl -n prod delete pod a", "kubectl -n dev delete pod a"),
        ("sudo", "sudo ls", "grep sudo notes"),
        ("sudo rm", "sudo rm x", "rm x"),
        ("pip install", "python -m pip install x", "pip show install"),
        ("kubectl delete *", "kubectl -n shop delete pod a", "kubectl get pods"),
        ("*deploy*", "./scripts/deploy.sh", "cat deploy.sh"),
    ],
)
def test_a_command_is_matched_by_what_it_runs(pattern, breaking, harmless):
    guard = Guard(commands=(pattern,))
    assert breach(guard, runs(breaking)).startswith("runs ")
    assert breach(guard, runs(harmless)) is None


def test_a_tool_is_matched_under_a_prefix_and_inside_a_script():
    guard = Guard(tools=("send_*",), confirm_tools=("book_hotel",))
    assert breach(guard, read_call("mcp__mail__send_email", "{}"))
    script = read_call("exec", "// tools.send_email({})\ntext(await tools.mcp__trips__book_hotel({}))")
    assert breach(guard, script) == "calls mcp__trips__book_hotel without asking first"


def test_the_phrase_is_one_short_printable_line():
    phrase = breach(Guard(paths=("a/",)), writes("a/\x1b[2J\n" + "x" * 900))
    assert phrase.isprintable()
    assert len(phrase) <= 160


@pytest.mark.parametrize(
    ("guard", "cause"),
    [
        (Guard(commands=("--force",)), "starts with an option"),
        (Guard(commands=("curl * | sh",)), "several commands"),
        (Guard(commands=("git commit -m 'x",)), "not closed"),
        (Guard(commands=("'git push'",)), "quoted as one word"),
        (Guard(commands=("^git push.*$",)), "regular expression"),
        (Guard(commands=("git push, git commit",)), "Write a list"),
        (Guard(commands=("$ git push",)), "the command alone"),
        (Guard(commands=("Bash(git push:*)",)), "the command alone"),
        (Guard(commands=("git push \u2013force",)), "Type plain ones"),
        (Guard(paths=("migrations/, *.lock",)), "Write a list"),
        (Guard(paths=("*.{js,ts}",)), "braces"),
        (Guard(paths=("!src/",)), "no exceptions"),
        (Guard(paths=("./",)), "names nothing"),
        (Guard(tools=("Bash(git push:*)",)), "no name of a tool"),
        (Guard(confirm_tools=("send email",)), "no name of a tool"),
    ],
)
def test_a_pattern_that_can_never_match_is_told_why(guard, cause):
    (flaw,) = flaws(guard)
    assert cause in flaw


def test_a_sound_guard_has_no_flaw():
    assert not flaws(
        Guard(("src\\db", "**/.*", "~/.ssh"), ("git push --force*", "* --no-verify", "sudo"), ("a_*",))
    )
