"""From trials to uploads. This is the one place that decides what is shared."""

import hashlib
import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import count
from typing import NamedTuple

import msgspec

from flaketui.analysis.grouping.fingerprints import fingerprint_of
from flaketui.analysis.grouping.masking import cut_at_values, shareable
from flaketui.analysis.infrastructure import InfrastructurePatterns
from flaketui.fileio.hashing import digest
from flaketui.fileio.redaction import hide, hide_in, hide_in_name
from flaketui.history.upload import FORMAT, MOST_TRIALS, StoredCase, StoredRun, TrialDetail, Upload
from flaketui.model.failure import Failure
from flaketui.model.identity import portable_id
from flaketui.model.results import ERROR, FAIL, MANUAL, CaseTrials, Evidence, Results
from flaketui.store.git.repo import Repo

OPAQUE = "unnamed #"
_HOME_FOLDER = re.compile(r"(?<![\w./-])(?:[A-Za-z]:)?[/\\]+(?:home|Users)[/\\]+[^/\\]+[/\\]")


class BuildFacts(NamedTuple):
    """What a build is stored under."""

    id: str
    time: datetime
    branch: str | None
    commit: str | None


class RunPart(NamedTuple):
    """The trials of one run, or as many of them as fit in an upload."""

    run: int  # its number in `Results.runs`
    key: str
    trials: list[tuple[CaseTrials, int, Evidence]]  # each with its position in its case


def opaque(name: str) -> str:
    """Return what is stored for a name that shows an input, a secret or a user's home folder."""
    return OPAQUE + digest(name)


def pieces_of(results: Results) -> list[RunPart]:
    """Sort the trials by run. Manual reruns are of no build, and are left out."""
    by_run = defaultdict(list)
    for key in sorted(results.cases):
        case = results.cases[key]
        for position, number, origin, evidence in zip(
            count(), case.runs, case.origins, case.evidence()
        ):
            if origin != MANUAL:
                by_run[number].append((case, position, evidence))
    pieces = []
    for number in sorted(by_run):
        run, trials = results.runs[number], by_run[number]
        for start in range(0, len(trials), MOST_TRIALS):
            some = trials[start : start + MOST_TRIALS]
            content = [
                (case.key[:2], case.outcomes[at], case.durations[at]) for case, at, _ in some
            ]
            data = msgspec.msgpack.encode([run.name, run.suite, str(run.time), start, content])
            pieces.append(RunPart(number, hashlib.sha256(data).hexdigest()[:16], some))
    return pieces


def numbered(pieces: Sequence[RunPart]) -> Iterator[RunPart]:
    """Give equal runs of one build different keys: two reports can be alike and both be real."""
    seen: Counter[str] = Counter()
    for piece in pieces:
        seen[piece.key] += 1
        copies = seen[piece.key]
        yield piece if copies == 1 else piece._replace(key=f"{piece.key}-{copies}")


