"""flaketui-baseline.json: sorted, with one case a line so that it reviews well."""

import json
from array import array
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, UnsetType

from flaketui.fileio.files import refuse_conflict_markers
from flaketui.fileio.json_files import parse_json
from flaketui.fileio.schema import convert
from flaketui.model.baseline import Accepted, Baseline, MetricNoise, RunNoise
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError, located, require_known_version
from flaketui.model.metrics import LARGEST_VALUE, USAGE
from flaketui.model.schema import Count, Positive
from flaketui.model.trial import Prompting

FILE_NAME = "flaketui-baseline.json"
FORMAT = 2
# Written once at the top, and on a case's line only where it differs.
_SHARED = ("commit", "model", "judge", "run_noise", "metric_noise")
_FIX = (
    "If this is meant to be the baseline, restore it from git, or move it away and accept a new "
    "one."
)

_Value = Annotated[float, msgspec.Meta(gt=-LARGEST_VALUE, lt=LARGEST_VALUE, description="a number")]
_Values = Annotated[list[_Value], msgspec.Meta(min_length=1, description="a list of numbers")]


class _Line(msgspec.Struct, kw_only=True, omit_defaults=True):
    id: str
    variant: str = ""
    suite: str = ""
    passes: Count
    trials: Annotated[int, msgspec.Meta(ge=1, le=10_000_000, description="from 1 to 10 million")]
    hash: str | None = None
    commit: str | UnsetType | None = UNSET
    model: str | UnsetType | None = UNSET
    judge: str | UnsetType | None = UNSET
    run_noise: RunNoise | UnsetType | None = UNSET
    metric_noise: tuple[MetricNoise, ...] | UnsetType = UNSET
    time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    checks: dict[str, tuple[int, int]] = {}
    metrics: dict[str, _Values] = {}
    output: str | None = None
    prompting: int | None = 0  # its place in the document's list


class _Document(msgspec.Struct):
    version: Positive
    cases: list[_Line]
    commit: str | None = None
    model: str | None = None
    judge: str | None = None
    run_noise: RunNoise | None = None
    metric_noise: tuple[MetricNoise, ...] = ()
    promptings: list[Prompting] = []


def parse_baseline(text: str, path: Path) -> Baseline:
    refuse_conflict_markers(text, path)
    fields = parse_json(text, path)
    with located(path):
        if not isinstance(fields, dict) or not fields.keys() >= {"version", "cases"}:
            raise FlaketuiError("this is not a baseline", _FIX)
        require_known_version(fields["version"], FORMAT)
        document = convert(fields, _Document)
    cases: dict[CaseKey, Accepted] = {}
    promptings: dict[int | None, Prompting] = dict(enumerate(document.promptings))
    for number, line in enumerate(document.cases, 1):
        key = CaseKey(line.id, line.variant, line.suite)
        if key in cases or line.passes > line.trials:
            problem = "it is there twice" if key in cases else "it has more passes than trials"
            raise FlaketuiError(problem, _FIX, file=path, place=f"case {number} ({key.label})")
        if any(min(line.metrics[name]) < 0 for name in USAGE if name in line.metrics):
            problem = "it has a negative duration, cost or number of tokens"
            raise FlaketuiError(problem, _FIX, file=path, place=f"case {number} ({key.label})")
        own = {name: getattr(line, name) for name in _SHARED}
        shared = {
            name: getattr(document, name) if value is UNSET else value
            for name, value in own.items()
        }
        checks = tuple((name, *counts) for name, counts in sorted(line.checks.items()))
        cases[key] = Accepted(
            line.passes,
            line.trials,
            line.hash,
            output=line.output,
            checks=checks,
            time=line.time,
            metrics={name: array("d", values) for name, values in line.metrics.items()},
            prompting=promptings.get(line.prompting),
            **shared,
        )
    return Baseline(cases)


def render_baseline(baseline: Baseline) -> str:
    """Return the file's text: one case a line, and what most cases share once at the top."""
    shared = {}
    for name in _SHARED:
        values = Counter(getattr(each, name) for each in baseline.cases.values())
        shared[name] = max(values, key=values.__getitem__, default=None)
    top: dict[str, Any] = {"version": FORMAT}
    top |= {name: value for name, value in shared.items() if value}
    used = Counter(baseline.cases[key].prompting for key in sorted(baseline.cases))
    promptings = [prompting for prompting, _ in used.most_common() if prompting]
    if promptings:
        top["promptings"] = promptings
    top = msgspec.to_builtins(top)
    head = "".join(f"  {json.dumps(name)}: {json.dumps(value)},\n" for name, value in top.items())
    lines = ",\n".join(
        f"    {_line(key, baseline.cases[key], shared, promptings)}"
        for key in sorted(baseline.cases)
    )
    return f'{{\n{head}  "cases": [\n{lines}\n  ]\n}}\n'


def _short(value: float) -> float:
    """Return a whole number as one, so that it is written without ".0"."""
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _line(
    key: CaseKey, accepted: Accepted, shared: dict[str, Any], promptings: list[Prompting]
) -> str:
    place = None if promptings else 0  # Without a list, no line needs to mention one.
    if accepted.prompting:
        place = promptings.index(accepted.prompting)
    own = {name: getattr(accepted, name) for name in _SHARED}
    line = _Line(
        id=key.id,
        variant=key.variant,
        suite=key.suite,
        passes=accepted.passes,
        trials=accepted.trials,
        hash=accepted.hash or None,
        checks={name: (passes, trials) for name, passes, trials in accepted.checks},
        time=accepted.time,
        metrics={name: list(map(_short, each)) for name, each in sorted(accepted.metrics.items())},
        output=accepted.output,
        prompting=place,
        **{name: value for name, value in own.items() if value != shared[name]},
    )
    return json.dumps(msgspec.to_builtins(line), ensure_ascii=False)
