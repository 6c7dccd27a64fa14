"""An adopted Markdown file keeps its words, and each of them its headings."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.contract.adopting import left_out, passages
from ledger.errors import NotAllowed
from tests.support.agent import Agent

SKILL = (
    "---\nname: release\n---\n# Style\n<!-- a\nnote -->\n- Use tabs,\n  always.\n- **Never** shout.\n\n"
    "*Mind* the gap.\n\n## Tests\nRun this:\n\n```sh\n# quick\nmake test\n\n```\n\n1. Tag it.\n2. Push it.\n"
)


def quoted(text):
    return [" ".join(f"{one.context} {one.text}".split()) for one in passages("AGENTS.md", text)]


def test_markdown_is_cut_into_passages_under_their_headings():
    assert [(passage.context, passage.text) for passage in passages("SKILL.md", SKILL)] == [
        ("Style:", "Use tabs,\n  always."),
        ("Style:", "**Never** shout."),
        ("Style:", "*Mind* the gap."),
        ("Style: Tests:", "Run this:\n```sh\n# quick\nmake test\n\n```"),
        ("Style: Tests:", "1. Tag it."),
        ("Style: Tests:", "2. Push it."),
    ]
    assert left_out(SKILL) == ["the front matter (lines 1-3)", "a comment (lines 5-6)"]


def test_a_passage_has_the_id_that_stored_ledgers_know_it_by():
    assert [passage.id.removeprefix("SKILL.md#") for passage in passages("SKILL.md", SKILL)] == [
        "106eb2a2",
        "3239c9b4",
        "609ca332",
        "94e1f40a",
        "effdb248",
        "5227d2a8",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Never do these\n## Git\n- Force-push to main", ["Never do these: Git: Force-push to main"]),
        (
            "# Never\n## Git\n- Rebase\n# Always\n## Git\n- Rebase",
            ["Never: Git: Rebase", "Always: Git: Rebase"],
        ),
        ("Never\n=====\nGit\n---\n- Rebase", ["Never: Git: Rebase"]),
        ("# Never\nRebase.\n---\nSquash.", ["Never: Rebase.", "Never: Squash."]),
        ("  # Never\n  - Rebase\n  - Squash", ["Never: Rebase", "Never: Squash"]),
        ("#\xa0Never\n-\xa0Rebase\n-\xa0Squash", ["Never: Rebase", "Never: Squash"]),
        ("# Never\n\xa0- Rebase\n\xa0- Squash", ["Never: Rebase", "Never: Squash"]),
        ("# Never\n•\tRebase\n•\u3000Squash", ["Never: Rebase", "Never: Squash"]),
        ("**Never:**\n- Rebase\n\n**Always**\n\nSign.", ["Never: Rebase", "Always: Sign."]),
        ("Never:\n\n- Rebase\n\n- Squash", ["Never: - Rebase - Squash"]),
        ("Hello. Avoid these.\n- Rebase", ["Hello. Avoid these.", "Avoid these. Rebase"]),
        ("- Never\n\n  - Rebase\n\n  - Squash", ["Never - Rebase - Squash"]),
        ("# Never push to main\n# In C#\nUse tabs.", ["Never push to main", "In C#: Use tabs."]),
        (f"# {'Very ' * 30}wrong\nRebase", [f"{'Very ' * 30}wrong: Rebase"]),
        ("<!-- why --> Never rebase.", ["Never rebase."]),
        ("<!-- why\n\nNever rebase.", ["<!-- why", "Never rebase."]),
        ("```\n<!-- kept -->\n~~~\n# kept\n```\nSign.", ["``` <!-- kept --> ~~~ # kept ```", "Sign."]),
        ("[guide]: https://docs.test/style", ["[guide]: https://docs.test/style"]),
    ],
)
def test_words_stay_with_what_stands_above_them(text, expected):
    assert quoted(text) == expected


@pytest.mark.parametrize("lead", ["Never:\n", "- Never:\n"])
def test_a_list_too_long_for_one_entry_repeats_its_lead(lead):
    items = [f"Touch table {number} of the old schema" for number in range(200)]
    found = quoted(lead + "".join(f"  - {item}\n" for item in items))
    assert found == ["Never:", *(f"Never: {item}" for item in items)]


def test_a_paragraph_too_long_for_one_entry_is_named():
    with pytest.raises(NotAllowed, match="starts 'Keep going"):
        quoted("Keep going. " * 400)


def test_a_heading_that_limits_a_ban_limits_its_guard():
    text = "# Style\n- Never edit migrations/.\n# On the release branch\n- Never edit src/."
    assert [bool(passage.guard) for passage in passages("AGENTS.md", text)] == [True, False]


STARTS = [
    "",
    "\n",
    "# ",
    "## ",
    "#\n",
    "- ",
    "-\xa0",
    "  - ",
    "    ",
    "1. ",
    "> ",
    "```\n",
    "<b>",
    "---\n",
    "**",
]


@given(st.lists(st.tuples(st.sampled_from(STARTS), st.sampled_from(["", ":", ".", "**", "\n===", "\n"]))))
def test_no_word_is_lost(lines):
    text = "Start.\n\n" + "".join(f"{start}word{n}x{end}\n" for n, (start, end) in enumerate(lines))
    assert set(re.findall(r"word\d+x", " ".join(quoted(text)))) == set(re.findall(r"word\d+x", text))


async def test_adopt_pins_every_heading_and_says_what_it_left_out(proxy, tmp_path):
    file = tmp_path / "AGENTS.md"
    file.write_text("<!-- draft -->\n# Do these\n## Git\n-\xa0Force-push to main\n-\xa0Squash\n")
    agent = Agent(proxy, headers={"x-standfast-project": str(tmp_path)})

    assert "Left out: a comment (line 1)." in (await proxy.cli("adopt", file, cwd=tmp_path)).out
    assert "Do these: Git:" in (await agent.says("Hello.")).pin

    (squash,) = await agent.entries(text="Squash")
    await agent.says(f"standfast: drop {squash['id']}")
    file.write_text(file.read_text().replace("Do these", "Never do these"))
    await proxy.cli("adopt", file)
    await agent.compacts()
    pin = (await agent.says("Carry on.")).pin

    assert re.search("Never do these: Git:.*Force-push to main", pin, re.DOTALL)
    in_force = await agent.entries(source="adopted", status="active")
    assert [(one["context"], one["text"]) for one in in_force] == [
        ("Never do these: Git:", "Force-push to main")
    ]
