"""Turning the scores of an eval tool into outcomes."""

import math
from collections.abc import Iterable, Set
from typing import NamedTuple

from msgspec.structs import replace

from flaketui.model.errors import did_you_mean
from flaketui.model.run import Run
from flaketui.model.trial import Outcome, Trial
from flaketui.model.words import some_of
from flaketui.readers.parsing.colours import without_colours
from flaketui.readers.reader import TrialBatch
from flaketui.readers.source import Source

_FULL_MARKS = 1.0


class ScoredTrial(NamedTuple):
    """A trial as its tool saw it. In `trial.scores`, None stands for a scorer that gave no score.

    Without a verdict from the tool, the trial's outcome is only a placeholder: its scores decide.
    """

    trial: Trial
    has_verdict: bool = True
    pass_fail: Set[str] = frozenset()  # the scores that are a pass or a failure, not a number
    lower_is_better: Set[str] = frozenset()


def outcome_of(checks: dict[str, bool], grader_failed: bool) -> Outcome:
    """Return the outcome. A check that really failed settles it, even if a judge was down."""
    if not all(checks.values()):
        return "fail"
    return "error" if grader_failed else "pass"


def from_cache(source: Source, cached: int, total: int, fix: str) -> str | None:
    """Return the warning for a run in which some answers came from the tool's cache."""
    problem = f"{cached:,} of {total:,} results came from a cache, so they are not fresh trials"
    return str(source.error(problem, fix)) if cached else None


def as_incomplete(trial: Trial, how: str) -> Trial:
    """An answer that is not whole may fail, but it cannot pass."""
    if trial.outcome != "pass":
        return trial
    return replace(trial, outcome="error", error_kind="incomplete", message=f"The answer {how}.")


def scored_batch(source: Source, run: Run, rows: list[ScoredTrial]) -> TrialBatch:
    """Give each trial its outcome: by the user's scorer, else the tool's verdict, else by score."""
    scorer = _Scorer(source, rows)
    run.lower_is_better = {*run.lower_is_better, *scorer.lower_is_better}
    trials = []
    for row in rows:
        trial = scorer.scored(row.trial) if scorer.decides(row) else row.trial
        numbers = [n for name, n in _usable(trial).items() if name not in scorer.pass_fail]
        if trial.judge and trial.score is None and len(numbers) == 1:
            trial = replace(trial, score=numbers[0])  # the console shows it as the judge's
        trials.append(replace(trial, message=trial.message and without_colours(trial.message)))
    return TrialBatch(run, trials)


def _scores(trial: Trial) -> dict[str, float | None]:
    return ({} if trial.score is None else {"score": trial.score}) | (trial.scores or {})


def _usable(trial: Trial) -> dict[str, float]:
    return {name: n for name, n in _scores(trial).items() if n is not None and math.isfinite(n)}


def _parts(scorer: str, names: Iterable[str]) -> list[str]:
    """Return the scorer's own score, or each part of it, such as "facets.short"."""
    return [name for name in names if f"{name}.".startswith(f"{scorer}.")]


