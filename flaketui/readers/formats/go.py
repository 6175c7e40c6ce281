"""The events that `go test -json` prints, one a line."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from flaketui.fileio.decoding import decode
from flaketui.model.run import Run
from flaketui.model.trial import Outcome, Trial
from flaketui.readers.formats.junit.go import failure_in, with_parents_tolerated
from flaketui.readers.formats.junit.suite import GO_STOP, ended_go_test, stopped_early
from flaketui.readers.naming.id_collisions import with_files_as_suites
from flaketui.readers.naming.repeats import with_retries_marked, without_addresses
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.failures import as_fields
from flaketui.readers.parsing.json_text import Part, shaped
from flaketui.readers.reader import TrialBatch
from flaketui.readers.source import Source, time_if_any

NAME = "go test -json"
JSON_KEYS = ("ImportPath", "Elapsed")
_EVENT = re.compile(
    r'^[ \t]*+\{ ?(?="(?:Time|Action|Package|ImportPath|Test|Output|Elapsed)")'
    r'(?=.*"(?:Package|ImportPath|Test)":)'
    r'.*"Action": ?"(?:start|run|output|pass|fail|skip|build-output|build-fail)"',
    re.MULTILINE,
)
_ENDS: dict[str, Outcome] = {"pass": "pass", "bench": "pass", "fail": "fail", "skip": "skip"}
# Before Go 1.24 this line is plain text, and the package has no events.
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
# Go may print pages of this before its first event, or instead of any.
_OWN_TEXT = re.compile(r"go: downloading |(?:(?!\{).*\n)*?FAIL\s+\S+ \[(?:build|setup) failed\]")
_CACHED = re.compile(r"ok\s+\S+\s+\(cached\)")
_CRASH = re.compile(r"^(?:panic|fatal error): ", re.MULTILINE)


class _Event(Part, rename="pascal"):
    action: str
    time: str | None = None
    package: str = ""
    test: str = ""
    elapsed: float | None = None
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


@dataclass
class _Package:
    """A package whose tests have begun, and not yet ended."""

    log: list[str] = field(default_factory=list)  # what no running test printed
    running: dict[str, list[str]] = field(default_factory=dict)  # the log of each test
    paused: set[str] = field(default_factory=set)
    trials: list[Trial] = field(default_factory=list)


def recognises(source: Source) -> bool:
    """The events may be among other lines, since Go's standard error often goes there too."""
    if source.suffix in (".json", ".jsonl") and _OWN_TEXT.match(source.opening):
        return True
    return not source.opening.startswith(("<", "[")) and _EVENT.search(source.opening) is not None


def read(source: Source) -> Iterator[TrialBatch]:
    run = source.new_run()
    stream, has_events = _Stream(source, run), False
    for number, line in enumerate(source.lines(), 1):
        text = line.lstrip(b"\xef\xbb\xbf \t")
        if text.startswith(b"{"):
            value = json_text.parse(source, text, line=number)
            stream.add(shaped(source, value, _Event, NAME, f"line {number}"))
            has_events = True
        else:
            source.count_blank_line()
            stream.add_text(decode(text).text)
    trials = stream.finish()
    if not trials and not has_events:
        run.incomplete = source.incomplete("it ends before the first test")
    yield TrialBatch(run, with_files_as_suites(source, trials, False))


class _Stream:
    """Turns events into trials. Those of different tests and packages are interleaved."""

    def __init__(self, source: Source, run: Run) -> None:
        self._source, self._run = source, run
        self._packages: dict[str, _Package] = defaultdict(_Package)
        self._build_logs: dict[str, list[str]] = defaultdict(list)
        self._unreported_builds: set[str] = set()
        self._trials: list[Trial] = []
        self._last_time: str | None = None

    def add(self, event: _Event) -> None:
        self._run.time = self._run.time or time_if_any(event.time)
        self._last_time = event.time or self._last_time
        if event.action.startswith("build-"):
            self._build_logs[event.import_path].append(event.output)
            if event.action == "build-fail":
                self._unreported_builds.add(event.import_path)
        elif event.test:
            self._add_to_test(event, self._packages[event.package])
        elif event.action in _ENDS:
            self._end_package(event, self._packages.pop(event.package, _Package()))
        elif event.action == "start" and event.package in self._packages:
            self._mark_unfinished(event.package)  # Another run was appended to a cut one.
        else:
            self._packages[event.package].log.append(event.output)
            if _CACHED.match(event.output):
                problem = "some results came from Go's cache, so they are not fresh trials"
                self._run.replayed = str(self._source.error(problem, "Add -count=1."))

    def add_text(self, line: str) -> None:
        self._build_logs[""].append(line)
        if failed := _NOT_BUILT.match(line):
            self._fail_package(failed[1], self._build_logs.pop(""))

    def finish(self) -> list[Trial]:
        for name, package in self._packages.items():
            self._mark_unfinished(name)
            self._trials += package.trials
        for name in sorted(self._unreported_builds):
            self._fail_package(name.partition(" ")[0], self._build_logs[name])
        start, end = self._run.time, time_if_any(self._last_time)
        self._source.run_seconds = (end - start).total_seconds() if start and end else 0
        return without_addresses(with_parents_tolerated(with_retries_marked(self._trials)))

    def _add_to_test(self, event: _Event, package: _Package) -> None:
        if event.action == "run":
            package.running.setdefault(event.test, [])
        elif event.action == "output":
            package.running.get(event.test, package.log).append(event.output)
        elif event.action == "pause":
            package.paused.add(event.test)
        elif event.action == "cont":
            package.paused.discard(event.test)
        elif event.action in _ENDS:
            self._end_test(event, _ENDS[event.action], package)

    def _end_test(self, event: _Event, outcome: Outcome, package: _Package) -> None:
        log = "".join(package.running.pop(event.test, ()))
        trial = Trial(f"{event.package}::{event.test}", outcome, duration=event.elapsed)
        if outcome == "fail":
            trial = replace(trial, **as_fields(failure_in(log)))
            if ended_go_test(log):
                self._run.stopped_early = stopped_early(self._source, GO_STOP)
        package.trials.append(trial)

    def _end_package(self, event: _Event, package: _Package) -> None:
        """A benchmark that passes has no event for its end. Nor has a test that crashes."""
        unended = [test for test in package.running if not test.startswith("Benchmark")]
        for test in unended:
            outcome = "skip" if test in package.paused else _ENDS[event.action]
            self._end_test(_Event(event.action, None, event.package, test), outcome, package)
        self._trials += package.trials
        if event.action != "fail":
            return
        if unended or _CRASH.search("".join(package.log)):
            how = f"a panic, a timeout or an exit ended the tests of {event.package}"
            self._run.stopped_early = stopped_early(self._source, how)
        if all(trial.outcome != "fail" for trial in package.trials):
            self._unreported_builds.discard(event.failed_build)
            build_log = self._build_logs[event.failed_build] if event.failed_build else []
            self._fail_package(event.package, build_log + package.log)

    def _fail_package(self, name: str, log: list[str]) -> None:
        """Add a failure outside any test, under the name that gotestsum gives it."""
        failure = as_fields(failure_in("".join(log)))
        self._trials.append(Trial(f"{name}::TestMain", "fail", not_a_test=True, **failure))

    def _mark_unfinished(self, package: str) -> None:
        how = f"it ends before the tests of {package or 'its package'} do"
        self._run.incomplete = self._source.incomplete(how)
