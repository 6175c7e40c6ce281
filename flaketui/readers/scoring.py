"""Turning the scores of an eval tool into outcomes."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from flaketui.model.errors import did_you_mean
from flaketui.model.results import Run
from flaketui.model.trial import Outcome, Trial
from flaketui.model.words import some_of
from flaketui.readers.colours import without_colours
from flaketui.readers.reader import Batch
from flaketui.readers.source import Source

FULL_MARKS = 1.0


class Row(NamedTuple):
    """A trial as its tool saw it. Where the tool gave no verdict, the scores decide."""

    trial: Trial
    scores: dict[str, float | None]
    has_verdict: bool = True


def outcome_of(checks: dict[str, bool], judge_failed: bool) -> Outcome:
    """Return the outcome. A check that really failed settles it, even if a judge was down."""
    if not all(checks.values()):
        return "fail"
    return "error" if judge_failed else "pass"


def from_cache(source: Source, cached: int, total: int, fix: str) -> str | None:
    """Return the warning for a run in which some answers came from the tool's cache."""
    problem = f"{cached:,} of {total:,} results came from a cache, so they are not fresh trials"
    return str(source.error(problem, fix)) if cached else None


def scored_batch(source: Source, run: Run, rows: list[Row]) -> Batch:
    choice = source.scoring
    # An error that left no score at all is an error under any scorer.
    by_score = [
        (choice.scorer is not None or not row.has_verdict)
        and (row.trial.outcome != "error" or bool(row.scores))
        for row in rows
    ]
    scored = [row for row, chosen in zip(rows, by_score, strict=True) if chosen]
    scorer, threshold = _choose(source, scored) if scored else ("", FULL_MARKS)
    if rows and not scored and choice.threshold is not None and choice.scorer is None:
        source.notes.append("The tool's own verdicts were used: --threshold needs --scorer here.")
    trials = []
    for row, chosen in zip(rows, by_score, strict=True):
        trial = _scored(row, scorer, threshold) if chosen else row.trial
        trials.append(replace(trial, message=trial.message and without_colours(trial.message)))
    return Batch(run, trials)


def _of(scorer: str, scores: dict[str, float | None]) -> dict[str, float | None]:
    """A scorer's own score, or each part of it."""
    return {name: value for name, value in scores.items() if f"{name}.".startswith(f"{scorer}.")}


def _choose(source: Source, rows: list[Row]) -> tuple[str, float]:
    choice = source.scoring
    names = list(dict.fromkeys(name for row in rows for name in row.scores))
    scorer = choice.scorer or (names[0].partition(".")[0] if names else "")
    if choice.scorer is not None and not _of(scorer, dict.fromkeys(names)):
        known = f"It has: {some_of(names, 20)}." if names else "Leave out --scorer."
        raise source.error(f'it has no scorer "{scorer}"', did_you_mean(scorer, names, known))
    values = {value for row in rows for value in _of(scorer, row.scores).values()}
    numbers = {value for value in values if value is not None and math.isfinite(value)}
    if choice.threshold is None and any(not 0 <= number <= 1 for number in numbers):
        problem = f'the scores of "{scorer}" run from {min(numbers):g} to {max(numbers):g}'
        raise source.error(problem, "Give the lowest score that passes with --threshold.")
    threshold = FULL_MARKS if choice.threshold is None else choice.threshold
    if numbers and max(numbers) <= FULL_MARKS < threshold:
        source.notes.append(
            f'No trial can pass: --threshold is {threshold:g}, and "{scorer}" scores from 0 to 1.'
        )
    elif numbers and 0 < threshold < FULL_MARKS < min(numbers):
        source.notes.append(
            f'Every trial passes: --threshold is {threshold:g}, and "{scorer}" scores from '
            f"{min(numbers):g} to {max(numbers):g}."
        )
    others = [name for name in names if name not in _of(scorer, dict.fromkeys(names))]
    if (others and choice.scorer is None) or (numbers - {0, 1} and choice.threshold is None):
        unused = f" Not used: {some_of(others, 6)}." if others else ""
        source.notes.append(
            f'A trial passes when "{scorer}" scores at least {threshold:g}.{unused} '
            "Choose with --scorer and --threshold."
        )
    return scorer, threshold


def _scored(row: Row, scorer: str, threshold: float) -> Trial:
    scores = _of(scorer, row.scores)
    known = {n: value for n, value in scores.items() if value is not None and math.isfinite(value)}
    checks = {name: value >= threshold for name, value in known.items()}
    outcome = outcome_of(checks, judge_failed=not known or len(known) < len(scores))
    lowest = min(known.values(), default=None)
    if outcome == "pass":
        said = None
    elif outcome == "fail":
        short = f"{scorer} scored {lowest:g}, under {threshold:g}."
        said = "\n\n".join(filter(None, (short, row.trial.message)))
    else:
        said = row.trial.message if row.trial.outcome == "error" else None
        said = said or f'It has no usable score from "{scorer or "any scorer"}".'
    return replace(row.trial, outcome=outcome, checks=checks or None, score=lowest, message=said)
