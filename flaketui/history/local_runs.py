"""Runs that flaketui made on this machine, which are history without being added."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from flaketui.fileio.limits import MIB
from flaketui.history.adding import build_named_by
from flaketui.history.packing import BuildFacts, Packer, pieces_of
from flaketui.history.store import HistoryStore
from flaketui.history.upload import encode
from flaketui.readers.paths import load_files
from flaketui.store.git.repo import Repo
from flaketui.store.runs import RunStore

_MOST_BYTES_AT_ONCE = 64 * MIB  # so that no command waits long; the next one reads on


def take_in_local_runs(
    store: HistoryStore, repo: Repo, infrastructure: Sequence[str], but: Collection[Path] = ()
) -> None:
    """Store the runs that are new or have grown, newest first, but for those in these files."""
    read, left_out = store.notes("read"), set(map(os.path.realpath, but))
    bytes_left = _MOST_BYTES_AT_ONCE
    for path in RunStore(repo).results():
        try:
            stat = path.stat()
        except OSError:
            continue
        name, version = ascii(str(path)), f"{stat.st_size} {stat.st_mtime_ns}"
        if read.get(name) != version and bytes_left > 0 and os.path.realpath(path) not in left_out:
            bytes_left -= stat.st_size
            with store.writing():
                _take_in(store, repo, path, infrastructure)
                store.note("read", name, version)


def _take_in(store: HistoryStore, repo: Repo, path: Path, infrastructure: Sequence[str]) -> None:
    results = load_files([path]).results
    pieces = pieces_of(results)
    if not pieces:
        return
    run = results.runs[pieces[0].run]
    if not (run.name and run.time):
        return  # Something else has been written over it.
    store.drop_local([run.name])  # It may have been resumed.
    if store.has_run(run.name):
        return
    build = BuildFacts(build_named_by(run) or run.name, run.time, run.branch, run.commit)
    if run.has_changes or not run.commit:
        build = build._replace(branch=None, commit=None)
    is_partial = run.selection or run.shard or run.incomplete or run.stopped_early
    store.note("partial", build.id, "" if is_partial else None)
    for upload in Packer(results, infrastructure, repo).uploads(build, pieces):
        store.put(*encode(upload), upload, is_local=True)
