"""Different tests that share an id. Their file, or their package, becomes their suite.

Within one report, the reader calls `with_files_as_suites`. Between reports, `IdCollisions` decides
once all have been read, so that their order does not matter.
"""

import posixpath
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import timedelta
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from msgspec.structs import replace

from flaketui.model.results import Results
from flaketui.model.run import Run
from flaketui.model.text import common_start
from flaketui.model.trial import Trial
from flaketui.model.words import some_of
from flaketui.readers.loaded import Loaded
from flaketui.readers.naming.packages import packages_of
from flaketui.readers.source import Source

_ONE_BUILD = timedelta(hours=2)  # Further apart, a test in another file has more likely moved.


def with_files_as_suites(
    source: Source, trials: list[Trial], writes_tests_once: bool
) -> list[Trial]:
    """Tell apart the tests of one test runner's report, and note their files for `IdCollisions`."""
    source.test_files = {trial.case: trial.file for trial in trials if trial.file}
    if writes_tests_once:
        tests = [t for t in trials if t.origin == "planned" and not t.not_a_test]
        seen = Counter((t.case, t.variant, t.file) for t in tests)
        if shared := [case for (case, _, _), times in seen.items() if times > 1]:
            source.notes.append(_warning(shared))
        source.unplaced_ids = {t.case for t in tests if not t.file}
    if not source.test_files or len(source.test_files) == len(trials):
        return trials
    files: dict[str, set[str]] = defaultdict(set)
    for trial in trials:
        if trial.file and trial.file != source.test_files[trial.case]:
            files[trial.case] |= {trial.file, source.test_files[trial.case]}
    suites = {case: _suite_names(own) for case, own in files.items()}
    suites = {case: names for case, names in suites.items() if len(set(names.values())) > 1}
    return [
        replace(t, suite=suites[t.case][t.file]) if t.file and t.case in suites else t
        for t in trials
    ]


def _warning(cases: Iterable[str]) -> str:
    return (
        "Different tests seem to share an id, and the report does not name their files. They are "
        f"read as one case, which can look flaky: {some_of(sorted(set(cases)))}. Give each its own "
        "title, or for Jest set JEST_JUNIT_CLASSNAME='{filepath}'."
    )


def _suite_names(files: Collection[str], known: Collection[str] = ()) -> dict[str, str]:
    """Name a suite for each file. Absolute paths lose what they share, which is the machine's."""
    paths = {file: posixpath.normpath(file.replace("\\", "/")) for file in files}
    absolute = [path for path in paths.values() if _is_absolute(path)]
    shared = common_start(absolute).rfind("/") + 1
    names = {}
    for file, path in paths.items():
        own = path[shared:] if _is_absolute(path) else path
        endings = [suite for suite in known if f"/{path}".endswith(f"/{suite}")]
        names[file] = max(endings, key=len, default=own)
    return names


def _is_absolute(file: str) -> bool:
    return bool(PureWindowsPath(file).root)  # This class knows both kinds of slash.


def _differ_by_root(one: str, other: str) -> bool:
    """Say whether two paths could be those of one file on two machines."""
    first, second = PureWindowsPath(one), PureWindowsPath(other)
    if first.root or second.root:
        return first.name == second.name
    return first == second


def _are_of_one_build(one: Run, other: Run) -> bool:
    if one.label != other.label or (one.commit and other.commit and one.commit != other.commit):
        return False
    return not (one.time and other.time) or abs(one.time - other.time) <= _ONE_BUILD


class _Report(NamedTuple):
    """A report whose ids are known only by their titles."""

    run: Run
    ids: set[str]


