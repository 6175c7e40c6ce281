"""One <testsuite>, read as most runners write it. Each dialect is a subclass of `JUnitSuite`."""

import re
from dataclasses import dataclass
from typing import ClassVar
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from flaketui.model.failure import Failure
from flaketui.model.run import Run
from flaketui.model.text import short_path
from flaketui.model.trial import Outcome, Trial
from flaketui.model.words import some_of
from flaketui.readers.naming.repeats import (
    as_attempts,
    numbered_apart,
    unexplained_repeats,
    with_retries_marked,
)
from flaketui.readers.parsing.failures import as_fields, joined, parse_failure
from flaketui.readers.source import Source

FAILURES = ("failure", "error")  # JUnit's "error" is the test's own exception.
CRASHED = " (crash)"  # Its own id, or in a history it would keep the test from being excused.
JEST_LOAD_FAILURE = "Test suite failed to run"
_SKIPS = ("skipped", "ignored")  # The second is TestNG's.
_EARLIER_FAILURES = ("flakyFailure", "flakyError")
_LATER_FAILURES = ("rerunFailure", "rerunError")
_STATUSES: dict[str, Outcome] = {
    **dict.fromkeys(("notrun", "disabled", "skipped", "skip", "pending", "ignored"), "skip"),
    **dict.fromkeys(("untested", "todo"), "skip"),
    **dict.fromkeys(("fail", "failed", "failure", "error", "errored", "timedout"), "fail"),
}
# What runners call a testcase that stands for a build, a file or a hook. These hold in every
# dialect, because a tool that merges reports removes the signs of who wrote them.
_SETUP_NAMES = (
    *("", "TestMain", "initializationError", "executionError", "classMethod"),
    *("setUpClass", "tearDownClass", "setUpModule", "tearDownModule"),
)
_SETUP_PHRASES = (
    "[build failed]",
    "[setup failed]",
    JEST_LOAD_FAILURE,
    "Test execution failure: could be caused by test hooks",
    "Uncaught error outside test suite",
    "An uncaught error was detected outside of a test",
    *(f'"{when} {which}" hook' for when in ("before", "after") for which in ("all", "each")),
)
SETUP_PHRASE = re.compile("|".join(map(re.escape, _SETUP_PHRASES)))
_SETUP_MESSAGES = ("collection failure", "internal error", "Unable to find executable")
_WORKER_CRASH = re.compile(r"worker '\w+' crashed while running")  # pytest-xdist
_GO_PANIC = re.compile(r"\ngoroutine \d+ \[running\]:\ntesting\.")
GO_STOP = "a panic, or a subtest that ended its parent, stopped a Go test"
_GO_EXIT = "test executed panic(nil) or runtime.Goexit"
# It starts with a literal, which is many times quicker to search for than a word boundary.
_TRIALS = re.compile(r"trials=(?<!\wtrials=)(\d{1,18})[\s,;]+passes=(\d{1,18})\b")


