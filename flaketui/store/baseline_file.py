"""flaketui-baseline.json: sorted, with one case a line so that it reviews well."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, UnsetType

from flaketui.fileio.files import refuse_conflict_markers
from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.errors import FlaketuiError, syntax_fix
from flaketui.model.results import CaseKey

FILE_NAME = "flaketui-baseline.json"
FORMAT = 1
# Written once at the top, and on a case's line only where it differs.
_SHARED = ("commit", "model", "judge")
_FIX = "If this is meant to be the baseline, restore it from git, or move it away and accept anew."


class _Line(msgspec.Struct):
    id: str
    passes: Annotated[int, msgspec.Meta(ge=0)]
    trials: Annotated[int, msgspec.Meta(ge=1, le=10_000_000)]
    variant: str = ""
    hash: str | None = None
    commit: str | UnsetType | None = UNSET
    model: str | UnsetType | None = UNSET
    judge: str | UnsetType | None = UNSET
    output: str | None = None
    checks: dict[str, tuple[int, int]] = {}


class _Version(msgspec.Struct):
    version: int


class _Document(_Version):
    cases: list[_Line]
    commit: str | None = None
    model: str | None = None
    judge: str | None = None


def parse_baseline(text: str, path: Path) -> Baseline:
    document = _decoded(text, path)
    cases: dict[CaseKey, Accepted] = {}
    for number, line in enumerate(document.cases, 1):
        key = CaseKey(line.id, line.variant)
        if key in cases or line.passes > line.trials:
            problem = "it is there twice" if key in cases else "it has more passes than trials"
            raise FlaketuiError(problem, _FIX, file=path, place=f"case {number} ({key.label})")
        own = {name: getattr(line, name) for name in _SHARED}
        shared = {
            name: getattr(document, name) if value is UNSET else value
            for name, value in own.items()
        }
        checks = tuple((name, *counts) for name, counts in sorted(line.checks.items()))
        cases[key] = Accepted(
            line.passes, line.trials, line.hash, output=line.output, checks=checks, **shared
        )
    return Baseline(cases)


def _decoded(text: str, path: Path) -> _Document:
    refuse_conflict_markers(text, path)
    try:
        fields = json.loads(text)
        version = msgspec.convert(fields, _Version).version
        if version > FORMAT:
            problem = f"this is format version {version}, and this flaketui reads up to {FORMAT}"
            raise FlaketuiError(problem, "Upgrade flaketui.", file=path)
        return msgspec.convert(fields, _Document)
    except json.JSONDecodeError as error:
        fix, place = syntax_fix(text, error.lineno, _FIX), f"line {error.lineno}"
        raise FlaketuiError(
            f"this is not JSON ({error.msg})", fix, file=path, place=place
        ) from error
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise FlaketuiError(f"this is not a baseline ({error})", _FIX, file=path) from error


def render_baseline(baseline: Baseline) -> str:
    accepted = baseline.cases.values()
    shared = {
        name: next(
            (
                value
                for value, _ in Counter(getattr(each, name) for each in accepted).most_common(1)
            ),
            None,
        )
        for name in _SHARED
    }
    top = {"version": FORMAT} | {name: value for name, value in shared.items() if value}
    head = "".join(f"  {json.dumps(name)}: {json.dumps(value)},\n" for name, value in top.items())
    lines = ",\n".join(
        f"    {_line(key, baseline.cases[key], shared)}" for key in sorted(baseline.cases)
    )
    return f'{{\n{head}  "cases": [\n{lines}\n  ]\n}}\n'


def _line(key: CaseKey, accepted: Accepted, shared: dict[str, Any]) -> str:
    fields: dict[str, Any] = {"id": key.id} | ({"variant": key.variant} if key.variant else {})
    fields |= {"passes": accepted.passes, "trials": accepted.trials}
    fields |= {"hash": accepted.hash} if accepted.hash else {}
    fields |= {name: own for name in _SHARED if (own := getattr(accepted, name)) != shared[name]}
    if accepted.checks:
        fields["checks"] = {name: counts for name, *counts in accepted.checks}
    fields |= {} if accepted.output is None else {"output": accepted.output}
    return json.dumps(fields, ensure_ascii=False)
