import os
import subprocess
import sys
from pathlib import Path

import pytest

from flaketui.runner.checkout import Checkout
from flaketui.runner.commands.chosen_tests import PytestExecutor
from flaketui.runner.conditions import Conditions
from flaketui.runner.executor import Batch
from flaketui.store.git.repo import Repo
from tests.support import git, needs_git, write

pytestmark = needs_git

# What an editable install of setuptools does for a flat layout.
EDITABLE_FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {file!r})
sys.meta_path.append(Finder)
"""
LEAVES_FILES = """
import pathlib, tempfile
def test_a():
    assert pathlib.Path("settings").read_text() == "edited" and pathlib.Path(".env").exists()
    pathlib.Path("settings").write_text("by the test")
    pathlib.Path("made").mkdir()
    pathlib.Path("made/a.db").touch()
    pathlib.Path(tempfile.gettempdir(), "lock").touch(exist_ok=False)
"""


@pytest.fixture
def base():
    git("init", "-q")
    write("src/shop/__init__.py", "from shop.version import NAME")
    write("src/shop/version.py", "NAME = 'old'")
    write(".gitignore", "node_modules\n.env\n")
    git("add", ".")
    git("commit", "-qm", "Start")
    write("src/shop/version.py", "NAME = 'changed'")
    return Checkout(Repo.around(Path.cwd()), git("rev-parse", "HEAD").strip())


def imported(checkout, setup=""):
    code = f"{setup}\nimport shop; print(shop.NAME)"
    environment = os.environ | checkout.variables
    words = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(words, cwd=checkout.root, env=environment, text=True).strip()


def every_file():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_nothing_is_written_to_the_repository_at_any_time(base, monkeypatch):
    before = every_file()
    monkeypatch.setenv("GIT_INDEX_FILE", str(Path(".git/index").absolute()))  # as in a hook
    with base:
        assert base.path("src/shop/version.py").read_text() == "NAME = 'old'"
        assert every_file() == before
    assert not base.root.exists()


def test_a_copy_has_the_changes_but_no_other_file_that_git_lacks(base):
    Path(".gitignore").unlink()
    write("src/shop/new.py", "")
    write("left.db", "")
    before = every_file()
    with Checkout(Repo.around(Path.cwd()), base.commit, with_changes=True) as copy:
        assert copy.path("src/shop/version.py").read_text() == "NAME = 'changed'"
        there = [copy.path(name).exists() for name in ("src/shop/new.py", ".gitignore", "left.db")]
        assert there == [True, False, False]
    assert every_file() == before


def test_the_commit_is_imported_in_place_of_the_tree(base, monkeypatch):
    with base:
        finder = EDITABLE_FINDER.format(file=os.path.abspath("src/shop/__init__.py"))
        assert imported(base, finder) == "old"
        monkeypatch.setenv("PYTHONPATH", os.path.abspath("src"))
        assert imported(base) == "old"
        assert base.doubt is None


def test_an_installed_copy_is_a_doubt(base, monkeypatch, tmp_path):
    write(tmp_path / "site-packages/shop/__init__.py", "NAME = 'installed'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    with base:
        assert imported(base) == "installed"
        assert "shop" in base.doubt


def test_dependencies_are_borrowed_but_a_link_to_the_tree_is_a_doubt(base):
    write("node_modules/left/index.js", "")
    write(".env", "A=1")
    with base:
        assert (base.root / "node_modules/left/index.js").exists()
        assert (base.root / ".env").exists()
        assert base.doubt is None
    Path("node_modules/shop").symlink_to("../src/shop")
    with base:
        assert "shop" in base.doubt
    assert Path("node_modules/left/index.js").exists()


async def test_pytest_runs_under_the_conditions(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    write(
        "test_a.py",
        """
import os, random
ran = []
def test_a():
    ran.append("a")
    assert ran == ["c", "a", "b", "a"]
    assert (os.environ["PYTHONHASHSEED"], os.environ["TZ"]) == ("7", "UTC")
    assert random.random() == random.Random(3).random()
def test_b(): ran.append("b")
def test_c(): ran.append("c")
""",
    )
    before = ("test_a::test_c", "test_a::test_a", "test_a::test_b")
    conditions = Conditions(hash_seed=7, time_zone="UTC", random_seed=3, before=before)
    executor = PytestExecutor((sys.executable, "-m", "pytest"), Path.cwd())
    trials = executor.run(Batch({"test_a::test_a": 1}, conditions=conditions))
    assert [trial.outcome async for trial in trials] == ["pass"]


async def test_pytest_in_a_copy_meets_no_file_of_an_earlier_round(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    git("init", "-q")
    write(".gitignore", ".env\n*.db")
    write("settings", "committed")
    write("test_a.py", LEAVES_FILES)
    git("add", ".")
    git("commit", "-qm", "Add a test")
    write("settings", "edited")
    write(".env", "")
    with Checkout(
        Repo.around(Path.cwd()), git("rev-parse", "HEAD").strip(), with_changes=True
    ) as copy:
        pytest_command = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
        executor = PytestExecutor(pytest_command, Path.cwd(), copy)
        executor.watches_state = True
        trials = [trial async for trial in executor.run(Batch({"test_a::test_a": 2}))]
    assert [trial.outcome for trial in trials] == ["pass", "pass"]
    assert {name for name in executor.state[""] if "/" in name} == {"./settings", "./made/a.db"}