class Packer:
    """Makes uploads of the trials in one `Results`.

    A failure that an `infrastructure` pattern matches is stored as an error, since the pattern
    could not match its masked message later.
    """

    def __init__(self, results: Results, infrastructure: Sequence[str], repo: Repo | None) -> None:
        """Without a `repo` the uploads are not for sharing, so names and files stay as they are."""
        self._runs, self._repo = results.runs, repo
        self._file = cache(self._stored_file)
        self._patterns = InfrastructurePatterns(infrastructure)
        names = {name for run in results.runs for name in run.names_from_inputs}
        # A matrix job's label may have been put before a variant.
        variants, ends = {key.variant for key in results.cases}, tuple(names)
        self._private = {*map(portable_id, names), *(v for v in variants if v.endswith(ends))}
        self._name = cache(self._stored_name) if repo else str
        self._detail = cache(_detail_of)

    def uploads(self, build: BuildFacts, pieces: Sequence[RunPart]) -> Iterator[Upload]:
        batch: list[RunPart] = []
        trials = 0
        for piece in pieces:
            if trials + len(piece.trials) > MOST_TRIALS:
                yield self._upload(build, batch)
                batch, trials = [], 0
            batch.append(piece)
            trials += len(piece.trials)
        if batch:
            yield self._upload(build, batch)

    def _upload(self, build: BuildFacts, pieces: Sequence[RunPart]) -> Upload:
        cases: dict[StoredCase, int] = {}
        details: dict[TrialDetail, int] = {}
        runs = [self._run(piece, cases, details) for piece in pieces]
        return Upload(
            FORMAT, build.id, build.time, [*cases], [*details], runs, build.branch, build.commit
        )

    def _run(
        self, piece: RunPart, cases: dict[StoredCase, int], details: dict[TrialDetail, int]
    ) -> StoredRun:
        """Pack one run, and add its cases and details to the upload's tables."""
        case_column, detail_column, outcomes = [], [], bytearray()
        for case, position, evidence in piece.trials:
            case_column.append(cases.setdefault(self._case(case, position), len(cases)))
            outcome = case.outcomes[position]
            failed = _failure_of(case, position, evidence) if outcome in (FAIL, ERROR) else ()
            detail = self._detail(evidence, *failed)
            if case.reused_from and position in case.reused_from:
                detail = msgspec.structs.replace(detail, reused_from=case.reused_from[position])
            detail_column.append(details.setdefault(detail, len(details)))
            is_infrastructure = outcome == FAIL and self._patterns.match(evidence)
            outcomes.append(ERROR if is_infrastructure else outcome)
        run = self._runs[piece.run]
        name = run.own_name or run.name
        return StoredRun(
            piece.key,
            case_column,
            outcomes.decode(),
            bytes(case.origins[at] for case, at, _ in piece.trials).decode(),
            [_rounded(case.durations[at]) for case, at, _ in piece.trials],
            detail_column,
            _columns([(case.scores, at) for case, at, _ in piece.trials]),
            _columns([(case.usage, at) for case, at, _ in piece.trials]),
            name and hide_in_name(name),
            bool(run.selection or run.incomplete or run.stopped_early),
            (run.shard.index, run.shard.count) if run.shard else None,
        )

    def _case(self, case: CaseTrials, position: int) -> StoredCase:
        id, variant, suite = map(self._name, case.key)
        file = case.file and self._file(case.file)
        return StoredCase(id, variant, suite, file, case.hash_at(position))

    def _stored_name(self, name: str) -> str:
        """A report may show a name that has the shape of a secret, but the store may not."""
        is_private = name in self._private or hide(name) != name or _HOME_FOLDER.search(name)
        return opaque(name) if is_private else name

    def _stored_file(self, file: str) -> str | None:
        """Keep only the path inside the repository, since the rest may name a user."""
        return self._repo.file_of("", file) if self._repo else file


def _failure_of(case: CaseTrials, position: int, evidence: Evidence) -> tuple[Failure, str | None]:
    """Return the failure, without what it repeats of the trial's texts, and its fingerprint."""
    # What a check or a judge says about an answer often repeats it, with no quotation marks.
    if evidence.failed_checks or not evidence.message:
        return Failure(evidence.failure_type), None
    trial = case.trial(position)
    texts = trial.output, trial.input, trial.expected, trial.context
    message = None if evidence.checks or evidence.judge else cut_at_values(evidence.message, texts)
    return Failure(evidence.failure_type, message), str(fingerprint_of(trial))


def _detail_of(
    evidence: Evidence, failure: Failure | None = None, fingerprint: str | None = None
) -> TrialDetail:
    failure = shareable(failure or Failure())
    detail = TrialDetail(
        failure.type,
        failure.message,
        evidence.error_kind,
        tuple((check.name, check.passed) for check in evidence.checks),
        evidence.model,
        evidence.judge,
        evidence.not_a_test,
        evidence.tolerated,
        fingerprint,
    )
    return hide_in(detail)


def _rounded(seconds: float) -> float | None:
    return float(f"{seconds:.4g}") if math.isfinite(seconds) else None


def _columns(
    places: Sequence[tuple[Mapping[str, "array[float]"] | None, int]],
) -> dict[str, list[float | None]]:
    """Gather the named numbers at these positions of their cases' columns."""
    gathered: dict[str, list[float | None]] = defaultdict(lambda: [None] * len(places))
    for row, (columns, position) in enumerate(places):
        for name, column in columns.items() if columns else ():
            if position < len(column) and math.isfinite(column[position]):
                gathered[name][row] = column[position]
    return dict(gathered)
