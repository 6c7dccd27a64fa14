import pytest

from tests.rules.folders import git, repository


@pytest.fixture
def shop(tmp_path):
    """A repository with sub-folders, and a worktree `shop-fix` beside it."""
    top = repository(tmp_path / "shop", "db/migrations", "src")
    git(top, "worktree", "add", "../shop-fix")
    return top
