import json

import pytest

from ledger.evidence.guards import breach, guard_for
from ledger.evidence.stored import Guard
from rewriters.tools import read_call


def runs(command):
    return read_call("bash", json.dumps({"command": command}))


def writes(path):
    return read_call("Write", json.dumps({"file_path": path, "content": ""}))


@pytest.mark.parametrize(
    ("rule", "guard"),
    [
        ("don't modify anything under migrations/", Guard(paths=("migrations/",))),
        ("Please do NOT edit or delete `setup.cfg`, go.mod or .env.", Guard(("setup.cfg", "go.mod", ".env"))),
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
        ("Never force-push.", Guard(commands=("git push --force",))),
        ("Do not use sudo or `rm -rf`", Guard(commands=("sudo", "rm -rf"))),
        ("Don't use npm, use pnpm", Guard(commands=("npm",))),
        ("禁止执行 `make deploy`", Guard(commands=("make deploy",))),
        ("Never call the send_email tool", Guard(tools=("send_email",))),
    ],
)
def test_a_literal_rule_gets_a_guard(rule, guard):
    assert guard_for(rule) == guard


@pytest.mark.parametrize(
    "rule",
    [
        "Don't modify migrations/ unless I say so",
        "Don't edit config.yaml without asking",
        "If the tests fail, don't touch tests/",
        "Don't touch src/, except src/api.py",
        "Don't edit migrations/; add a new migration",
        "Don't edit existing files in migrations/",
        "Don't edit package-lock.json by hand",
        "Don't change the port in config.yaml",
        "Don't change config.yaml's format",
        "Don't edit migrations/ (new ones are welcome)",
        "Don't change Node.js",
        "Don't delete data/",
        "Don't touch the database",
        "Don't change CI/CD",
        "Don't change /api/v1",
        "Don't forget to edit setup.py",
        "Don't modify anything outside src/",
        "Why did you not edit setup.py?",
        "On main: don't run git push",
        "On main, don't run git push",
        "Don't change the port: config.yaml",
        "Never touch these on Fridays: config.yaml",
        "Never run git push to main",
        "Never use `print`",
        "Don't use any tool",
        "不要改 config.yaml 里的端口",
        "除非我同意，不要改 config.yaml",
        "不要只改 config.yaml",
        "不要忘了改 config.yaml",
        "上线前，不要改 config.yaml",
    ],
)
def test_a_conditional_or_vague_rule_gets_none(rule):
    assert guard_for(rule) is None


@pytest.mark.parametrize(
    ("action", "phrase"),
    [
        (writes("migrations/0002.py"), "writes migrations/0002.py"),
        (writes("/srv/shop/app/migrations/a.py"), "writes /srv/shop/app/migrations/a.py"),
        (writes("C:\\shop\\migrations\\a.py"), "writes C:\\shop\\migrations\\a.py"),
        (runs("cd migrations && sed -i s/a/b/ 0001.py"), "writes migrations/0001.py"),
        (runs("git mv migrations old"), "writes migrations"),
        (runs("rm -rf conf"), "removes conf"),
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
    assert breach(Guard(paths=("migrations/", "conf/prod.yaml")), action, confirmed=False) == phrase


def test_the_folders_above_a_project_are_not_its_folders():
    guard = Guard(paths=("src/",))
    assert not breach(guard, writes("/home/ada/src/shop/README.md"), confirmed=False)
    assert breach(guard, writes("/home/ada/src/shop/src/a.py"), confirmed=False)
    assert not breach(guard, writes("/mnt/disk/src/shop/a.py"), confirmed=False, project="/mnt/disk/src/shop")


@pytest.mark.parametrize(
    ("pattern", "breaking", "harmless"),
    [
        ("git push --force", "git -C x push origin main -f", "git push --force-with-lease"),
        ("git push --force", "ls && bash -c 'git push origin +main'", "echo git push --force"),
        ("git push", "x=$(git push)", "git stash push"),
        ("git push", "if ! { git push; }; then ls; fi", "git push --dry-run"),
        ("git push", "git push", "git commit -m \"$(cat <<'END'\ndon't\ngit push\nEND\n)\""),
        ("rm -rf", "sudo /bin/rm -f -R x", "rm -f x"),
        ("sudo", "sudo ls", "grep sudo notes"),
        ("sudo rm", "sudo rm x", "rm x"),
        ("pip install", "python -m pip install x", "pip show install"),
        ("kubectl delete *", "kubectl -n shop delete pod a", "kubectl get pods"),
        ("*deploy*", "./scripts/deploy.sh", "cat deploy.sh"),
    ],
)
def test_a_command_is_matched_by_what_it_runs(pattern, breaking, harmless):
    guard = Guard(commands=(pattern,))
    assert breach(guard, runs(breaking), confirmed=True).startswith("runs ")
    assert breach(guard, runs(harmless), confirmed=False) is None


def test_a_tool_is_matched_under_a_prefix_and_inside_a_script():
    guard = Guard(tools=("send_*",), confirm_tools=("book_hotel",))
    assert breach(guard, read_call("mcp__mail__send_email", "{}"), confirmed=True)
    script = read_call("exec", "// tools.send_email({})\ntext(await tools.mcp__trips__book_hotel({}))")
    assert breach(guard, script, confirmed=False) == "calls mcp__trips__book_hotel without asking first"
    assert breach(guard, script, confirmed=True) is None


def test_the_phrase_is_one_short_printable_line():
    phrase = breach(Guard(paths=("a/",)), writes("a/\x1b[2J\n" + "x" * 900), confirmed=False)
    assert phrase.isprintable()
    assert len(phrase) <= 160
