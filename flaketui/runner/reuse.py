"""Knowing when stored trials still apply, and finding them."""

import contextlib
import glob
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import astuple, replace

from flaketui.fileio.hashing import digest
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.trial import Header, Trial
from flaketui.readers.formats.record_migration import migrated
from flaketui.runner.check_files import only_for_grading
from flaketui.runner.grading.answers import answer_in, is_answer_to, is_readable, question_hash
from flaketui.runner.project_files import Fingerprints, ProjectFiles
from flaketui.runner.records import RecordWriter, read_header, read_trials
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.settings import Prices
from flaketui.runner.suite_executor import Setup
from flaketui.store.git.repo import Repo

_WATCHED = Fingerprints("watch", None)  # the setup has the hashes of those files


class Fingerprinted:
    """The files that may shape a suite's answers, as they are before the user's code has run."""

    def __init__(self, suite: Suite, repo: Repo, left_out: Collection[Path]) -> None:
        self._suite = suite
        repos, folder = [repo], suite.path.absolute().parent
        if repo.relative(folder) is None:  # the user's code may be beside the suite
            repos.append(Repo.around(folder))
        self._files = [ProjectFiles(each, left_out) for each in repos if not suite.settings.watch]
        found = [each.fingerprints() for each in self._files]
        if not found:
            self.fingerprints = _WATCHED
        elif all(each.files for each in found):
            self.fingerprints = Fingerprints(*map(digest, zip(*found, strict=True)))
        else:
            self.fingerprints = Fingerprints(None, None)

    def with_hashes(
        self, header: Header, setup: Setup, results: Path, *, is_recording: bool
    ) -> Header:
        """Add the hashes of all that shapes an answer or its grade, outside the case itself."""
        suite, judge = self._suite, self._suite.settings.judge
        provider_code = [Path(setup.code).resolve()] if setup.code else []
        grading_code = {Path(file).resolve() for file in setup.grading_code}
        product = _product(suite, setup, results, is_recording=is_recording)
        judging = {"judge": [setup.judge, judge.params]} if setup.judge and judge else {}
        schemas = {case.schema_file for case in suite.cases.values()}
        graders = grading_code | {path.resolve() for path in schemas if path}
        code = [*provider_code, *(path for each in self._files for path in each.sources())]
        apart = only_for_grading(graders.difference(provider_code), code)
        product_files = [each.fingerprint_without(apart) for each in self._files]
        return replace(
            header,
            setup=digest(product | judging | _code([*provider_code, *grading_code])),
            product=digest(product | _code([*provider_code, *(grading_code - apart)])),
            files=self.fingerprints.files,
            product_files=self.fingerprints.files and digest(product_files),
            sources=self.fingerprints.sources,
        )


def _product(suite: Suite, setup: Setup, results: Path, *, is_recording: bool) -> dict[str, object]:
    settings = suite.settings
    tools = [[each for each in astuple(tool) if not callable(each)] for tool in settings.tools]
    recordings = suite.recordings
    # Only where they are used, so that other suites' stored runs keep their hash.
    optional = {
        "tools": [tools, settings.turn_limit] if tools else None,
        "clock": settings.clock and settings.clock.isoformat(),
        # The file grows during a run that records, which must still be able to resume.
        "recordings": is_recording or (recordings.is_file() and _file_hash(recordings)),
    }
    return {
        "provider": setup.provider,
        "settings": [settings.system, settings.prompt, settings.vars, settings.params],
        "watched": {name: _file_hash(path) for name, path in _watched(suite, results)},
        **{key: value for key, value in optional.items() if value},
    }


def _code(files: Iterable[Path]) -> dict[str, object]:
    return {"code": sorted(set(map(_file_hash, files)))}


def _watched(suite: Suite, results: Path) -> Iterator[tuple[str, Path]]:
    folder = suite.path.parent
    for pattern in suite.settings.watch:
        names = glob.glob(pattern, root_dir=folder, recursive=True)
        if not names:  # a typo would have stale trials reused
            problem, fix = f'"{pattern}" matches no file', "Paths start at the suite's folder."
            raise FlaketuiError(problem, fix, file=suite.path, place="watch")
        for name in names:
            inside = glob.glob(
                os.path.join(glob.escape(name), "**"), root_dir=folder, recursive=True
            )
            for each in map(Path, (name, *inside)):
                path = folder / each
                is_noise = "__pycache__" in each.parts or path.resolve() == results.resolve()
                if path.is_file() and not is_noise:
                    yield each.as_posix(), path