@dataclass
class JUnitSuite:
    """An element that may hold testcases. A dialect overrides what its runner does differently."""

    # Whether the runner writes a test once, however often it ran.
    writes_tests_once: ClassVar[bool] = False
    # Whether a suite's testcases are known to be from one file, even if they do not name it.
    is_one_file: ClassVar[bool] = False

    source: Source
    run: Run
    root: Element
    element: Element
    name: str  # its own, or that of the nearest suite around it
    titles: tuple[str, ...]  # of the <testsuite> elements from the root down to it
    file: str | None
    testcases: list[Element]

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        """Say whether this dialect's runner wrote the element."""
        return True

    def trials(self) -> list[Trial]:
        """Return the trials of the suite's own testcases."""
        trials = self.as_written()
        if self.source.counted or len({each.case for each in trials}) == len(trials):
            return trials
        if self.writes_tests_once:
            knows_files = self.is_one_file or all(each.file for each in trials)
            return numbered_apart(trials) if knows_files else trials
        trials = with_retries_marked(trials)
        self.warn_of_repeats(trials)
        return trials

    def warn_of_repeats(self, trials: list[Trial]) -> None:
        """Gradle and TestNG write a retry just as they write another test of the same name."""
        if unsure := unexplained_repeats(trials):
            self.source.notes.append(
                f"These tests appear more than once, with different results: {some_of(unsure)}. "
                "The report does not say whether these are retries or different tests, so each "
                "testcase counts as a trial. Give each test a name of its own, or turn retries "
                "off."
            )

    def as_written(self) -> list[Trial]:
        """Return the trials of each testcase, taken by itself."""
        trials: list[Trial] = []
        suite_name, suite_file = self.name, self.file
        for testcase in self.testcases:
            given = testcase.attrib
            name = given.get("name", "")
            case = f"{given.get('classname') or suite_name}::{name}"
            file = given.get("file") or suite_file
            if (
                name
                and not len(testcase)
                and given.get("status", "run") == "run"
                and "flaky" not in given
                and "result" not in given
            ):
                # Nearly every testcase is a bare pass, so this path is kept short.
                try:
                    duration: float | None = float(given["time"])
                except (KeyError, ValueError):
                    duration = seconds(given.get("time"))
                trials.append(Trial(case, "pass", duration=duration, file=file))
            elif name or given.get("classname") or self.outcome(testcase) != "pass":
                trials += self.attempts(testcase, Trial(case, "pass", file=file))
            else:  # pytest names a testcase only when it ends.
                self.mark_stopped(
                    "the runner was stopped in the middle of a test, or a worker crashed"
                )
        return trials

    def attempts(self, testcase: Element, passed: Trial) -> list[Trial]:
        """Return the attempts that a testcase stands for. `passed` has its id and its file."""
        failures = self.failures(testcase)
        for failure in failures:
            if ended_go_test(failure.text or ""):
                self.mark_stopped(GO_STOP)
        if failures and _WORKER_CRASH.search(failures[0].get("message", "")):
            passed = replace(passed, case=passed.case + CRASHED, not_a_test=True)
        elif failures and failures[0].get("type") == "cancelledByParent":  # Node: a hook failed.
            passed = replace(passed, case=f"{passed.case} (cancelled)", not_a_test=True)
        outcome = "fail" if failures else self.outcome(testcase)
        own = self._attempt(passed, outcome, testcase, failures)
        if failures and self.is_outside_any_test(testcase, failures[0]):
            own = replace(own, not_a_test=True)
        earlier = [each for each in testcase if each.tag in _EARLIER_FAILURES]
        if testcase.get("flaky") == "true" and not earlier:  # Flank: it failed, and it passed.
            earlier = failures or [Element("failure")]
            own = self._attempt(passed, "pass", testcase, [])
        later = [each for each in testcase if each.tag in _LATER_FAILURES]
        if not (earlier or later):
            return self._counted(own, testcase)
        attempts = [self._attempt(passed, "fail", each, [each]) for each in (*earlier, *later)]
        attempts.insert(len(earlier), own)
        return as_attempts(attempts)

    def outcome(self, testcase: Element) -> Outcome:
        if self.failures(testcase):
            return "fail"
        # GoogleTest may mark a skip only in "result".
        is_skipped = testcase.get("result") in _SKIPS or any(e.tag in _SKIPS for e in testcase)
        return _STATUSES.get(testcase.get("status", "").lower(), "skip" if is_skipped else "pass")

    def failures(self, testcase: Element) -> list[Element]:
        """Return the children that say that the testcase's own attempt failed."""
        # nextest can be told to add a "flaky failure" to a test that passed in the end.
        failures = [each for each in testcase if each.tag in FAILURES]
        if len(failures) < len(testcase) and any(e.tag in _EARLIER_FAILURES for e in testcase):
            return [each for each in failures if each.get("type") != "flaky failure"]
        return failures

    def failure(self, element: Element) -> Failure:
        text = element.findtext("stackTrace") or element.text
        return parse_failure(text, element.get("message"), element.get("type"))

    def is_outside_any_test(self, testcase: Element, failure: Element) -> bool:
        """Say whether a failed testcase stands for a build, a file or a hook."""
        name = testcase.get("name", "")
        return (
            name in _SETUP_NAMES
            or SETUP_PHRASE.search(name) is not None
            or failure.get("message") in _SETUP_MESSAGES
            or testcase.get("classname") == JEST_LOAD_FAILURE
            or (name == testcase.get("classname") and is_script(name))  # Vitest could not load it.
        )

    def own_failure(self) -> list[Trial]:
        """Return a trial for a failure that is written directly under the suite, if it has one."""
        if len(self.testcases) == len(self.element):
            return []
        failures = [each for each in self.element if each.tag in FAILURES]
        trial = Trial(self.name or "suite", "fail", not_a_test=True)
        return [replace(trial, **self._failure_fields(failures))] if failures else []

    def mark_incomplete(self, how: str) -> None:
        self.run.incomplete = self.source.incomplete(how)

    def mark_stopped(self, how: str) -> None:
        self.run.stopped_early = stopped_early(self.source, how)

    def _attempt(
        self, passed: Trial, outcome: Outcome, element: Element, failures: list[Element]
    ) -> Trial:
        return replace(
            passed,
            outcome=outcome,
            output=(element.findtext("system-out") or "").strip() or None,
            duration=seconds(element.get("time")),
            **self._failure_fields(failures),
        )

    def _failure_fields(self, failures: list[Element]) -> dict[str, str | None]:
        return as_fields(joined([self.failure(each) for each in failures])) if failures else {}

    def _counted(self, own: Trial, testcase: Element) -> list[Trial]:
        """Some eval harnesses write one testcase for many trials, with their counts."""
        counts = _TRIALS.search(f"{own.message}\n{own.trace}") or _TRIALS.search(own.output or "")
        if counts is None and (given := properties(testcase)):
            counts = _TRIALS.fullmatch(f"trials={given.get('trials')} passes={given.get('passes')}")
        if counts is None or own.outcome == "skip" or own.not_a_test:
            return [own]
        trials, passes = int(counts[1]), int(counts[2])
        if not trials or passes > trials or (passes == trials and own.outcome == "fail"):
            note = "A testcase's trials= and passes= do not fit it, so it is one trial."
            self.source.notes.append(note)
            return [own]
        self.source.count_trials(trials)
        # The time and the output are those of all the trials together.
        failed = replace(own, outcome="fail", output=None, duration=None)
        return [Trial(own.case, "pass", file=own.file)] * passes + [failed] * (trials - passes)