class _Scorer:
    """Decides the trials of one file by their scores. It refuses a choice that cannot be meant."""

    def __init__(self, source: Source, rows: list[ScoredTrial]) -> None:
        self._source = source
        self._chosen, self._threshold = source.scoring.scorer, source.scoring.threshold
        self.pass_fail = {name for row in rows for name in row.pass_fail}
        self.lower_is_better = {name for row in rows for name in row.lower_is_better}
        trials = [row.trial for row in rows if self.decides(row)]
        self._names = sorted({name for trial in trials for name in _scores(trial)})
        self._numeric = {name for trial in trials for name in _usable(trial)} - self.pass_fail
        if trials:
            self._check_choice(trials)
            source.is_scored = True
        elif rows and self._threshold is not None and self._chosen is None:
            source.notes.append("The tool's own verdicts stand: --threshold needs --scorer here.")

    def decides(self, row: ScoredTrial) -> bool:
        """Say whether the row's outcome comes from its scores, and not from its tool."""
        if not row.has_verdict:
            return True
        # A trial that crashed, or was skipped, has no score and stays as it is.
        is_graded = row.trial.outcome == "pass" or bool(row.trial.scores or row.trial.checks)
        return self._chosen is not None and is_graded

    def scored(self, trial: Trial) -> Trial:
        """Return the trial with the outcome and the checks that its scores give."""
        names, usable = self._deciding(trial), _usable(trial)
        checks = {name: self._passes(name, usable[name]) for name in names if name in usable}
        outcome = outcome_of(checks, grader_failed=not checks or len(checks) < len(names))
        scored = replace(trial, outcome=outcome, checks=checks or None, error_kind=None)
        if outcome == "pass":
            return replace(scored, message=None, failure_type=None, trace=None)
        if outcome == "fail":
            lines = [self._shortfall(name, usable[name]) for name in checks if not checks[name]]
            detail = None if trial.outcome == "error" else trial.message
            return replace(scored, message="\n\n".join(filter(None, ("\n".join(lines), detail))))
        if trial.outcome == "error":
            return replace(scored, error_kind=trial.error_kind)
        lacking = some_of([name for name in names if name not in usable]) or self._chosen
        message = f"It has no usable score from {lacking or 'any scorer'}."
        return replace(scored, message=message, error_kind="judge" if trial.judge else "check")

    def _deciding(self, trial: Trial) -> list[str]:
        """Return the user's scorer, else every pass/fail scorer, else every number."""
        names = sorted(_scores(trial))
        if self._chosen is not None:
            return _parts(self._chosen, names)
        # A scorer that never gave a score might be either kind, so it cannot be left out.
        verdicts = [name for name in names if name not in self._numeric]
        return names if self.pass_fail.isdisjoint(names) else verdicts

    def _limit(self, name: str) -> float:
        if self._threshold is None:
            return 0 if name in self.lower_is_better else _FULL_MARKS
        if name in self.pass_fail and self._chosen is None:
            return min(self._threshold, _FULL_MARKS)  # it may be meant for another scale
        return self._threshold

    def _passes(self, name: str, score: float) -> bool:
        limit = self._limit(name)
        return score <= limit if name in self.lower_is_better else score >= limit

    def _shortfall(self, name: str, score: float) -> str:
        side = "over" if name in self.lower_is_better else "under"
        return f"{name} scored {score:g}, {side} {self._limit(name):g}."

    def _check_choice(self, trials: list[Trial]) -> None:
        source, names = self._source, self._names
        if self._chosen is not None and not _parts(self._chosen, names):
            known = f"It has: {some_of(names, 20)}." if names else "Leave out --scorer."
            fix = did_you_mean(self._chosen, names, known)
            raise source.error(f'it has no scorer "{self._chosen}"', fix)
        values: dict[str, set[float]] = {}
        for trial in trials:
            usable = _usable(trial)
            for name in usable.keys() & self._deciding(trial):
                values.setdefault(name, set()).add(usable[name])
        for name, scores in sorted(values.items()):
            self._check_scale(name, min(scores), max(scores))
        unused = [name for name in names if name in self._numeric and name not in values]
        has_partial_marks = any(scores - {0, 1} for scores in values.values())
        if (unused and self._chosen is None) or (has_partial_marks and self._threshold is None):
            rules = [self._rule(name) for name in sorted(values)]
            not_used = f" Not used: {some_of(unused, 6)}." if unused else ""
            source.notes.append(
                f"A trial passes when {some_of(rules, 6)}.{not_used} "
                "Choose with --scorer and --threshold."
            )

    def _rule(self, name: str) -> str:
        bound = "at most" if name in self.lower_is_better else "at least"
        return f'"{name}" scores {bound} {self._limit(name):g}'

    def _check_scale(self, name: str, low: float, high: float) -> None:
        """Refuse scores that need a threshold, and warn of a threshold on another scale."""
        if self._threshold is None and not 0 <= low <= high <= _FULL_MARKS:
            problem = f'the scores of "{name}" run from {low:g} to {high:g}'
            raise self._source.error(problem, "Say what passes, with --scorer and --threshold.")
        limit = self._limit(name)
        if high <= _FULL_MARKS < limit or 0 < limit < _FULL_MARKS < low:
            effect = "Every trial passes" if self._passes(name, low) else "No trial can pass"
            scale = f'"{name}" scores from {low:g} to {high:g}'
            self._source.notes.append(f"{effect}: --threshold is {limit:g}, and {scale}.")
