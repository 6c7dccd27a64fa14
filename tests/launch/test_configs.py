"""`setup --write` and `--undo` on files as people and their clients leave them."""

import json
import random
import stat
import tomllib

import pytest

from proxy.cli.launch import jsonc
from proxy.cli.launch.clients.client import Edit
from proxy.cli.launch.configs import writing
from proxy.home import SetupError

URL = "http://127.0.0.1:7878/_to/https/a.test/v1"
MCP = {"command": '/opt/a "b"/standfast', "args": ["mcp"], "env": {"STANDFAST_HOME": "/home/zoë"}}
FILES = {
    "config.toml": (
        '# Mine\nmodel = "m"  # cheap\n\n# The gateway\n[providers.a]\nurl = "https://a.test/v1"  # work\n\n'
        '[mcp.docs]\ncommand = "docs"\n',
        {("url",): URL, ("providers", "a", "url"): URL, ("mcp", "standfast"): MCP},
        ("\n# Later\n[projects.shop]\ntrusted = true\n", ""),
    ),
    "opencode.jsonc": (
        '// Mine\n{\n\t"model": "a//b", /* "x": } */\n\t"plugin": ["own"],\n'
        '\t"env": {\n\t\t"URL": "old" // work\n\t},\n}\n',
        {("env", "URL"): URL, ("env", "MORE"): "true", ("mcp", "standfast"): MCP},
        ("", '"a//b"'),
    ),
    ".env": (
        "# Mine\nexport URL=old # work\n\nKEY=made-up",
        {("URL",): URL, ("OTHER",): URL},
        ("LATER=1\n", ""),
    ),
}
SAVED = {
    "plain": str.encode,
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
}


def write(home, file, values):
    return writing.write(
        home, "a", [Edit(file, keys, value) for keys, value in values.items()], private=False
    )


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("name", FILES)
def test_a_file_keeps_its_comments_mode_and_link_and_comes_back_byte_for_byte(home, tmp_path, name, save):
    (text, values, _), file, real = FILES[name], tmp_path / name, tmp_path / "dotfile"
    real.write_bytes(save(text))
    real.chmod(0o640)
    file.symlink_to(real)

    write(home, file, values)
    written, backup = real.read_bytes(), tmp_path / f"{name}.standfast-backup"

    assert written == save(written.decode("utf-8-sig").replace("\r\n", "\n"))
    assert (written.count(URL.encode()), b" Mine" in written, b" work" in written) == (
        list(values.values()).count(URL),
        True,
        True,
    )
    assert (file.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o640)
    assert write(home, file, values) == [f"{file} is set up already."]
    assert (backup.read_bytes(), stat.S_IMODE(backup.stat().st_mode)) == (save(text), 0o600)
    write(home, file, {keys: "moved" if value == URL else value for keys, value in values.items()})
    writing.undo(home, "a")
    assert (file.is_symlink(), real.read_bytes(), backup.exists()) == (True, save(text), False)


@pytest.mark.parametrize("name", FILES)
def test_undo_keeps_what_was_changed_later(home, tmp_path, name):
    (text, values, (added, replaced)), file = FILES[name], tmp_path / name

    def later(text):
        return text.replace(replaced, '"new"') if replaced else text.rstrip("\n") + "\n" + added

    file.write_text(text)
    write(home, file, values)
    file.write_text(later(file.read_text()))
    writing.undo(home, "a")

    assert file.read_text() == later(text)


def test_undo_leaves_an_address_that_the_user_changed_and_says_so(home, tmp_path):
    file = tmp_path / "config.toml"
    write(home, file, {("url",): URL, ("mcp", "standfast"): MCP})
    approved = '\n[mcp.standfast.tools.notes]\napproval = "always"\n'
    file.write_text(file.read_text().replace(URL, "https://b.test") + approved)

    said = writing.undo(home, "a")

    assert tomllib.loads(file.read_text()) == {"url": "https://b.test"}
    assert f"Left url in {file}" in said[-1]


@pytest.mark.parametrize(
    "text",
    [
        "mcp = {}\nproviders = { a = { url = 'x' } }\n",
        "mcp.docs.command = 'docs'\nproviders.a.url = 'x'\nmodel = 'm'\n",
        "[mcp.a]\nx = 1\n[providers.a]\nname = 'a'\n[mcp.b]\nx = 2\n[providers.a.headers]\nx = '''\n# y\n'''",
        "[mcp]\ndocs = { command = 'docs' }\n[providers]\na.url = 'x'\n",
    ],
)
def test_each_way_to_write_a_toml_table_can_be_edited_and_restored(home, tmp_path, text):
    file = tmp_path / "config.toml"
    file.write_text(text)

    write(home, file, FILES["config.toml"][1])
    found = tomllib.loads(file.read_text())
    assert (found["url"], found["providers"]["a"]["url"], found["mcp"]["standfast"]) == (URL, URL, MCP)
    assert file.read_text().count("#") == text.count("#")
    file.write_text(f"later = 1\n{file.read_text()}")
    writing.undo(home, "a")

    assert tomllib.loads(file.read_text()) == tomllib.loads(text) | {"later": 1}
    assert file.read_text().count("#") == text.count("#")


def test_undo_keeps_the_comments_between_the_parts_of_its_table(home, tmp_path):
    file, schema = tmp_path / "config.toml", "#:schema https://a.test/config.json\n"
    file.write_text(schema)
    write(home, file, {("url",): URL, ("mcp", "standfast"): MCP})
    assert file.read_text().startswith(schema), "editors look for this line at the top"
    shop, notice = "# The shop\n[projects.shop]\ntrusted = true\n\n", "# Seen\n[notice]\nseen = true\n"
    file.write_text(f"{file.read_text()}\n{shop}[mcp.standfast.tools.notes]\napproved = true\n\n{notice}")

    writing.undo(home, "a")

    assert file.read_text() == f"{schema}\n{shop}{notice}"