def shows_a_failure(element: Element) -> bool:
    """Say whether an element is one that a runner's totals may count as a failure."""
    return (
        element.tag in (*FAILURES, *_EARLIER_FAILURES, *_LATER_FAILURES)
        or _STATUSES.get(element.get("status", "").lower()) == "fail"
    )


def ended_go_test(log: str) -> bool:
    """Say whether a failed test's log shows that Go skipped what should have followed."""
    return _GO_EXIT in log or _GO_PANIC.search(log) is not None


def stopped_early(source: Source, how: str) -> str:
    """Return the sentence for `Run.stopped_early`."""
    return f"{short_path(source.path)} shows that some tests never ran or never ended: {how}."


def properties(element: Element) -> dict[str, str]:
    holder = element.find("properties")
    return {} if holder is None else {p.get("name", ""): p.get("value", "") for p in holder}


def is_script(name: str) -> bool:
    return name.endswith((".js", ".ts", ".mjs", ".mts", ".cjs", ".cts", ".jsx", ".tsx"))


def seconds(text: str | None) -> float | None:
    """Parse a duration. Runners write 2,503.1 and 0,03 and worse, and none refuses a file."""
    if not text:
        return None
    number = text.replace(",", "" if "." in text else ".").strip()
    try:
        if number.endswith("ms"):
            return float(number.removesuffix("ms")) / 1000
        return float(number.removesuffix("s"))
    except ValueError:
        return None
