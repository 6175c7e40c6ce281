"""TRX, which `dotnet test --logger trx` writes for xUnit.net, NUnit and MSTest."""

import re
from collections.abc import Iterator
from itertools import pairwise
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from flaketui.model.text import clip, one_line
from flaketui.model.trial import Outcome, Trial
from flaketui.readers.formats.junit.suite import stopped_early
from flaketui.readers.naming.id_collisions import with_files_as_suites
from flaketui.readers.naming.repeats import numbered_apart
from flaketui.readers.parsing import xml_text
from flaketui.readers.parsing.failures import as_fields, parse_failure
from flaketui.readers.reader import TrialBatch
from flaketui.readers.source import RUN_AGAIN, Source, time_if_any

NAME = "TRX"
JSON_KEYS = ()
_UNFINISHED = ("Aborted", "Disconnected", "InProgress", "Pending")
_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("Passed", "PassedButRunAborted", "Completed", "Warning"), "pass"),
    **dict.fromkeys(("Failed", "Error", "Timeout", "NotRunnable"), "fail"),
    **dict.fromkeys(("NotExecuted", "Inconclusive"), "skip"),
    **dict.fromkeys(_UNFINISHED, "error"),
}
# An aborted run is only "Failed", like any with a failed test. Exit code 2 stands for those.
_ABORTED = re.compile(
    r"test run was aborted|Aborting test run|host process crashed|Catastrophic failure"
    r"|exception occurred while invoking executor|Exit code indicates failure: '(?!2')",
    re.IGNORECASE,
)
_CLEANUP = re.compile(r"\[Test (?:\w+ )?Cleanup Failure")
_TEARDOWN = re.compile(r"TearDown failed for test fixture (.+)")
_DURATION = re.compile(r"(?:(\d{1,6})\.)?(\d\d?):(\d\d):(\d\d(?:\.\d{1,9})?)")
_ASSEMBLY = re.compile(r", [^,()]+, Version=.*")  # Old versions of MSTest add it to the class.


def recognises(source: Source) -> bool:
    root = xml_text.root_tag(source)
    return root == "TestRun" or (source.suffix == ".trx" and root is None)


def read(source: Source) -> Iterator[TrialBatch]:
    root = xml_text.parse(source)
    methods = {
        test.get("id"): method
        for test in root.iterfind("TestDefinitions/*")
        for method in test.iterfind("TestMethod")
    }
    # The file's own order differs from run to run.
    results = sorted(_results(source, root, "Results/*", 1), key=lambda e: e.get("startTime", ""))
    trials = [_trial(source, each, methods.get(each.get("testId"))) for each in results]
    trials += _failed_teardowns(root)
    run = source.new_run()
    times = next((each.attrib for each in root.iterfind("Times")), {})
    run.time, finish = time_if_any(times.get("start")), time_if_any(times.get("finish"))
    source.run_seconds = (finish - run.time).total_seconds() if run.time and finish else 0
    if how := _early_stop(root, trials):
        run.stopped_early = stopped_early(source, how)
    elif how := _gap(root, trials):
        run.incomplete = source.incomplete(how)
    yield TrialBatch(run, with_files_as_suites(source, numbered_apart(trials), False))


def _results(source: Source, parent: Element, path: str, depth: int) -> Iterator[Element]:
    """Yield the results. The rows of a data-driven test stand for it, unless it alone failed."""
    source.require_depth(depth, "results")
    for result in parent.iterfind(path):
        rows = list(_results(source, result, "InnerResults/*", depth + 1))
        yield from rows
        if not rows or (_has_failed(result) and not any(map(_has_failed, rows))):
            yield result


def _outcome(result: Element) -> str:
    return result.get("outcome", "Error")  # The schema's default, which MSTest leaves out.


def _has_failed(result: Element) -> bool:
    return _OUTCOMES.get(_outcome(result)) == "fail"


def _trial(source: Source, result: Element, method: Element | None) -> Trial:
    title, outcome = result.get("testName", ""), _OUTCOMES.get(_outcome(result))
    if outcome is None:
        problem = f'outcome cannot be "{clip(_outcome(result), 60)}"'
        raise source.error(problem, RUN_AGAIN, f'test "{clip(title, 60)}"')
    trial = Trial(
        _case(title, {} if method is None else method.attrib),
        outcome,
        duration=_seconds(result.get("duration", "")),
        output=_text(result, "Output/StdOut") or None,
        error_kind="stopped_early" if outcome == "error" else None,
        not_a_test=outcome == "fail" and _CLEANUP.match(title) is not None,
    )
    if outcome in ("pass", "skip"):
        return trial
    trace, message = (_text(result, f"Output/ErrorInfo/{tag}") for tag in ("StackTrace", "Message"))
    return replace(trial, **as_fields(parse_failure(trace, message)))


def _case(title: str, method: dict[str, str]) -> str:
    """Return the id that JunitXml.TestLogger gives: the class, the method and its arguments."""
    classname = _ASSEMBLY.sub("", method.get("className", ""))
    if not classname:
        path, bracket, arguments = title.partition("(")
        classname, _, name = path.rpartition(".")
        return f"{classname}::{name}{bracket}{arguments}" if classname else title or "unnamed"
    name, title = (each.removeprefix(f"{classname}.") for each in (method.get("name", ""), title))
    if title.startswith(name) or "mstest" in method.get("adapterTypeName", "").lower():
        return f"{classname}::{title}"
    _, bracket, arguments = title.partition("(")  # xUnit.net's title is a display name.
    return f"{classname}::{name}" if "(" in name else f"{classname}::{name}{bracket}{arguments}"


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").replace("\r\n", "\n").strip()


def _seconds(text: str) -> float | None:
    found = _DURATION.fullmatch(text)
    if found is None:
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def _run_errors(root: Element) -> list[str]:
    errors = root.iterfind("ResultSummary/RunInfos/RunInfo[@outcome='Error']")
    return [one_line(_text(each, "Text"), 200).rstrip(".") for each in errors]


def _failed_teardowns(root: Element) -> Iterator[Trial]:
    """NUnit leaves a fixture's tests as passed when its OneTimeTearDown fails."""
    for said, next_said in pairwise([*_run_errors(root), ""]):
        if fixture := _TEARDOWN.match(said):
            message = f"{said}. {next_said}".strip()
            yield Trial(f"{fixture[1]}::OneTimeTearDown", "fail", message=message, not_a_test=True)


def _early_stop(root: Element, trials: list[Trial]) -> str | None:
    said = next(filter(_ABORTED.search, _run_errors(root)), None)
    ends = {each.get("outcome") for each in root.iterfind("ResultSummary")}
    is_cut = not ends.isdisjoint((*_UNFINISHED, "Timeout", "PassedButRunAborted"))
    if said or is_cut or any(trial.outcome == "error" for trial in trials):
        return said or "the run was aborted"
    return None


def _gap(root: Element, trials: list[Trial]) -> str | None:
    """Return how the summary shows that something is missing, if it does."""
    summary = root.find("ResultSummary")
    if summary is None:
        return "it has no summary"
    if _has_failed(summary) and all(trial.outcome != "fail" for trial in trials):
        return "; ".join(["the run failed, and none of its tests did", *_run_errors(root)[:1]])
    totals = [each.get("total", "") for each in summary.iterfind("Counters")]
    listed = sum("testName" in each.attrib for each in root.iterfind("Results//*"))
    if any(total.isdecimal() and float(total) > listed for total in totals):
        return "its totals count tests that it does not list"
    return None
