"""From uploads back to trials."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from flaketui.history.store import StoredBuild
from flaketui.history.upload import StoredCase, StoredRun, TrialDetail, Upload
from flaketui.model.results import ORIGINS, OUTCOMES, number_fields
from flaketui.model.trial import Trial

_OUTCOMES = {chr(code): name for name, code in OUTCOMES.items()}
_ORIGINS = {chr(code): name for name, code in ORIGINS.items()}


def runs_of(
    uploads: Iterable[Upload],
    rename: Callable[[StoredCase], StoredCase | None] = lambda case: case,
) -> Iterator[tuple[StoredRun, list[Trial]]]:
    """Yield each run of a build once, with its trials. `rename` gives None to leave a case out."""
    seen = set()
    for upload in uploads:
        cases = list(map(rename, upload.cases))
        details = list(map(_fields_of, upload.details))
        for run in upload.runs:
            if run.key not in seen:
                seen.add(run.key)
                yield run, list(_trials(run, cases, details))


def records_of(build: StoredBuild, uploads: Iterable[Upload]) -> Iterator[Trial]:
    """Yield a build's trials as records that each name their build."""
    facts = {"run": build.id, "branch": build.branch, "commit": build.commit}
    time = build.time.isoformat()
    for _, trials in runs_of(uploads):
        yield from (msgspec.structs.replace(trial, time=time, **facts) for trial in trials)


def _fields_of(detail: TrialDetail) -> dict[str, Any]:
    fields = msgspec.structs.asdict(detail) | {"checks": dict(detail.checks)}
    return {name: value for name, value in fields.items() if value}


def _trials(
    run: StoredRun, cases: list[StoredCase | None], details: list[dict[str, Any]]
) -> Iterator[Trial]:
    has_numbers = run.scores or run.usage
    columns = run.cases, run.outcomes, run.origins, run.durations, run.details
    for row, (index, outcome, origin, duration, detail) in enumerate(zip(*columns, strict=True)):
        if case := cases[index]:
            fields = details[detail] | _numbers(run, row) if has_numbers else details[detail]
            yield Trial(
                case.id,
                _OUTCOMES[outcome],
                case.variant,
                _ORIGINS[origin],
                duration,
                case.suite or None,
                file=case.file,
                hash=case.hash,
                **fields,
            )


def _numbers(run: StoredRun, row: int) -> dict[str, Any]:
    scores, usage = (
        {name: value for name, column in columns.items() if (value := column[row]) is not None}
        for columns in (run.scores, run.usage)
    )
    return number_fields(scores, usage)