class IdCollisions:
    """Remembers where each test runner's report placed each id."""

    def __init__(self) -> None:
        self._folders: dict[int, Path] = {}  # of each report, by its run's index
        self._runs_with_files: set[int] = set()
        self._latest_files: dict[str, str] = {}
        # For each id: each file that it was in, after the first run that placed it there.
        self._moves: dict[str, list[tuple[int, str]]] = {}
        self._same_file: dict[str, str] = {}  # a path under another root, and its first spelling
        self._latest_unplaced: dict[tuple[str, str], _Report] = {}  # by label and id
        self._doubts: dict[Path, set[str]] = defaultdict(set)

    def note(self, source: Source, run: Run, index: int) -> None:
        """Remember a test runner's report, whose run has this index."""
        self._folders[index] = source.path.parent
        if source.test_files:
            self._note_files(source.test_files, index)
        if source.unplaced_ids:
            self._note_unplaced(source.path, _Report(run, source.unplaced_ids))

    def _note_files(self, files: dict[str, str], index: int) -> None:
        self._runs_with_files.add(index)
        latest = self._latest_files
        changed = [(case, file) for case, file in files.items() if latest.get(case) != file]
        rerooted = [
            (file, latest[case])
            for case, file in changed
            if case in latest and _differ_by_root(file, latest[case])
        ]
        if 2 * len(rerooted) > len(files):
            for file, before in rerooted:
                self._same_file.setdefault(file, self._same_file.setdefault(before, before))
        for case, file in changed:
            file = self._same_file.get(file, file)
            if latest.get(case) != file:
                latest[case] = file
                self._moves.setdefault(case, []).append((index, file))

    def _note_unplaced(self, path: Path, report: _Report) -> None:
        """Shards share no tests. If two reports share only a few ids, those are different tests."""
        keys = [(report.run.label, case) for case in report.ids]
        earlier = {id(each): each for each in map(self._latest_unplaced.get, keys) if each}
        self._latest_unplaced.update(dict.fromkeys(keys, report))
        for other in earlier.values():
            shared = report.ids & other.ids
            are_shards = 2 * len(shared) <= min(len(report.ids), len(other.ids))
            if are_shards and _are_of_one_build(report.run, other.run):
                self._doubts[path] |= shared

    def settle(self, loaded: Loaded) -> None:
        """Split the cases that hold several tests, and warn of those that only seem to."""
        results = loaded.results
        by_folder = packages_of(self._folders.values()) if len(self._folders) > 1 else {}
        packages = {run: by_folder[at] for run, at in self._folders.items() if at in by_folder}
        split = set()
        for case in self._suspects(results, packages):
            keys = results.keys_of(case)
            runs = sorted({run for key in keys for run in results.cases[key].runs})
            suites = {run: packages[run] for run in runs if run in packages}
            if len(set(suites.values())) < 2:
                known = {key.suite for key in keys if key.suite}
                suites = self._suites_by_file(results, case, runs, known)
            if suites:
                results.sort_into_suites(case, suites.get)
                split.add(case)
        for path, cases in self._doubts.items():
            if cases - split:
                loaded.notes[_warning(cases - split)].append(path)

    def _suspects(self, results: Results, packages: dict[int, str]) -> list[str]:
        """Return the ids that were seen in several files or packages."""
        suspects = [case for case, moves in self._moves.items() if len(moves) > 1]
        suspects += [key.id for key in results.cases if key.suite and key.id in self._moves]
        if packages:
            seen_in: dict[str, set[str | None]] = defaultdict(set)
            for key, trials in results.cases.items():
                seen_in[key.id].update(map(packages.get, trials.runs))
            suspects += [case for case, own in seen_in.items() if len(own - {None}) > 1]
        return list(dict.fromkeys(suspects))

    def _suites_by_file(
        self, results: Results, case: str, runs: list[int], known: set[str]
    ) -> dict[int, str]:
        """Return the suite of the id in each run, or nothing if it is one test that moved."""
        moves, files = self._moves.get(case, []), {}
        for run in runs:
            place = bisect_right(moves, run, key=lambda move: move[0])
            if place and run in self._runs_with_files:
                files[run] = moves[place - 1][1]
        names = _suite_names(set(files.values()), known)
        suites = {run: names[file] for run, file in files.items()}
        in_order = sorted(suites, key=lambda run: _label_and_time(results.runs[run]))
        collide = len(known) > 1 or any(
            suites[one] != suites[other]
            and _are_of_one_build(results.runs[one], results.runs[other])
            for one, other in pairwise(in_order)
        )
        return suites if collide else {}


def _label_and_time(run: Run) -> tuple[str, float]:
    return run.label, run.time.timestamp() if run.time else 0
