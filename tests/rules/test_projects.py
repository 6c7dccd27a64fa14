"""Which folders make one project, as real git lays them out."""

import os

from hypothesis import given
from hypothesis import strategies as st

from ledger.project import Project, unpacked
from proxy.projects import project_of
from tests.rules.folders import git, repository


def root(folder):
    return project_of(str(folder)).root


def test_worktrees_sub_folders_and_links_are_one_project(shop, tmp_path):
    git(shop, "worktree", "add", ".trees/inner")
    (tmp_path / "link").symlink_to(shop / "db")
    places = ["shop/db/migrations", "shop-fix", "shop-fix/src", "shop/.trees/inner/db", "link", "shop/.git"]
    assert {root(tmp_path / place) for place in places} == {str(shop)}
    assert project_of(str(tmp_path / "shop-fix/src")).in_main_checkout == str(shop / "src")


def test_the_worktrees_of_a_bare_repository_are_one_project(shop, tmp_path):
    git(tmp_path, "clone", "--bare", "shop", "bare.git")
    git(tmp_path, "clone", "--bare", "shop", "hub/.bare")
    (tmp_path / "hub/.git").write_text("gitdir: ./.bare\r\n")
    for name in ("one", "two"):
        git(tmp_path / "bare.git", "worktree", "add", f"../{name}")
        git(tmp_path / "hub", "worktree", "add", name)
    assert {root(tmp_path / name) for name in ("one", "two/src", "bare.git")} == {str(tmp_path / "bare.git")}
    assert {root(tmp_path / name) for name in ("hub", "hub/one", "hub/two/db")} == {str(tmp_path / "hub")}


def test_a_submodule_and_a_nested_repository_are_projects_of_their_own(shop, tmp_path):
    git(shop, "submodule", "add", repository(tmp_path / "library", "code"), "vendor/lib")
    git(shop / "vendor/lib", "worktree", "add", tmp_path / "lib-fix")
    assert root(shop / "vendor/lib/code") == root(tmp_path / "lib-fix") == str(shop / "vendor/lib")
    assert project_of(str(repository(shop / "src/tool"))).roots == [str(shop / "src/tool")]


def test_a_home_of_dotfiles_is_no_project_of_what_lies_below_it(tmp_path, monkeypatch):
    user = repository(tmp_path / "ada", "notes/2026")
    monkeypatch.setenv("HOME", str(user))
    assert project_of(str(user)).roots == [str(user)]
    assert project_of(str(user / "notes/2026")).roots == [str(user / "notes/2026"), str(user / "notes")]
    # A team's server knows only the path.
    assert Project("/home/ada/shop/src").roots == ["/home/ada/shop/src", "/home/ada/shop"]


def test_a_folder_whose_git_is_broken_or_a_pipe_is_a_plain_folder(tmp_path):
    for name in ("pipe", "gone", "empty"):
        (tmp_path / name).mkdir()
    os.mkfifo(tmp_path / "pipe/.git")
    (tmp_path / "gone/.git").write_bytes(b"gitdir: /nowhere/\xff\0")
    (tmp_path / "empty/.git").mkdir()
    assert [root(tmp_path / name) for name in ("pipe", "gone", "empty")] == [
        str(tmp_path / name) for name in ("pipe", "gone", "empty")
    ]


@given(st.text(st.sampled_from("/\\.:C ~é\0\n"), max_size=12))
def test_whatever_a_client_names_is_some_project_and_reaches_a_server_whole(name):
    project = project_of(name)
    assert isinstance(project, Project) and "/" not in project.roots[1:]
    if "\0" not in name:
        assert unpacked(project.packed()) == (project.folder, project)
