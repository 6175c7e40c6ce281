"""Renders a report as JUnit XML within Jenkins's schema, with one testcase for each case."""

import json
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec

from flaketui.gate.findings import GAPS
from flaketui.model.text import clip, one_line, visible
from flaketui.readers.formats.junit import summary as junit_summary
from flaketui.reports import ruling_phrases
from flaketui.reports.view.case_result import CaseResult
from flaketui.reports.view.report import Report

_NOT_CHARACTERS = re.compile("[\ufffe\uffff]")
_MESSAGE_LENGTH = 1000


def as_junit(report: Report) -> str:
    root = Element("testsuites", name="flaketui")
    suite = SubElement(root, "testsuite", name=_line(report.title))
    properties, values = SubElement(suite, "properties"), _properties(report)
    seconds, number = 0.0, 0
    for number, result in enumerate(report.results(), 1):
        values[f"{junit_summary.CASE}{number}"] = _counts(result)
        testcase = _testcase(report, result)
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
        yield f"{report.ruling.colour.upper()}: {ruling_phrases.ruling_reason(report.ruling)}"
        yield from (f"{each.level}: {each.summary}" for each in report.ruling.on_build)
    yield from (f"warning: {warning}" for warning in report.warnings)


def _counts(result: CaseResult) -> str:
    """Return the case's id and counts as JSON in ASCII, which keeps any id exact."""
    case = result.case
    own = junit_summary.CaseProperty(
        case.key.id,
        {origin: junit_summary.Counts(*tally) for origin, tally in result.by_origin.items()},
        case.key.variant,
        case.hash,
        result.judge,
        case.trials.not_a_test,
        result.is_tolerated,
        suite=case.key.suite or None,
    )
    return json.dumps(msgspec.to_builtins(own))


def _testcase(report: Report, result: CaseResult) -> Element:
    key = result.case.key
    classname, _, name = key.id.partition("::")
    if not (classname and name):
        classname, name = key.suite or report.title, key.id
    elif len({each.suite for each in report.ruling.verdicts.results.keys_of(key.id)}) > 1:
        classname = f"{key.suite}: {classname}"  # A dashboard would merge the two.
    testcase = Element(
        "testcase",
        classname=_line(classname),
        name=_line(f"{name} ({key.variant})" if key.variant else name),
        time=f"{result.seconds:.3f}",
    )
    body = "\n".join(result.remarks())
    if mark := result.mark:
        message = _line(clip(mark.message, _MESSAGE_LENGTH))
        element = SubElement(testcase, mark.outcome, type=mark.kind, message=message)
        element.text = _text("\n\n".join([body, *result.examples()]))
    elif result.tally.attempted:
        SubElement(testcase, "system-out").text = _text(body)
    else:
        SubElement(testcase, "skipped")
    return testcase
