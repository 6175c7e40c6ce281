"""Exchanging uploads with a remote. No upload ever changes, so a merge is only a union."""

import random
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from flaketui.fileio.limits import MIB
from flaketui.history.shared_ref import GIT_SECONDS, SharedRef, TreeEntry
from flaketui.history.store import HistoryStore
from flaketui.history.upload import MOST_BYTES, decode
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line
from flaketui.store.git.repo import Repo

_NAME = re.compile(r"\d{4}-\d\d/\d\d/[0-9a-f]{32}\.json\.gz", re.ASCII)
_MOST_PUSHES = 30
_MOST_REFUSALS = 3  # of a push that no other push got ahead of
_MOST_IN_A_BATCH = 200


@dataclass
class Synced:
    """What one sync did. Builds are known by their ids."""

    received: set[str] = field(default_factory=set)
    sent: int = 0
    refused: dict[str, str] = field(default_factory=dict)  # why, by the upload's name


def sync(store: HistoryStore, repo: Repo, remote: str, *, is_read_only: bool) -> Synced:
    """Fetch what the store lacks, and push what the remote lacks. Later rulings tell of trouble."""
    store.note("sync", "trouble", "it was interrupted.")
    try:
        synced = _Exchange(store, SharedRef(repo, remote)).run(is_read_only)
    except FlaketuiError as error:
        store.note("sync", "trouble", f"{error.problem}.")
        raise
    store.note("sync", "trouble", None)
    return synced


class _Exchange:
    def __init__(self, store: HistoryStore, ref: SharedRef) -> None:
        self._store, self._ref = store, ref
        self._synced = Synced()

    def run(self, is_read_only: bool) -> Synced:
        tip = self._look()
        refusals = 0
        for attempt in range(1, _MOST_PUSHES + 1):
            theirs = self._receive(tip)
            unsent = sorted(self._store.shared_uploads() - theirs.keys())
            if is_read_only or not unsent:
                return self._synced
            commit = self._ref.commit(tip, {name: self._store.data_of(name) for name in unsent})
            try:
                self._ref.push(commit)
            except FlaketuiError as error:
                time.sleep(random.uniform(0, 0.1 * attempt))  # so that rivals fall out of step
                before, tip = tip, self._look()
                refusals += tip == before
                if refusals == _MOST_REFUSALS:
                    fix = "The builds stay here for the next sync. To only fetch, give --read-only."
                    raise FlaketuiError(error.problem, fix) from error
            else:
                self._store.note("sync", "tip", commit)
                sent = set(unsent)
                builds = self._store.builds()
                self._synced.sent = sum(not sent.isdisjoint(each.uploads) for each in builds)
                return self._synced
        raise FlaketuiError(
            f"{_MOST_PUSHES} pushes in a row were overtaken by other jobs' pushes", "Sync again."
        )

    def _look(self) -> str | None:
        commit, default_branch = self._ref.tip()
        self._store.note("sync", "default_branch", default_branch)
        return commit

    def _receive(self, tip: str | None) -> Mapping[str, TreeEntry]:
        """Store the uploads that are new here, and return all that the remote has."""
        store = self._store
        entries = {}
        if tip:
            self._ref.fetch(store.notes("sync").get("tip"))
            entries = self._ref.entries(tip)
            store.note("sync", "tip", tip)
        first_day = store.notes("prune").get("before", "")[:10]
        names = sorted(entries.keys() - store.shared_uploads(), reverse=True)
        wanted = {name: entries[name] for name in names if not _is_before(name, first_day)}
        self._synced.refused = {}
        try:
            self._read(wanted)
        finally:
            with store.writing():
                for name in store.notes("refused").keys() - self._synced.refused.keys():
                    store.note("refused", name, None)
                for name, why in self._synced.refused.items():
                    store.note("refused", name, why)
        return entries

    def _read(self, wanted: Mapping[str, TreeEntry]) -> None:
        """Read the uploads in their order, newest first, for as long as git itself may take."""
        deadline = time.monotonic() + GIT_SECONDS
        for batch in _batches(dict(self._plausible(wanted))):
            contents = self._ref.read(list(batch.values()))
            with self._store.writing():
                for name, data in zip(batch, contents, strict=True):
                    if time.monotonic() < deadline:
                        self._take(name, data)
            if time.monotonic() >= deadline:
                problem = f"reading the builds took over {GIT_SECONDS} seconds"
                raise FlaketuiError(problem, "The newest are stored. Sync again for the rest.")

    def _plausible(self, entries: Mapping[str, TreeEntry]) -> Iterator[tuple[str, TreeEntry]]:
        """Yield the files that may be uploads, and refuse the others unread."""
        for name, entry in entries.items():
            if entry.size is None or not _NAME.fullmatch(name):
                self._refuse(name, "it is not a stored build.")
            elif entry.size > MOST_BYTES:
                self._refuse(name, f"it is larger than {MOST_BYTES // MIB} MiB.")
            else:
                yield name, entry

    def _take(self, name: str, data: bytes) -> None:
        try:
            upload = decode(data)
        except FlaketuiError as error:
            self._refuse(name, error.advice)
        else:
            self._store.put(name, data, upload)
            self._synced.received.add(upload.build)

    def _refuse(self, name: str, why: str) -> None:
        self._synced.refused[one_line(name, 100)] = one_line(why, 300)


def _is_before(name: str, day: str) -> bool:
    """Say whether an upload's name has an earlier date than this one, which may be empty."""
    return bool(_NAME.fullmatch(name)) and name[:10].replace("/", "-") < day


def _batches(entries: Mapping[str, TreeEntry]) -> Iterator[dict[str, TreeEntry]]:
    """Split the uploads into groups that are small enough to hold in memory."""
    batch: dict[str, TreeEntry] = {}
    size = 0
    for name, entry in entries.items():
        batch[name] = entry
        size += entry.size or 0
        if size > MOST_BYTES or len(batch) == _MOST_IN_A_BATCH:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch
