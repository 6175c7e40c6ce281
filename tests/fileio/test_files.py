import errno
import os
from pathlib import Path

import pytest

from flaketui.fileio.files import write_atomically
from flaketui.model.errors import FlaketuiError
from tests.support import write


def test_a_write_that_fails_leaves_the_old_file_and_no_litter(monkeypatch, policy_path):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    write(policy_path, "old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(FlaketuiError, match=r"quarantine\.toml: cannot write it \(No space"):
        write_atomically(policy_path, b"new")
    assert os.listdir() == ["quarantine.toml"]
    assert policy_path.read_text() == "old"


@pytest.mark.skipif(os.name == "nt", reason="links and modes are POSIX's")
def test_a_link_stays_a_link_and_the_mode_stays(policy_path):
    real = Path(write("config/real.toml", "old"))
    real.chmod(0o640)
    policy_path.symlink_to(real)
    write_atomically(policy_path, b"new")
    assert (policy_path.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


@pytest.mark.skipif(os.name == "nt" or os.getuid() != 0, reason="only root can give a file away")
def test_root_s_edit_leaves_the_file_to_its_owner(policy_path):
    write(policy_path, "old")
    os.chown(policy_path, 1234, 5678)
    write_atomically(policy_path, b"new")
    stat = policy_path.stat()
    assert (policy_path.read_text(), stat.st_uid, stat.st_gid) == ("new", 1234, 5678)


@pytest.mark.parametrize("new", ["s", "much longer"])
@pytest.mark.parametrize("code", [errno.EPERM, errno.EBUSY])
def test_a_file_that_cannot_be_replaced_is_written_in_place(monkeypatch, policy_path, code, new):
    def refuse(source, target):
        raise OSError(code, os.strerror(code))

    inode = Path(write(policy_path, "old")).stat().st_ino
    monkeypatch.setattr(os, "replace", refuse)
    write_atomically(policy_path, new.encode())
    assert (policy_path.read_text(), policy_path.stat().st_ino) == (new, inode)
    assert os.listdir() == ["quarantine.toml"]


def test_an_edit_moves_the_file_s_time(policy_path):
    os.utime(write(policy_path, "old"), (0, 0))
    write_atomically(policy_path, b"new")
    assert policy_path.stat().st_mtime > 0
