"""Renders a report as JUnit XML within Jenkins's schema, with one testcase for each case."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec

from flaketui.analysis.grouping.outputs import groups_of
from flaketui.analysis.stats.tally import Tally
from flaketui.analysis.verdicts import CaseVerdict, Observation
from flaketui.analysis.what_changed import most_common
from flaketui.gate.findings import GAPS, Finding
from flaketui.gate.rates import rate
from flaketui.gate.ruling import Ruling
from flaketui.model.results import FAIL, ORIGINS, PASS
from flaketui.model.text import clip, one_line, visible
from flaketui.readers.formats.junit import summary as junit_summary
from flaketui.reports import phrases
from flaketui.reports.report import Report

_NOT_CHARACTERS = re.compile("[\ufffe\uffff]")
_EXAMPLES, _EXAMPLE_LENGTH = 3, 2000
_MESSAGE_LENGTH = 1000


def as_junit(report: Report) -> str:
    root = Element("testsuites", name="flaketui")
    suite = SubElement(root, "testsuite", name=_line(report.title))
    properties, values = SubElement(suite, "properties"), _properties(report)
    seconds, number = 0.0, 0
    for case in report.ruling.verdicts:
        # A gate reports one build, and its file may become the history of the next.
        if trials := case.in_build() if report.gated else case.observations():
            number += 1
            values[f"{junit_summary.CASE}{number}"] = _counts(case, trials)
            testcase = _testcase(report, case, trials)
            suite.append(testcase)
            seconds += float(testcase.attrib["time"])
    properties.extend(Element("property", name=name, value=each) for name, each in values.items())
    totals = {
        "tests": str(number),
        "failures": str(len(suite.findall("testcase/failure"))),
        "errors": str(len(suite.findall("testcase/error"))),
        "time": f"{seconds:.3f}",
    }
    root.attrib |= totals
    suite.attrib |= totals | {"skipped": str(len(suite.findall("testcase/skipped")))}
    if times := [run.time for run in report.ruling.verdicts.runs_in_build() if run.time]:
        suite.set("timestamp", max(times).isoformat())
    if remarks := "\n".join(_about_the_build(report)):
        SubElement(suite, "system-out").text = _text(remarks)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _text(text: str) -> str:
    return _NOT_CHARACTERS.sub("\ufffd", visible(text))


def _line(text: str) -> str:
    return _text(one_line(text, len(text)))


def _properties(report: Report) -> dict[str, str]:
    ruling = report.ruling
    values = {junit_summary.VERSION: str(junit_summary.FORMAT)}
    commits = {run.commit for run in ruling.verdicts.runs_in_build()}
    if len(commits) == 1 and (commit := commits.pop()):
        values[junit_summary.COMMIT] = _line(commit)
    # These could not be worked out again from this file, so they are stored in it.
    if details := [finding.detail for finding in ruling.on_build if finding.rule in GAPS]:
        values[junit_summary.INCOMPLETE] = _line(" ".join(details))
    return values


def _about_the_build(report: Report) -> Iterator[str]:
    if report.gated:
        yield f"{report.ruling.colour.upper()}: {phrases.ruling_reason(report.ruling)}"
        yield from (f"{each.level}: {each.summary}" for each in report.ruling.on_build)
    yield from (f"warning: {warning}" for warning in report.warnings)


def _counts(case: CaseVerdict, trials: list[Observation]) -> str:
    """Return the case's id and counts as JSON in ASCII, which keeps any id exact."""
    outcomes: dict[int, bytearray] = defaultdict(bytearray)
    for seen in trials:
        outcomes[seen.origin].append(seen.outcome)
    by_origin = {
        origin: junit_summary.Counts(*Tally.of(outcomes[code]))
        for origin, code in ORIGINS.items()
        if code in outcomes
    }
    judge = most_common(seen.evidence.judge for seen in trials)
    failed = [seen for seen in trials if seen.outcome == FAIL]
    tolerated = bool(failed) and all(seen.evidence.tolerated for seen in failed)
    own = junit_summary.Case(
        case.key.id,
        by_origin,
        case.key.variant,
        case.hash,
        judge,
        case.trials.not_a_test,
        tolerated,
        suite=case.key.suite or None,
    )
    return json.dumps(msgspec.to_builtins(own))