def _file_hash(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise file_error(error, path, "read") from error


class StoredTrials:
    """Takes trials from stored runs: each answer once, and none that the run's own file has."""

    def __init__(
        self,
        stored: Iterable[Path],
        records: RecordWriter,
        cases: Mapping[str, Case],
        wanted: Mapping[str, int],
    ) -> None:
        self._own, self._cases, self._left = records.header, cases, dict(wanted)
        self._taken = {_source(trial) for trial in _as_reused(records.path, records.header)}
        headers = ((path, read_header(path)) for path in stored)
        self._runs = [(path, each) for path, each in headers if each and each.run != self._own.run]

    def unchanged(self, prices: Prices | None) -> Iterator[Trial]:
        """Yield the passes and failures whose case and setup are as they were, at these prices."""

        def is_current(trial: Trial) -> bool:
            return trial.outcome in ("pass", "fail") and trial.hash == self._cases[trial.case].hash

        for trial in self._take(self._has_same_setup, is_current):
            answer = answer_in(trial)
            if prices and not (answer and answer.reports_cost):
                yield replace(trial, cost=prices.of(trial.input_tokens, trial.output_tokens))
            else:
                yield trial

    def to_grade_again(self, *, sends_vars: bool) -> list[Trial]:
        """Return the trials whose answers still apply, though their grades may not.

        If one of a case's cannot be read, none is kept. Asking again for only that one would
        replace just the answers that leaked a secret.
        """
        cases = self._cases
        questions = {id: question_hash(case, sends_vars=sends_vars) for id, case in cases.items()}
        found = self._take(self._has_same_product, lambda t: is_answer_to(questions[t.case], t))
        trials = list(found)
        unreadable = {trial.case for trial in trials if not is_readable(trial, cases[trial.case])}
        return [trial for trial in trials if trial.case not in unreadable]

    def _has_same_setup(self, stored: Header) -> bool:
        own = self._own
        has_same_files = own.files is not None and own.files in (_WATCHED.files, stored.files)
        return stored.setup == own.setup and has_same_files

    def _has_same_product(self, stored: Header) -> bool:
        """Which files are the checks' changes with the suite, so either hash of them will do."""
        own = self._own
        has_same_files = own.files == stored.files or own.product_files == stored.product_files
        return stored.product == own.product and own.files is not None and has_same_files

    def _take(
        self, applies: Callable[[Header], bool], fits: Callable[[Trial], bool]
    ) -> Iterator[Trial]:
        for path, header in self._runs:
            if not applies(header) or not any(self._left.values()):
                continue
            with contextlib.suppress(FlaketuiError):  # a damaged file only means more calls
                for trial in _as_reused(path, header):
                    is_wanted = self._left.get(trial.case) and _source(trial) not in self._taken
                    if is_wanted and fits(trial):
                        self._taken.add(_source(trial))
                        self._left[trial.case] -= 1
                        yield migrated(trial, header)


def _as_reused(path: Path, header: Header) -> Iterator[Trial]:
    """Yield the file's planned trials, each marked with the run that paid for it."""
    made: Counter[str] = Counter()
    for trial in read_trials(path):
        # A copy that does not say which answer it is could be taken beside its original.
        if trial.origin != "planned" or (trial.reused_from and trial.reused_index is None):
            continue
        source, index = trial.reused_from, trial.reused_index
        if source is None:
            source, index = header.run, made[trial.case]
            made[trial.case] += 1
        judge_cost = 0.0 if trial.judge else None
        yield replace(
            trial, reused=True, reused_from=source, reused_index=index, judge_cost=judge_cost
        )


def _source(trial: Trial) -> tuple[object, ...]:
    """Return what an answer is known by, however often it has been copied or graded."""
    return trial.reused_from, trial.case, trial.reused_index
