"""Each build's passes and failures, from the store or from files, for `health`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import compress

import msgspec

from flaketui.analysis.trends.builds import UNDATED
from flaketui.analysis.trends.health import BuildOutcomes
from flaketui.history.adding import build_named_by
from flaketui.history.packing import BuildFacts, Packer, RunPart, pieces_of
from flaketui.history.store import HistoryStore
from flaketui.history.upload import StoredCase, TrialDetail, Upload, decode_as
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.identity import canonical_id
from flaketui.model.results import Results
from flaketui.model.run import Run

_MOST_TABLES = 100  # a build has one for each of its jobs
_LONGEST_PAUSE = timedelta(minutes=10)  # between the trials of one build
_IS_PASS = bytes(code == ord("P") for code in range(256))


class _Run(msgspec.Struct):
    cases: list[int]
    outcomes: str
    details: list[int]


class _Outcomes(msgspec.Struct):
    """The little that is needed of an upload. Most builds have the same cases as the one before."""

    cases: msgspec.Raw
    details: list[TrialDetail]
    runs: list[_Run]


class Outcomes:
    """The builds of some days, oldest first, and the cases that they refer to by number."""

    def __init__(self) -> None:
        self.builds: list[BuildOutcomes] = []
        self.cases: list[CaseKey] = []
        self.files: dict[tuple[str, str], str] = {}  # by id and suite
        self.lacks: list[str] = []
        self._ids: dict[str, str] = {}  # the first spelling of each
        self._numbers: dict[CaseKey, int] = {}
        self._by_spelling: dict[StoredCase, int] = {}
        self._tables: dict[bytes, list[int]] = {}

    def read_store(self, store: HistoryStore, main: str, days: int, latest: datetime) -> None:
        """Read the builds of the last `days`, back from the newest that is not after `latest`."""
        end = store.newest_time(latest) or latest
        for build in store.builds_between(_days_before(end, days), end + timedelta(seconds=1)):
            if build.is_local and not build.commit:
                continue  # It was made with uncommitted changes.
            try:
                uploads = [decode_as(store.data_of(name), _Outcomes) for name in build.uploads]
            except FlaketuiError as error:
                self.lacks.append(f"Build {build.id} was left out: {error}")
                continue
            tables = [(self._table(each.cases), each) for each in uploads]
            self._add(BuildFacts(build.id, build.time, build.branch, build.commit), main, tables)

    def read_results(
        self, results: Results, infrastructure: Sequence[str], main: str, days: int
    ) -> None:
        """Read each run that has a name as a build, and so each other file."""
        builds = []
        for pieces in _by_build(results):
            run = results.runs[pieces[0].run]
            time = run.time or _time_of_file(run)
            builds.append((BuildFacts("", time, run.branch, run.commit), pieces))
        builds.sort(key=lambda each: each[0].time)
        packer = Packer(results, infrastructure, repo=None)
        for build, pieces in builds:
            if build.time >= _days_before(builds[-1][0].time, days):
                uploads = packer.uploads(build, pieces)
                self._add(build, main, [(self._numbered(each.cases), each) for each in uploads])

    def _add(
        self, build: BuildFacts, main: str, uploads: Sequence[tuple[list[int], _Outcomes | Upload]]
    ) -> None:
        passed: set[int] = set()
        failed: set[int] = set()
        for numbers, upload in uploads:
            for run in upload.runs:
                passes = compress(run.cases, run.outcomes.encode().translate(_IS_PASS))
                passed.update(map(numbers.__getitem__, passes))
                at = -1
                while (at := run.outcomes.find("F", at + 1)) >= 0:
                    if not upload.details[run.details[at]].tolerated:
                        failed.add(numbers[run.cases[at]])
        is_main = build.branch in (None, main)
        self.builds.append(BuildOutcomes(build.time, build.commit, is_main, passed, failed))

    def _table(self, cases: msgspec.Raw) -> list[int]:
        text = bytes(cases)
        if text not in self._tables:
            if len(self._tables) > _MOST_TABLES:
                self._tables.clear()
            self._tables[text] = self._numbered(msgspec.json.decode(text, type=list[StoredCase]))
        return self._tables[text]

    def _numbered(self, cases: Iterable[StoredCase]) -> list[int]:
        known = self._by_spelling.get
        return [
            number if (number := known(case)) is not None else self._number(case) for case in cases
        ]

    def _number(self, case: StoredCase) -> int:
        id = self._ids.setdefault(canonical_id(case.id), case.id)
        key = CaseKey(id, case.variant, case.suite)
        if key not in self._numbers:
            self._numbers[key] = len(self.cases)
            self.cases.append(key)
        if case.file:
            self.files[id, case.suite] = case.file
        self._by_spelling[case] = self._numbers[key]
        return self._numbers[key]


def _by_build(results: Results) -> Iterable[list[RunPart]]:
    """A file whose trials each have their own time holds a build for each commit and sitting."""
    builds: dict[object, list[RunPart]] = defaultdict(list)
    sittings: Counter[object] = Counter()
    last_seen: dict[object, datetime] = {}
    for piece in sorted(pieces_of(results), key=lambda it: results.runs[it.run].time or UNDATED):
        run = results.runs[piece.run]
        name, time = build_named_by(run), run.time or UNDATED
        key = name or run.source, run.commit
        if not name and time - last_seen.get(key, time) > _LONGEST_PAUSE:
            sittings[key] += 1
        last_seen[key] = time
        builds[key, sittings[key]].append(piece)
    return builds.values()


def _days_before(time: datetime, days: int) -> datetime:
    return time - timedelta(days=min(days, (time - UNDATED).days - 1))


def _time_of_file(run: Run) -> datetime:
    """A report that has no time is dated by its file, or by the zip that holds it."""
    places = (run.source, *run.source.parents) if run.source else ()
    seconds = next((each.stat().st_mtime for each in places if each.exists()), 0)
    return datetime.fromtimestamp(seconds, UTC)
