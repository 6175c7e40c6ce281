"""Go, through gotestsum or go-junit-report."""

import re
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from flaketui.fileio import limits
from flaketui.model.failure import Failure
from flaketui.model.trial import Trial
from flaketui.readers.formats.junit.suite import JUnitSuite, properties
from flaketui.readers.parsing.failures import parse_failure

_PROGRESS = re.compile(r"^ *+(?:=== [A-Z]+ |--- (?:FAIL|PASS|SKIP): ).*\n?", re.MULTILINE)


class GoSuite(JUnitSuite):
    """One package. A failure's text is the test's log, and its message is always "Failed"."""

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        return "go.version" in properties(element) or any(
            each.get("message") == "Failed" and not each.get("type")
            for each in element.iterfind("testcase/failure")
        )

    def trials(self) -> list[Trial]:
        return with_parents_tolerated(super().trials())

    def warn_of_repeats(self, trials: list[Trial]) -> None:
        """Go gives every test a name of its own, so a repeat is always a rerun."""

    def failure(self, element: Element) -> Failure:
        return failure_in(element.text or "")


def failure_in(log: str) -> Failure:
    """Return the failure that a test's log tells of."""
    log = log.strip()
    return Failure(None, parse_failure(_PROGRESS.sub("", log)).message, log or None)


def with_parents_tolerated(trials: list[Trial]) -> list[Trial]:
    """A test fails when a subtest does. If it logged nothing, it has no failure of its own."""
    failed = [trial.case for trial in trials if trial.outcome == "fail"]
    parents = {case.rsplit("/", depth)[0] for case in failed for depth in _depths(case)}
    return [
        replace(trial, tolerated=True)
        if trial.outcome == "fail" and not trial.message and trial.case in parents
        else trial
        for trial in trials
    ]


def _depths(case: str) -> range:
    """Return how many steps up each of a subtest's parents is. A package has slashes too."""
    return range(1, min(case.partition("::")[2].count("/"), limits.NESTING) + 1)
