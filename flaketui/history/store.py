"""The history store of one repository on this machine: uploads, and an index of them, in SQLite."""

import contextlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from flaketui.fileio.files import make_private_folder
from flaketui.history.upload import Upload, weight_of
from flaketui.model.errors import FlaketuiError, located, require_known_version
from flaketui.store.git.repo import Repo
from flaketui.store.runs import RunStore

FORMAT = 1
_WAIT_SECONDS = 60  # for another process that is writing
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS uploads (
    name TEXT PRIMARY KEY, build TEXT NOT NULL, commit_id TEXT, branch TEXT, time REAL NOT NULL,
    is_local INTEGER NOT NULL, suites TEXT NOT NULL, weight INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS uploads_by_branch ON uploads (branch, time);
CREATE INDEX IF NOT EXISTS uploads_by_build ON uploads (build);
CREATE INDEX IF NOT EXISTS uploads_by_commit ON uploads (commit_id);
CREATE TABLE IF NOT EXISTS runs (
    upload TEXT NOT NULL REFERENCES uploads ON DELETE CASCADE, key TEXT NOT NULL, name TEXT,
    trials INTEGER NOT NULL, failures INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS runs_by_upload ON runs (upload);
CREATE INDEX IF NOT EXISTS runs_by_name ON runs (name) WHERE name IS NOT NULL;
CREATE TABLE IF NOT EXISTS notes (
    kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, name)
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""

NoteKind = Literal[
    "sync",  # its "trouble", the "tip" that it saw, and the remote's "default_branch"
    "refused",  # why an upload on the remote was left out, by its name
    "prune",  # the time "before" which builds are not wanted
    "read",  # the size and time of each local run's file, by its path
    "partial",  # the local runs that chose some cases or did not finish, by their builds' ids
]


class StoredBuild(NamedTuple):
    """One CI run, or one run made here. Ids may be used again, so the commit is part of it."""

    id: str
    commit: str | None
    branch: str | None
    time: datetime
    is_local: bool  # it was made here, and is never synced
    suites: frozenset[str]
    uploads: tuple[str, ...]
    runs: frozenset[str]  # their keys
    trials: int
    failures: int
    weight: int  # see `weight_of`


@contextlib.contextmanager
def open_store(repo: Repo) -> Iterator["HistoryStore"]:
    """Open the store, or create it. Any trouble with it, also later, raises `FlaketuiError`."""
    path = RunStore(repo).history_path
    make_private_folder(path.parent)
    try:
        connection = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
        with contextlib.closing(connection) as db:
            [version] = db.execute("PRAGMA user_version").fetchone()
            with located(path):
                require_known_version(version, FORMAT)
            if not version:
                db.executescript(_SCHEMA)
            db.execute("PRAGMA foreign_keys = ON")
            yield HistoryStore(db)
    except sqlite3.Error as error:
        fix = "Move it away, and run `flaketui history sync` to fetch the shared builds again."
        if isinstance(error, sqlite3.OperationalError):
            fix = "Check its permissions, and that the disk has room."
        raise FlaketuiError(f"cannot use the history store ({error})", fix, file=path) from error


class HistoryStore:
    """An open store. Each change is one transaction, so a kill leaves all of it or none."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Make the reads and changes in the block one transaction."""
        if self._db.in_transaction:
            yield
            return
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def put(self, name: str, data: bytes, upload: Upload, *, is_local: bool = False) -> None:
        """Store an upload. A shared copy of a run replaces the one that was made here."""
        suites = json.dumps(sorted({case.suite for case in upload.cases}))
        facts = upload.build, upload.commit, upload.branch, upload.time.timestamp()
        runs = [
            (name, run.key, run.name, len(run.outcomes), run.outcomes.count("F"))
            for run in upload.runs
        ]
        with self.writing():
            if not is_local:
                self.drop_local(run.name for run in upload.runs if run.name)
            self.drop([name])
            row = name, *facts, is_local, suites, weight_of(upload), data
            self._db.execute("INSERT INTO uploads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            self._db.executemany("INSERT INTO runs VALUES (?, ?, ?, ?, ?)", runs)

    def drop(self, uploads: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM uploads WHERE name = ?", [(name,) for name in uploads])

    def drop_local(self, run_names: Iterable[str]) -> None:
        query = """
            DELETE FROM uploads WHERE is_local AND name IN (SELECT upload FROM runs WHERE name = ?)
        """
        self._db.executemany(query, [(name,) for name in run_names])

    def has_run(self, name: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM runs WHERE name = ?", (name,)).fetchone())

    def __contains__(self, branch: object) -> bool:
        """Say whether any build is of this branch."""
        query = "SELECT 1 FROM uploads WHERE branch = ?"
        return bool(self._db.execute(query, (branch,)).fetchone())

    def data_of(self, upload: str) -> bytes:
        """Return an upload's bytes, which are none if another process has just pruned it."""
        row = self._db.execute("SELECT data FROM uploads WHERE name = ?", (upload,)).fetchone()
        return bytes(row[0]) if row else b""

    def shared_uploads(self) -> set[str]:
        return {name for [name] in self._db.execute("SELECT name FROM uploads WHERE NOT is_local")}

    def builds(self) -> list[StoredBuild]:
        """Return every build, oldest first."""
        return self._builds("1", ())

    def builds_named(self, id: str) -> list[StoredBuild]:
        return self._builds("build = ?", (id,))

    def builds_of_commit(self, commit: str) -> list[StoredBuild]:
        """Return the builds of a commit, also those that give only the start of its id."""
        starts = [commit[:length] for length in range(min(7, len(commit)), len(commit) + 1)]
        return self._builds("commit_id IN (SELECT value FROM json_each(?))", (json.dumps(starts),))

    def builds_between(self, start: datetime, end: datetime) -> list[StoredBuild]:
        return self._builds("time BETWEEN ? AND ?", (start.timestamp(), end.timestamp()))

    def latest_builds(self, branch: str, end: datetime, most: int) -> list[StoredBuild]:
        """Return the builds that a branch's last `most` uploads are of. No others are read."""
        latest = (
            "SELECT build FROM uploads WHERE branch = ?1 AND time <= ?2 ORDER BY time DESC LIMIT ?3"
        )
        # The "+" keeps SQLite from going through all the uploads of the branch.
        builds = self._builds(
            f"build IN ({latest}) AND +branch = ?1", (branch, end.timestamp(), most)
        )
        return [build for build in builds if build.time <= end]

    def newest_time(self, end: datetime) -> datetime | None:
        query = "SELECT max(time) FROM uploads WHERE time <= ?"
        [seconds] = self._db.execute(query, (end.timestamp(),)).fetchone()
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC)

    def prune(self, before: datetime) -> int:
        """Drop the builds from before that time, for good. Return how many there were."""
        with self.writing():
            old = [build for build in self.builds() if build.time < before]
            self.drop(name for build in old for name in build.uploads)
            self.note("prune", "before", before.isoformat())
        self._db.execute("VACUUM")
        return len(old)

    def notes(self, kind: NoteKind) -> dict[str, str]:
        return dict(self._db.execute("SELECT name, value FROM notes WHERE kind = ?", (kind,)))

    def note(self, kind: NoteKind, name: str, value: str | None) -> None:
        """Write a note, or with None, delete it."""
        if value is None:
            self._db.execute("DELETE FROM notes WHERE kind = ? AND name = ?", (kind, name))
        else:
            self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", (kind, name, value))

    def _builds(self, condition: str, values: Sequence[object]) -> list[StoredBuild]:
        query = f"""
            SELECT build, commit_id, branch, time, is_local, suites, weight,
                upload, key, trials, failures
            FROM uploads CROSS JOIN runs ON upload = uploads.name
            WHERE {condition} ORDER BY time, uploads.rowid
        """
        builds: dict[object, list[_Row]] = {}
        for row in map(_Row._make, self._db.execute(query, values)):
            builds.setdefault(row[:3], []).append(row)
        return list(map(_build_of, builds.values()))


class _Row(NamedTuple):
    """One run of one upload."""

    build: str
    commit: str | None
    branch: str | None
    time: float
    is_local: bool
    suites: str
    weight: int
    upload: str
    key: str
    trials: int
    failures: int


def _build_of(rows: list[_Row]) -> StoredBuild:
    first, runs = rows[0], {row.key: row for row in rows}
    return StoredBuild(
        first.build,
        first.commit,
        first.branch,
        datetime.fromtimestamp(first.time, UTC),
        all(row.is_local for row in rows),
        frozenset().union(*map(json.loads, {row.suites for row in rows})),
        tuple(dict.fromkeys(row.upload for row in rows)),
        frozenset(runs),
        sum(row.trials for row in runs.values()),
        sum(row.failures for row in runs.values()),
        sum({row.upload: row.weight for row in rows}.values()),
    )