def test_writing_again_keeps_what_the_client_added_to_the_mcp_server(home, tmp_path):
    file, values = tmp_path / "config.toml", {("url",): URL, ("mcp", "standfast"): MCP}
    write(home, file, values)
    file.write_text(f"{file.read_text()}\n[later]\n\n[mcp.standfast.tools.notes]\napproved = true\n")

    assert write(home, file, values) == [f"{file} is set up already."]
    moved = MCP | {"command": "/new/standfast", "args": ["-P", "mcp"], "env": {"STANDFAST_HOME": "/new"}}
    write(home, file, {("url",): "moved", ("mcp", "standfast"): moved})

    server = moved | {"tools": {"notes": {"approved": True}}}
    assert tomllib.loads(file.read_text()) == {"url": "moved", "mcp": {"standfast": server}, "later": {}}
    writing.undo(home, "a")
    assert tomllib.loads(file.read_text()) == {"later": {}}


def test_an_mcp_server_that_the_user_wrote_stays_through_write_and_undo(home, tmp_path):
    file, own = tmp_path / "config.toml", "[mcp.standfast]\ncommand = 'mine'  # why\nenabled = false\n"
    file.write_text(own)

    write(home, file, {("url",): URL, ("mcp", "standfast"): MCP})
    assert file.read_text() == f'url = "{URL}"\n{own}'
    file.write_text(f"{file.read_text()}timeout = 9\n")
    writing.undo(home, "a")

    assert file.read_text() == f"{own}timeout = 9\n"


def test_later_edits_survive_the_undo_of_a_write_that_led_back_to_the_users_own_value(home, tmp_path):
    file = tmp_path / "config.toml"
    file.write_text(f'url = "{URL}"\n')
    write(home, file, {("url",): "moved"})
    write(home, file, {("url",): URL})
    file.write_text(f"{file.read_text()}later = 1\n")

    writing.undo(home, "a")

    assert tomllib.loads(file.read_text()) == {"url": URL, "later": 1}


def test_a_second_write_replaces_its_item_in_a_list(home, tmp_path):
    file = tmp_path / "a.json"
    file.write_text('{"plugin": ["own"]}')

    for port in (1, 2, 2):
        writing.write(home, "a", [Edit(file, ("plugin",), ["ours", port], appended=True)], private=False)
        file.write_text(f"{file.read_text()}\n")

    assert json.loads(file.read_text()) == {"plugin": ["own", ["ours", 2]]}
    writing.undo(home, "a")
    assert json.loads(file.read_text()) == {"plugin": ["own"]}


def test_files_and_folders_that_were_made_go_again(home, tmp_path):
    folder = tmp_path / "user" / ".config"
    edits = [
        Edit(folder / "a.json", ("plugin",), ["a", {}], appended=True),
        Edit(folder / "a.mjs", (), "ours"),
    ]

    writing.write(home, "a", edits, private=False)
    assert json.loads((folder / "a.json").read_text()) == {"plugin": [["a", {}]]}
    writing.undo(home, "a")

    assert not folder.parent.exists()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.toml", b"model = ", "not valid TOML"),
        ("a.json", b'{"a": 1 /* open', "not valid JSON"),
        ("a.json", b'{"a": [,]}', "not valid JSON"),
        ("a.json", b"[" * 100_000, "not valid JSON"),
        ("a.json", b"[]", "one object"),
        ("a.json", b'{"env": "x"}', "`env` should be a table"),
        ("a.json", "{}".encode("utf-16"), "not UTF-8"),
        ("read-only.json", b"{}", "read-only"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_refused_and_no_file_is_touched(home, tmp_path, name, data, cause):
    (folder := tmp_path / "user").mkdir()
    (folder / name).write_bytes(data)
    (folder / name).chmod(0o444 if cause == "read-only" else 0o644)
    edits = [Edit(folder / file, ("env", "URL"), URL) for file in ("sound.json", name)]

    with pytest.raises(SetupError, match=cause):
        writing.write(home, "a", edits, private=False)

    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {name: data}


def test_any_layout_of_json_keeps_its_values_and_comments():
    dice = random.Random(4)

    def gap():
        return dice.choice(["", "", " ", "\n  ", ' /* ", } */ ', " // ], {\n"])

    def spelled(value):
        if isinstance(value, dict):
            items, ends = [f'"{key}"{gap()}:{gap()}{spelled(inner)}' for key, inner in value.items()], "{}"
        elif isinstance(value, list):
            items, ends = list(map(spelled, value)), "[]"
        else:
            return json.dumps(value)
        inside = ",".join(gap() + item + gap() for item in items) + dice.choice(["", ","]) * bool(items)
        return ends[0] + inside + gap() + ends[1]

    for _ in range(500):
        inner = dict.fromkeys("abc"[: dice.randrange(4)], dice.choice(['/* \\", ]', 1.5, None]))
        value = {"list": ["//"] * dice.randrange(3), "inner": inner}
        text = gap() + spelled(value) + gap()
        keys = dice.choice([("new",), ("inner", "new"), ("list", len(value["list"]))])

        added = jsonc.put(text, keys, MCP)
        found, dropped = jsonc.load(added), jsonc.drop(added, keys)

        assert (found if len(keys) == 1 else found[keys[0]]).pop(keys[-1]) == MCP, text
        assert found == jsonc.load(dropped) == value, text
        assert [dropped.count(mark) for mark in ("*/", "// ]")] == [
            text.count(mark) for mark in ("*/", "// ]")
        ]
