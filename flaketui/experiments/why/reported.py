"""What the red build tells of a failure: how it failed, after which tests, under which seeds."""

from dataclasses import dataclass

from flaketui.analysis.grouping.clues import same_problem
from flaketui.analysis.grouping.frames import own_frame
from flaketui.analysis.grouping.signatures import mask
from flaketui.experiments.why.explanation import Result
from flaketui.fileio.hashing import digest
from flaketui.model.case_key import CaseKey
from flaketui.model.failure import Failure
from flaketui.model.results import FAIL, Results
from flaketui.model.run import Run
from flaketui.model.trial import Trial
from flaketui.readers.paths import load_files
from flaketui.runner.conditions import Conditions
from flaketui.workspace import Workspace

_SEEDS = range(2**32)


@dataclass(frozen=True)
class Reported:
    """A case's failure as the results have it."""

    trial: Trial | None  # None if the case never failed there, and then any failure counts
    conditions: Conditions  # as far as they were recorded
    seconds_before: float = 0.0  # that the earlier tests took
    run: Run | None = None
    repeats: int = 0  # how often the case had been run by then, when it first failed in that run
    seconds_of_all: float = 0.0  # that one trial of every case took

    @property
    def signature(self) -> str:
        """A hash of how it failed, or nothing if it did not."""
        if self.trial is None:
            return ""
        checks = [each.name for each in self.trial.check_results if not each.passed]
        return digest(checks or [self.trial.failure_type, mask(self.trial.message or "")])

    def result_of(self, trial: Trial) -> Result:
        """Say whether a new trial passed, failed with the same problem, or did something else."""
        if trial.outcome != "fail":
            return "pass" if trial.outcome == "pass" else "other"
        return "fail" if self.trial is None or _fail_alike(self.trial, trial) else "other"


def reported_failure(workspace: Workspace, key: CaseKey) -> Reported:
    """Return the case's most frequent failure, from the build if it failed there, or its last."""
    ruling = workspace.ruling
    problems = [*ruling.build_problems.of(key), *ruling.problems.of(key)]
    seen = next((each.examples[key] for each in problems if not each.is_error), None)
    history = ruling.verdicts[key].history()
    seen = seen or next((each for each in reversed(history) if each.outcome == FAIL), None)
    if seen is None:
        return Reported(None, Conditions())
    trial = seen.trial()
    earlier = [] if ruling.verdicts[key].is_eval else _ran_earlier(workspace, seen.run, trial)
    conditions = Conditions(
        hash_seed=trial.hash_seed if (trial.hash_seed or 0) in _SEEDS else None,
        random_seed=trial.random_seed,
        before=tuple(dict.fromkeys(each.case for each in earlier)),
    )
    seconds = sum(each.duration or 0 for each in earlier)
    repeats = [each.outcome for each in history if each.run == seen.run].index(FAIL)
    results = workspace.loaded.results
    of_all = sum(case.trial(0).duration or 0 for case in results.cases.values() if len(case))
    return Reported(trial, conditions, seconds, results.runs[seen.run], repeats, of_all)


def _fail_alike(reported: Trial, new: Trial) -> bool:
    failed = [{each.name for each in t.check_results if not each.passed} for t in (reported, new)]
    if all(failed):
        return not failed[0].isdisjoint(failed[1])
    if not reported.failure_type and not reported.message:
        return True  # as when a retry plugin has kept nothing of it
    if not own_frame(reported.trace) and _first_line(reported) == _first_line(new):
        return True  # `pytest --tb=no` keeps no more than this
    return same_problem(*(Failure(t.failure_type, t.message, t.trace) for t in (reported, new)))


def _first_line(trial: Trial) -> tuple[str | None, str]:
    return trial.failure_type, (trial.message or "").partition("\n")[0]


def _ran_earlier(workspace: Workspace, run: int, failed: Trial) -> list[Trial]:
    """Return the trials that came before a failed one in its process, in order."""
    results: Results = workspace.loaded.results
    runs, source = {run}, results.runs[run].source
    # Cases are held in the order of the first file that had them, so any other is read again.
    if run and source and source.is_file() and source != results.runs[0].source:
        results = load_files([source]).results
        runs = set(range(len(results.runs)))
    earlier = []
    for key, case in results.cases.items():
        position = next((at for at, each in enumerate(case.runs) if each in runs), None)
        if position is None:
            continue
        if key.id == failed.case:
            break
        trial = case.trial(position)
        if trial.worker == failed.worker:
            earlier.append(trial)
    return earlier
