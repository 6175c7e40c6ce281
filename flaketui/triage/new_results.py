"""Noticing that the results on disk are no longer those that were read."""

import contextlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from flaketui.readers.paths import files_under
from flaketui.workspace import Workspace

Paths = tuple[tuple[str, ...], tuple[str, ...]]  # the build's, and its history's
_Stamps = dict[Path, tuple[int, int]]  # when each file last changed, and its size


class ResultsWatch:
    """Polls a workspace's paths. `locate` says which paths the same command would open now."""

    def __init__(self, workspace: Workspace, locate: Callable[[Workspace], Paths]) -> None:
        self._workspace, self._locate = workspace, locate
        self._has_pipes = any(map(Path.is_fifo, workspace.loaded.files))  # They are read once.
        self._seen: _Stamps | None = None
        self._known: _Stamps | None = None

    def poll(self) -> Workspace | None:
        """Read the results again if they have changed, and have been still since the last poll."""
        old = self._workspace
        if self._has_pipes:
            return None
        paths, history = self._locate(old)
        before, self._seen = self._seen, _stamps([*paths, *history])
        if self._known is None:
            self._known = self._as_read(self._seen)
        # While a runner has cleared its folder, the last results are better than none.
        if not self._seen or self._seen == self._known or self._seen != before:
            return None
        changed = {path for path, _ in self._seen.items() ^ self._known.items()}
        self._known = self._seen
        new = old.reopened(paths, history)
        is_same_trouble = _troubles(old) == _troubles(new)
        if is_same_trouble and changed.isdisjoint([*old.loaded.files, *new.loaded.files]):
            return None  # Only a log or a screenshot has changed.
        return new

    def follow(self, workspace: Workspace) -> None:
        """Take note that what `poll` returned is now in use."""
        self._workspace = workspace

    def overlook_changes(self) -> None:
        """Take the files as they are for read. A rerun's report must not replace the build."""
        workspace = self._workspace
        self._known = self._seen = _stamps([*workspace.paths, *workspace.options.history])

    def _as_read(self, now: _Stamps) -> _Stamps:
        """Tell what was there when the workspace was read, which took no stamps to start sooner."""
        started = self._workspace.read_at
        as_read = dict.fromkeys(self._workspace.loaded.files, (0, 0))
        return as_read | {path: stamp for path, stamp in now.items() if stamp[0] < started}


def _stamps(paths: Sequence[str]) -> _Stamps:
    stamps = {}
    for path in files_under(paths):
        with contextlib.suppress(OSError):
            stat = os.stat(path)
            # A download keeps the time at which it was modified elsewhere.
            stamps[path] = stat.st_ctime_ns, stat.st_size
    return stamps


def _troubles(workspace: Workspace) -> Iterable[str]:
    return [*map(str, (*workspace.loaded.unreadable, *workspace.loaded.unread))]
