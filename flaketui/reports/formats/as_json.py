"""Renders a report as JSON. It is a superset of flakelens's, and no key is ever removed."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from flaketui.analysis.case_verdict import ChangePoint
from flaketui.analysis.comparing.what_changed import Change
from flaketui.analysis.explaining.patterns import Pattern
from flaketui.analysis.explaining.routes import Route
from flaketui.analysis.grouping.outputs import (
    failed_checks,
)
from flaketui.analysis.grouping.problems import Problem
from flaketui.analysis.stats.tally import Summary, Tally
from flaketui.analysis.trends.on_main import OnMain
from flaketui.gate.findings import Finding
from flaketui.model.text import short_path
from flaketui.reports.view.case_report import CaseReport
from flaketui.reports.view.metric_report import metrics_as_json
from flaketui.reports.view.report import Report

_FORMAT = 1
_DIGITS = 10  # enough to hide floating-point error, and nothing else
_ITEMS_IN_A_PIECE = 200
_STATUSES = {"stable": "PASS", "broken": "FAIL", "flaky": "FLAKY"}


def as_json(report: Report) -> Iterator[str]:
    """Yield the text in pieces, so that a report of 100,000 cases is never held whole."""
    document = {
        "runs_per_case": report.summary.runs_per_case,
        "warnings": report.warnings,
        "summary": _summary(report.summary),
        "metrics": metrics_as_json(report.metrics),
        "changes": [_change(change) for change in report.ruling.changes],
        "problems": map(problem_fields, report.ruling.problems),
        "cases": map(_case, map(report.about, report.cases)),
        "patterns": [_pattern(pattern) for pattern in report.patterns],
    }
    if report.gated:
        findings = map(_finding, report.ruling.findings)
        document["gate"] = {"ruling": report.ruling.colour, "findings": findings}
    yield from _pieces({"version": _FORMAT} | document, "\n")
    yield "\n"


def encoded(document: dict[str, Any]) -> str:
    """Return any JSON report's text, with the format's version first."""
    return _indented({"version": _FORMAT} | document, "\n") + "\n"


def _pieces(value: Any, margin: str) -> Iterator[str]:
    """Yield the JSON of a value in which iterators stand for lists. `margin` starts each line."""
    if isinstance(value, dict) and value:
        for number, (key, each) in enumerate(value.items()):
            yield f"{',' if number else '{'}{margin}  {json.dumps(str(key))}: "
            yield from _pieces(each, margin + "  ")
        yield margin + "}"
    elif isinstance(value, Iterator):
        start = "["
        while items := list(islice(value, _ITEMS_IN_A_PIECE)):
            yield start + _indented(items, margin)[1:].removesuffix(margin + "]")
            start = ","
        yield "[]" if start == "[" else margin + "]"
    else:
        yield _indented(value, margin)


def _indented(value: Any, margin: str) -> str:
    # ASCII only, so that it is safe on any terminal. `json` is slow at indenting.
    text = json.dumps(value, allow_nan=False, check_circular=False)
    text = text.replace("##[", "##\\u005b")  # GitHub's runner would obey it in a log
    return msgspec.json.format(text).replace("\n", margin)


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def _summary(summary: Summary) -> dict[str, Any]:
    return {
        "cases": summary.cases,
        **{name: summary.verdicts[name] for name in ("stable", "broken", "flaky", "unmeasured")},
        "only_skipped": summary.verdicts["skipped"],
        **dict(zip(("passed", "failed", "errored", "skipped"), summary.trials, strict=True)),
        "pass_rate": _rounded(summary.pass_rate, _DIGITS),
        "pass_hat_k": {k: round(share, _DIGITS) for k, share in summary.pass_hat_k.items()},
        "pass_at_k": {k: round(share, _DIGITS) for k, share in summary.pass_at_k.items()},
    }


def _case(row: CaseReport) -> dict[str, Any]:
    case, tally = row.case, row.case.tally
    cause, accepted, checks = row.cause, row.accepted, row.checks
    milliseconds, turns = row.milliseconds, row.turns
    failure_messages, errors = row.messages
    return {
        "id": case.key.id,
        "variant": case.key.variant or None,
        "suite": case.key.suite or None,
        "file": case.trials.file,
        "verdict": case.verdict,
        "status": _STATUSES.get(case.verdict),
        "passes": tally.passes,
        "failures": tally.failures,
        "errored": tally.errors,
        "runs": tally.attempted,
        "rate": _rounded(tally.rate, _DIGITS),
        "ci95": [round(end, 4) for end in tally.interval] if tally.measured else None,
        "distinct_outputs": row.distinct_outputs,
        "failed_checks": failed_checks(checks) if checks else {},
        "checks": {name: _counts(each) for name, each in checks.items()} if checks else {},
        "failure_messages": failure_messages,
        "errors": errors,
        "p50_ms": milliseconds and round(milliseconds[0], 1),
        "p95_ms": milliseconds and round(milliseconds[1], 1),
        "metrics": metrics_as_json(row.metrics),
        "cause": cause and cause.name,
        "explanation": cause and cause.explanation,
        "flip_rate": _rounded(row.flip_rate, 4),
        "since": case.since and _since(case.since),
        "on_main": _on_main(row.on_main),
        "baseline": accepted and {"passes": accepted.passes, "trials": accepted.trials},
        "paths": [_path(route) for route in row.routes],
        "turns": turns and {"p50": round(turns[0], 2), "p95": round(turns[1], 2)},
    }


def _on_main(status: OnMain | None) -> dict[str, Any] | None:
    if status is None:
        return None
    return {
        "status": status.status,
        "failures": status.failures,
        "builds": status.builds,
        "same_problem": bool(status.same_problem),
    }


def _path(route: Route) -> dict[str, Any]:
    return {"tools": route.tools, **_counts(route.tally), "errored": route.tally.errors}


def problem_fields(problem: Problem) -> dict[str, Any]:
    """Return a problem as every JSON report has it."""
    return {
        "title": problem.title,
        "signature": problem.signature,
        "failures": problem.failures,
        "cases": problem.ids,
    }


def _change(change: Change) -> dict[str, Any]:
    return {"kind": change.kind, "before": change.before, "after": change.after}


def _counts(tally: Tally) -> dict[str, int]:
    return {"passes": tally.passes, "failures": tally.failures}


def _since(change: ChangePoint) -> dict[str, Any]:
    run, before = change.run, change.before
    return {
        "run": run.name or (run.source and short_path(run.source)),
        "time": run.time and run.time.isoformat(),
        "commit": run.commit,
        "range": change.commits,
        "before": {"passes": before.passes, "failures": before.failures, "errored": before.errors},
        "significant": change.is_significant,
    }


def _pattern(pattern: Pattern) -> dict[str, Any]:
    ids = list(dict.fromkeys(key.id for key in pattern.cases))
    return {"name": pattern.name, "message": pattern.message, "cases": ids}


def _finding(finding: Finding) -> dict[str, Any]:
    key = finding.case
    return {
        "case": key.id if key else None,
        "variant": (key.variant or None) if key else None,
        "suite": (key.suite or None) if key else None,
        "level": finding.level,
        "rule": finding.rule,
        "message": finding.message,
    }
