import os
import time
from pathlib import Path

import pytest

from flaketui.store import runs
from flaketui.store.git.repo import Repo
from flaketui.store.runs import KEPT_DAYS, Recipe, RunStore
from tests.support import write


@pytest.fixture
def store():
    return RunStore(Repo.around(Path.cwd()))


def add_run(store, name, days_old=0, size=0):
    path = Path(write(store.results_path(name), "x" * size))
    store.remember(name, Recipe("suite", "a:b", ".", str(path)))
    os.utime(path, (time.time() - days_old * 86_400,) * 2)


def kept(store):
    store.results_path("next")
    return [path.stem for path in store.results()]


def test_many_small_runs_push_out_none(store):
    for number in range(120):
        add_run(store, f"{number:03}", days_old=1)
    assert len(kept(store)) == 120


def test_old_runs_go_but_never_the_newest(store):
    add_run(store, "1", days_old=KEPT_DAYS + 2)
    add_run(store, "2", days_old=KEPT_DAYS + 1)
    assert kept(store) == ["2"]
    add_run(store, "3", days_old=KEPT_DAYS - 1)
    add_run(store, "4")
    assert kept(store) == ["4", "3"]


def test_the_oldest_go_when_room_runs_out_unless_they_may_still_be_running(store, monkeypatch):
    monkeypatch.setattr(runs, "KEPT_BYTES", 250)
    for name, days_old in (("1", 0), ("2", 3), ("3", 2), ("4", 1)):
        add_run(store, name, days_old, size=100)
    assert kept(store) == ["4", "3", "1"]


@pytest.mark.skipif(os.name == "nt", reason="modes are POSIX's")
def test_the_store_is_closed_to_others_even_if_it_was_open(store):
    store.folder.mkdir(parents=True)
    store.folder.chmod(0o755)
    store.test_results_path("1")
    assert store.folder.stat().st_mode & 0o077 == 0