def _testcase(report: Report, case: CaseVerdict, trials: list[Observation]) -> Element:
    classname, _, name = case.key.id.partition("::")
    if not (classname and name):
        classname, name = case.key.suite or report.title, case.key.id
    elif len({key.suite for key in report.ruling.verdicts.results.keys_of(case.key.id)}) > 1:
        classname = f"{case.key.suite}: {classname}"  # A dashboard would merge the two.
    seconds = sum(seen.duration for seen in trials if 0 <= seen.duration < math.inf)
    testcase = Element(
        "testcase",
        classname=_line(classname),
        name=_line(f"{name} ({case.key.variant})" if case.key.variant else name),
        time=f"{seconds:.3f}",
    )
    tally = Tally.of(seen.outcome for seen in trials)
    body = list(_body(report.ruling, case, tally, trials))
    if problem := _failure_or_error(report, case, tally):
        tag, kind, message = problem
        message = _line(clip(message, _MESSAGE_LENGTH))
        element = SubElement(testcase, tag, type=kind, message=message)
        element.text = _text("\n".join([*body, *_examples(trials)]))
    elif tally.attempted:
        SubElement(testcase, "system-out").text = _text("\n".join(body))
    else:
        SubElement(testcase, "skipped")
    return testcase


def _failure_or_error(
    report: Report, case: CaseVerdict, tally: Tally
) -> tuple[str, str, str] | None:
    """Return the tag, type and message of the element that marks the case, if it needs one."""
    ruling = report.ruling
    findings = ruling.on_cases.get(case.key, [])
    if red := next((each for each in findings if each.level == "red"), None):
        return "failure", red.rule, _why_red(ruling, case, tally, red)
    if undecided := next((each for each in findings if each.level == "undecided"), None):
        return "error", undecided.rule, undecided.detail
    if tally.errors and not tally.measured:
        return "error", "unmeasured", phrases.verdict_sentence(tally)
    if not tally.failures:
        return None
    if entry := ruling.policy.entry_in_force(case.key, ruling.circumstances.today):
        excuse = f"quarantined until {entry.expires} ({entry.owner})"
        return "failure", "quarantined", f"pass rate {tally.rate:.2f}, {excuse}"
    is_tolerated = case.build.failures or ruling.accepted(case)
    if is_tolerated or rate(case, ruling.policy.rules_for(case.key.id)).rated:
        return None
    return "failure", "failure", _below(tally, "threshold", 1)  # in its history


def _why_red(ruling: Ruling, case: CaseVerdict, tally: Tally, red: Finding) -> str:
    if red.rule == "min_pass_rate":
        rated = rate(case, ruling.policy.rules_for(case.key.id)).rated
        missed = next(each for each in rated if each.missed)
        checks = f" on {', '.join(missed.rule.checks)}" if missed.rule.checks else ""
        return _below(missed.tally, "threshold", missed.rule.min_pass_rate or 0) + checks
    if red.rule == "baseline" and ruling.comparison:
        pair = ruling.comparison.pairs[case.key]
        return _below(pair.now, "baseline", pair.then.rate or 0)
    entry = ruling.policy.entry_for(case.key)
    # The history may be under the floor while this build's few trials are not.
    if red.rule == "floor" and entry and (case.build.rate or 0) < entry.floor:
        return _below(case.build, "quarantine floor", entry.floor)
    is_plain = red.rule in ("failure", "invariant") and tally.failures
    return _below(tally, "threshold", 1) if is_plain else red.detail


def _below(tally: Tally, what: str, limit: float) -> str:
    """Say that a rate is below a limit, with enough digits to tell the two apart."""
    share = tally.rate or 0
    digits = next((n for n in range(2, 9) if f"{share:.{n}f}" != f"{limit:.{n}f}"), 2)
    return f"pass rate {share:.{digits}f} below {what} {limit:.{digits}f}"


def _body(
    ruling: Ruling, case: CaseVerdict, tally: Tally, trials: list[Observation]
) -> Iterator[str]:
    yield f"trials={tally.measured} passes={tally.passes} errors={tally.errors} skips={tally.skips}"
    yield phrases.verdict_sentence(tally)
    if accepted := ruling.accepted(case):
        yield f"baseline: {accepted.passes}/{accepted.trials}"
    if judge := most_common(seen.evidence.judge for seen in trials):
        yield f"judge: {one_line(judge)}"
    if cause := ruling.cause(case):
        yield f"cause: {cause.name}. {cause.explanation}"
    yield from (f"{each.level}: {each.detail}" for each in ruling.on_cases.get(case.key, ()))


def _examples(trials: list[Observation]) -> Iterator[str]:
    for group in groups_of(seen for seen in trials if seen.outcome != PASS)[:_EXAMPLES]:
        for name, text in (("message", group.message), ("output", group.example.output)):
            if text:
                yield f"\n{name} ×{group.count}: {clip(text, _EXAMPLE_LENGTH)}"
