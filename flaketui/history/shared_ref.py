"""The git ref that holds the uploads on a remote.

Only objects are written to the local repository: no ref, index or FETCH_HEAD. So `git log --all`
shows nothing new, and a kill leaves no lock behind.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flaketui.fileio.limits import MIB
from flaketui.fileio.redaction import hide
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.text import one_line
from flaketui.store.git.repo import Repo

REF = "refs/flaketui/history"
GIT_SECONDS = 120
_MOST_LISTED_BYTES = 64 * MIB  # about half a million uploads


class Tip(NamedTuple):
    """What a remote has now."""

    commit: str | None  # None before the first upload
    default_branch: str | None


class TreeEntry(NamedTuple):
    """A file in the ref's tree."""

    blob: str
    size: int | None  # None if it is no ordinary file


class SharedRef:
    """The ref on one remote. Whatever git cannot do raises `FlaketuiError`, in git's words."""

    def __init__(self, repo: Repo, remote: str) -> None:
        self._repo, self._remote = repo, remote
        if refusal := repo.git_refusal():
            raise FlaketuiError(
                f"syncing needs git: {refusal}", "Run it in a clone of the project."
            )
        remotes = (repo.git("remote") or "").split()
        if remote not in remotes:
            fix = did_you_mean(remote, remotes, "Add it with `git remote add`, or give --remote.")
            raise FlaketuiError(f'this repository has no remote "{one_line(remote)}"', fix)

    def tip(self) -> Tip:
        printed = self._git("ls-remote", "--symref", "--", self._remote, "HEAD", REF)
        commit = branch = None
        for line in printed.decode(errors="replace").splitlines():
            value, _, name = line.partition("\t")
            if name == REF and value.isalnum():
                commit = value
            elif name == "HEAD" and value.startswith("ref: refs/heads/"):
                branch = value.removeprefix("ref: refs/heads/")
        return Tip(commit, branch)

    def fetch(self, known: str | None) -> None:
        """Fetch the ref's objects, without those that the `known` commit has."""
        has_known = known and self._repo.git("cat-file", "-e", f"{known}^{{tree}}") is not None
        options = ["--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--refmap="]
        options += ["--no-write-fetch-head", "--no-auto-gc", "--no-filter"]
        if has_known:
            options.append(f"--negotiation-tip={known}")
        self._git("fetch", *options, "--", self._remote, REF)

    def entries(self, commit: str) -> dict[str, TreeEntry]:
        printed = self._git("ls-tree", "-r", "-l", "-z", commit, most_bytes=_MOST_LISTED_BYTES)
        entries = {}
        for line in printed.decode(errors="replace").split("\0")[:-1]:
            description, _, name = line.partition("\t")
            mode, _, blob, size = description.split()
            entries[name] = TreeEntry(
                blob, int(size) if mode == "100644" and size.isdigit() else None
            )
        return entries

    def read(self, entries: Sequence[TreeEntry]) -> list[bytes]:
        asked = "".join(f"{entry.blob}\n" for entry in entries).encode()
        printed = self._git("cat-file", "--batch", given=asked)
        contents, end = [], -1
        for entry in entries:
            start = printed.index(b"\n", end + 1) + 1
            end = start + (entry.size or 0)
            contents.append(printed[start:end])
        return contents

    def commit(self, parent: str | None, files: Mapping[str, bytes]) -> str:
        """Return a new commit that adds these files. It takes no identity, hook or signature."""
        message = "Add builds"
        head = f"commit {REF}-new\nmark :1\ncommitter flaketui <> {int(time.time())} +0000\n"
        head += f"data {len(message)}\n{message}\n" + (f"from {parent}\n" if parent else "")
        script = [head.encode()]
        for name, data in files.items():
            script += [f"M 100644 inline {name}\ndata {len(data)}\n".encode(), data, b"\n"]
        # A branch that is reset to nothing is never written.
        script.append(f"\nget-mark :1\nreset {REF}-new\n\ndone\n".encode())
        return (
            self._git("fast-import", "--quiet", "--done", given=b"".join(script)).decode().strip()
        )

    def push(self, commit: str) -> None:
        """Move the ref forward. A pre-push hook is meant for code, and may run the tests."""
        options = "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"
        self._git("push", *options, "--no-signed", "--", self._remote, f"{commit}:{REF}")

    def _git(self, *arguments: str, given: bytes = b"", most_bytes: int = -1) -> bytes:
        """Run git within a time limit, and read at most so much of what it prints."""
        can_ask = sys.stdin is not None and sys.stdin.isatty()
        environment = os.environ | ({} if can_ask else {"GIT_TERMINAL_PROMPT": "0"})
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
            stdin.write(given)
            stdin.seek(0)
            with subprocess.Popen(
                ["git", *arguments],
                cwd=self._repo.root,
                env=environment,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
            ) as git:
                assert git.stdout
                timer = threading.Timer(GIT_SECONDS, git.kill)
                started = time.monotonic()
                timer.start()
                try:
                    printed: bytes = git.stdout.read(most_bytes)
                    if len(printed) == most_bytes:
                        raise FlaketuiError(f"{REF} lists too many files", _START_AGAIN)
                    git.wait()
                finally:
                    timer.cancel()
                    with contextlib.suppress(OSError):
                        git.kill()
            stderr.seek(0)
            said = " ".join(stderr.read(2_000).decode(errors="replace").split())
        if git.returncode:
            if time.monotonic() - started >= GIT_SECONDS:
                said = f"it took over {GIT_SECONDS} seconds"
            problem = f"git {arguments[0]} failed ({one_line(hide(said), 400)})"
            raise FlaketuiError(problem, "Check that git can reach the remote, and sync again.")
        return printed


_START_AGAIN = (
    f"Delete it with `git push REMOTE :{REF}`, and sync from a machine that has the builds."
)
