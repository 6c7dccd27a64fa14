"""Reading policies as people write them."""

import pytest

from ledger.contract.declared import Circumstances, Scope
from ledger.contract.policy import parse
from ledger.errors import StandfastError
from proxy.home import read_text

GOOD = '[[rule]]\nid = "a"\ntext = "Use tabs."\n\n'


@pytest.mark.parametrize(
    ("rest", "line", "cause"),
    [
        ('id = "b"\ntext = Use tabs', 7, "not valid TOML"),
        ('id =\xa0"b"', 6, "no-break space"),
        ("```", 6, "Markdown fence"),
        ('id = "b"', 5, "no `text`"),
        ('id = "b"\ntxt = "x"', 7, "Did you mean `text`?"),
        ('id = "A"\ntext = "x"', 6, "taken by an earlier rule"),
        ('id = "b c"\ntext = "x"', 6, "letters, digits"),
        ('id = "b"\ntext = "x"\nversion = 0', 8, "bad `version`"),
        ('id = "b"\ntext = "x"\nexpires = "01/02/2027"', 8, "such as 2027-03-31"),
        ('id = "b"\ntext = "x"\nmodel = []', 8, "would match nothing"),
        ('id = "b"\ntext = "x"\nproject = "~/shop"', 8, "different folder for each person"),
        ('id = "b"\ntext = "x"\nblock = True', 8, "`true` in small letters"),
        ('id = "b"\ntext = "x"\nguard = "block"', 8, "add `block = true`"),
        ('id = "b"\ntext = "x"\nguard.block = true', 8, "`block` belongs to the rule"),
        ('id = "b"\ntext = "x"\n[rule.guard]\npath = "a"', 9, "Did you mean `paths`?"),
        ('id = "b"\ntext = "x"\n[other]', 8, "does not belong"),
    ],
)
def test_a_broken_policy_names_file_line_and_cause(rest, line, cause):
    with pytest.raises(StandfastError) as refused:
        parse(f"{GOOD}[[rule]]\n{rest}\n", "policy.toml")
    assert str(refused.value).startswith(f"policy.toml, line {line}: ")
    assert cause in str(refused.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "policy.toml"
    path.write_bytes('\r\n[[Rules]]\r\nID = " a "\r\nText = "Use tabs."\r\nversion = "1"'.encode(encoding))
    assert parse(read_text(path), "p") == parse(GOOD, "p")


@pytest.mark.parametrize(
    ("glob", "project", "covered"),
    [
        ("/work/shop", "/work/shop/api", True),
        ("/work/shop/", "/work/shop", True),
        ("/work/shop", "/work/shopping", False),
        ("shop", "/home/ann/shop", True),
        ("shop", "shop", True),
        ("shop", "/home/ann/workshop", False),
        ("C:\\Work\\Shop", "c:/work/shop", True),
        ("*", "", False),
    ],
)
def test_a_project_scope_covers_a_folder_and_what_is_under_it(glob, project, covered):
    assert Scope(projects=(glob,)).covers(Circumstances("", project, "m", "generic")) is covered
