"""One JUnit <testcase>, and the attempts that it stands for."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from flaketui.model.trial import Outcome, Trial
from flaketui.readers.colours import without_colours
from flaketui.readers.repeats import as_attempts
from flaketui.readers.source import Source

FAILURES = ("failure", "error")  # JUnit's "error" is the test's own exception
_EARLIER_FAILURES = ("flakyFailure", "flakyError")
_LATER_FAILURES = ("rerunFailure", "rerunError")
_STATUSES: dict[str, Outcome] = {
    "run": "pass",
    **dict.fromkeys(("notrun", "disabled", "skipped", "skip", "pending", "ignored"), "skip"),
    **dict.fromkeys(("untested", "todo"), "skip"),
    **dict.fromkeys(("fail", "failed", "failure", "error", "errored", "timedout"), "fail"),
}
JEST_LOAD_FAILURE = "Test suite failed to run"
CRASHED = " (crash)"  # its own id, or in a history it would keep the test from being excused
_CRASH = re.compile(r"worker '\w+' crashed while running")  # pytest-xdist
_NEVER_BUILT = "Unable to find executable"
_NO_TEST = "flaketui no test"  # an attribute that no file can have
_NAMES_OF_NO_TEST = (
    "[build failed]",
    "[setup failed]",
    JEST_LOAD_FAILURE,
    "Test execution failure: could be caused by test hooks",
    "Uncaught error outside test suite",
    *(f'"{when} {which}" hook' for when in ("before", "after") for which in ("all", "each")),
    "An uncaught error was detected outside of a test",
)
_NAMED_AS_NO_TEST = re.compile("|".join(map(re.escape, _NAMES_OF_NO_TEST)))
# It starts with a literal, which is many times quicker to search for than a word boundary.
_TRIALS = re.compile(r"trials=(?<!\wtrials=)(\d{1,18})[\s,;]+passes=(\d{1,18})\b")


def attempts(source: Source, testcase: Element, case: str, file: str | None) -> list[Trial]:
    outcome = _STATUSES.get(testcase.get("status", "run").lower(), "pass")
    failures, earlier, later = [], [], []
    for child in testcase:
        tag = child.tag
        if tag in FAILURES or (tag == "skipped" and _could_not_start(testcase, child)):
            failures.append(child)
        elif tag == "skipped" and outcome == "pass":
            outcome = "skip"
        elif tag in _EARLIER_FAILURES:
            earlier.append(child)
        elif tag in _LATER_FAILURES:
            later.append(child)
    if earlier:  # nextest can be told to fail a test that passed in the end
        failures = [each for each in failures if each.get("type") != "flaky failure"]
    own = Trial(
        case,
        "fail" if failures else outcome,
        output=_output(testcase),
        message=message(failures) if failures else None,
        duration=seconds(testcase.get("time")),
        file=file,
        not_a_test=bool(failures) and _is_no_test(testcase, failures[0]),
    )
    if failures and _CRASH.search(failures[0].get("message", "")):
        return [replace(own, case=case + CRASHED, not_a_test=True)]
    if failures and failures[0].get("type") == "cancelledByParent":  # Node: a hook failed first
        return [replace(own, case=f"{case} (cancelled)", not_a_test=True)]
    if earlier or later:
        return as_attempts([*_failed(own, earlier), own, *_failed(own, later)])
    return _counted(source, own, testcase)


def _could_not_start(testcase: Element, skipped: Element) -> bool:
    """CTest fails such a test, but files it as a skip. Its true skips name a SKIP_ property."""
    reason = skipped.get("message", "")
    is_ctest = testcase.get("status") == "notrun" and testcase.get("classname") == testcase.get(
        "name"
    )
    return reason == _NEVER_BUILT or (
        is_ctest and reason != "" and not reason.startswith(("SKIP_", "Disabled"))
    )


def _failed(own: Trial, failures: list[Element]) -> Iterator[Trial]:
    for failure in failures:
        yield Trial(
            own.case,
            "fail",
            output=_output(failure),
            message=message([failure]),
            duration=seconds(failure.get("time")),
            file=own.file,
        )


def _counted(source: Source, own: Trial, testcase: Element) -> list[Trial]:
    """Some eval harnesses write one testcase for many trials."""
    said = own.message if own.outcome == "fail" else None
    counts = _TRIALS.search(said or "") or _TRIALS.search(own.output or "")
    if counts is None and (properties := testcase.find("properties")) is not None:
        values = {each.get("name"): each.get("value") for each in properties}
        counts = _TRIALS.fullmatch(f"trials={values.get('trials')} passes={values.get('passes')}")
    if counts is None or own.outcome == "skip" or own.not_a_test:
        return [own]
    trials, passes = int(counts[1]), int(counts[2])
    if not trials or passes > trials or (passes == trials and own.outcome == "fail"):
        source.notes.append("A testcase's trials= and passes= do not fit it, so it is one trial.")
        return [own]
    source.count_trials(trials)
    # The time and the output are those of all the trials together.
    passed = Trial(own.case, "pass", file=own.file)
    return [passed] * passes + [replace(passed, outcome="fail", message=said)] * (trials - passes)


def _is_no_test(testcase: Element, failure: Element) -> bool:
    name = testcase.get("name", "")
    return (
        failure.get("message") in ("collection failure", "internal error", _NEVER_BUILT)
        or name in ("TestMain", "initializationError", "executionError", "classMethod", "")
        or is_named_as_no_test(name)
        or testcase.get("classname") == JEST_LOAD_FAILURE
        or _NO_TEST in testcase.attrib
        or (name == testcase.get("classname") and is_script(name))  # Vitest: it did not load
    )


def mark_as_no_test(testcase: Element) -> None:
    testcase.set(_NO_TEST, "")


def is_something(nameless: Element) -> bool:
    """Whether a testcase without a name still stands for a class, a failure or a skip."""
    return (
        bool(nameless.get("classname"))
        or nameless.get("status", "run") != "run"
        or any(child.tag in (*FAILURES, "skipped") for child in nameless)
    )


def is_named_as_no_test(name: str) -> bool:
    return _NAMED_AS_NO_TEST.search(name) is not None


def is_script(name: str) -> bool:
    return name.endswith((".js", ".ts", ".mjs", ".mts", ".cjs", ".cts", ".jsx", ".tsx"))


def _output(element: Element) -> str | None:
    return (element.findtext("system-out") or "").strip() or None


def message(failures: list[Element]) -> str | None:
    """The summary first, since that is what a list shows."""
    parts = []
    for failure in failures:
        summary = without_colours(failure.get("message", "")).strip()
        body = without_colours(failure.findtext("stackTrace") or failure.text or "").strip()
        parts += [body] if summary in body.partition("\n")[0] else [summary, body]
    return "\n\n".join(filter(None, parts)) or None


def seconds(text: str | None) -> float | None:
    """Runners write 2,503.1 and 0,03 and worse, and no file is refused for a duration."""
    if not text:
        return None
    try:
        return float(text)
    except ValueError:
        pass
    number = text.replace(",", "" if "." in text else ".").strip()
    try:
        if number.endswith("ms"):
            return float(number.removesuffix("ms")) / 1000
        return float(number.removesuffix("s"))
    except ValueError:
        return None
