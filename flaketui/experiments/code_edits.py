"""Tells which of the project's files were edited since a case's last trials."""

import contextlib
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from flaketui.model.case_key import CaseKey
from flaketui.model.results import CaseTrials
from flaketui.model.run import Run
from flaketui.runner.project_files import ProjectFiles
from flaketui.store.git.repo import Repo


class CodeEdits:
    """Remembers the code that each case was last rerun on."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        # By the case and the number of trials that it had then, as a rerun may give none.
        self._rerun_on: dict[CaseKey, dict[int, dict[str, str]]] = {}

    def before_rerun(
        self, cases: Iterable[CaseTrials], runs: Sequence[Run], suite_files: Collection[Path] = ()
    ) -> dict[CaseKey, tuple[str, ...]]:
        """Return the edited files for each case that has some, as paths from the root."""
        now = ProjectFiles(self._repo).code(suite_files)
        since_run: dict[int, list[str]] = {}
        edits = {}
        for case in cases:
            reruns = self._rerun_on.setdefault(case.key, {})
            reruns.pop(len(case), None)
            then = next(reversed(reruns.values()), None)
            if then is None:
                newest = max(set(case.runs), key=lambda number: _time_of(runs[number]))
                if newest not in since_run:
                    since_run[newest] = self._edited_since(runs[newest], now)
                names = since_run[newest]
            else:
                names = [name for name in now | then if now.get(name) != then.get(name)]
            if names:
                edits[case.key] = tuple(sorted(names))
            reruns[len(case)] = now
        return edits

    def _edited_since(self, run: Run, names: Collection[str]) -> list[str]:
        """Results hold no copy of the code, so go by the files' times, and the run's commit."""
        ran = _time_of(run)
        newer = [name for name in names if ran and _modified(self._repo.root / name) > ran]
        if newer and run.commit:
            # Switching branches and back gives a file a new time, but is no edit.
            unchanged = self._as_in_commit(run.commit)
            return [name for name in newer if name not in unchanged]
        return newer

    def _as_in_commit(self, commit: str) -> set[str]:
        """Return the files that are the same here as in the commit, if git has that."""

        def listed(*command: str) -> set[str]:
            printed = self._repo.git_bytes(
                *command, "-z", "--name-only", "--end-of-options", commit
            )
            return set(map(os.fsdecode, (printed or b"").split(b"\0")))

        return listed("ls-tree", "-r") - listed("diff", "--no-renames")


def _time_of(run: Run) -> float:
    """Return when the run's code was as it tested it, or 0 if that is unknown.

    A report's own time often lacks its zone, so its file's time is the safer one.
    """
    if run.time and (run.commit or not run.source):
        return run.time.timestamp()
    return _modified(run.source) if run.source else 0


def _modified(path: Path) -> float:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime
    return 0
