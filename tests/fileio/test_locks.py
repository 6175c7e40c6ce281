import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from flaketui.fileio import locks
from flaketui.fileio.files import write_atomically
from flaketui.model.errors import FlaketuiError
from tests.support import write


def count_together(path):
    def add_one(_):
        with locks.editing(path):
            write_atomically(path, b"%d" % (int(path.read_text()) + 1))

    write(path, "0")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(30)))
    return path.read_text()


def test_writers_lose_nothing_and_leave_nothing(policy_path):
    assert (count_together(policy_path), os.listdir()) == ("30", ["quarantine.toml"])


def test_nor_do_they_lose_anything_where_a_folder_cannot_be_locked(policy_path, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    flock = fcntl.flock

    def as_on_nfs(descriptor, operation):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        flock(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", as_on_nfs)
    assert count_together(policy_path) == "30"


def test_the_lock_holds_for_a_writer_with_another_home_and_path(policy_path, monkeypatch):
    monkeypatch.setattr(locks, "_EDIT_SECONDS", 0)
    with locks.editing(policy_path, Path("flaketui-baseline.json")):
        monkeypatch.setenv("XDG_CACHE_HOME", str(Path("other").absolute()))
        with (
            pytest.raises(FlaketuiError, match="editing"),
            locks.editing(policy_path.absolute()),
        ):
            pass
