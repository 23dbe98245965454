import subprocess

import pytest

from orchestration.errors import UsageError
from orchestration.runs.previews.names import preview_name


def test_the_default_is_the_branch_then_the_commit_then_a_fixed_name(tmp_path, monkeypatch):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path, text=True).strip()

    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert preview_name(None, tmp_path) == "preview"
    git("init", "-q", "-b", "feature/größe")
    assert preview_name(None, tmp_path) == "feature/größe"
    git("commit", "-q", "--allow-empty", "-m", "Start")
    git("checkout", "-q", "--detach")
    assert preview_name(None, tmp_path) == git("rev-parse", "--short", "HEAD")
    monkeypatch.setenv("PATH", "")
    assert preview_name(None, tmp_path) == "preview"


@pytest.mark.parametrize("name", ["", " ", "a\nb", "a\0b", "\udcff", "x" * 256])
def test_a_name_is_one_line_of_text(tmp_path, name):
    with pytest.raises(UsageError, match="cannot name a preview"):
        preview_name(name, tmp_path)


def test_a_name_is_never_a_path(store, tmp_path):
    names = ["../../../out", str(tmp_path / "out"), "a/b", "a", "A", "caf\u00e9", "'; --"]
    before = store.outside_previews()
    for name in names:
        store.preview(name)
    assert [kept.name for kept in store.workspace.previews()] == names
    store.workspace.drop_preview("cafe\u0301")
    store.workspace.drop_preview("../../../out")
    assert [kept.name for kept in store.workspace.previews()] == names[1:5] + names[6:]
    assert (list(tmp_path.iterdir()), store.outside_previews()) == ([store.root], before)
