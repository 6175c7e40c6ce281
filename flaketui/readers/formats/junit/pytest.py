"""pytest, and its plugins that repeat or retry tests."""

import re
from collections import Counter
from itertools import pairwise
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from flaketui.model.trial import Trial
from flaketui.model.words import some_of
from flaketui.readers.formats.junit.suite import JUnitSuite, properties
from flaketui.readers.naming.repeats import with_repeats_joined

ATTEMPT_PROPERTY = "flaketui.attempt"
# The name of the suite can be set, but the order of its attributes is pytest's alone.
_ATTRIBUTES = ["name", "errors", "failures", "skipped", "tests", "time", "timestamp", "hostname"]
_XDIST_GROUP = re.compile(r"(\w+(?:\[.*\])?)@[^\]]+", re.DOTALL)  # before pytest-xdist 3.9
_TAG = "\0"  # XML cannot hold it, so no name has it.


class PytestSuite(JUnitSuite):
    """One session. One attempt may be two testcases, and a failed attempt may look like a pass."""

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        return (
            element.get("name") == "pytest"
            or root.get("name") == "pytest tests"
            or list(element.attrib) == _ATTRIBUTES
        )

    def trials(self) -> list[Trial]:
        for testcase in self.testcases:
            if "@" in testcase.get("name", ""):
                testcase.set("name", without_xdist_group(testcase.attrib["name"]))
        trials = self.as_written()
        if len({trial.case for trial in trials}) < len(trials):
            self._tag_our_attempts()
            written = Counter(self._id(each) for each in self.testcases if each.get("name"))
            self._join_teardowns()
            trials = self._with_retries(self.as_written(), written)
            trials = [_untagged(each) if _TAG in each.case else each for each in trials]
        return with_repeats_joined(trials)

    def attempts(self, testcase: Element, passed: Trial) -> list[Trial]:
        skipped = testcase.find("skipped")
        is_xfail = skipped is not None and skipped.get("type") == "pytest.xfail"
        if is_xfail and not self.failures(testcase):
            passed = replace(passed, tolerated=True)
        return super().attempts(testcase, passed)

    def _id(self, testcase: Element) -> str:
        return f"{testcase.get('classname') or self.name}::{testcase.get('name', '')}"

    def _tag_our_attempts(self) -> None:
        """Our plugin numbers its attempts. Named apart, they cannot pass for a retry plugin's."""
        for testcase in filter(len, self.testcases):
            attempt = properties(testcase).get(ATTEMPT_PROPERTY)
            if attempt is not None and testcase.get("name"):
                testcase.attrib["name"] += _TAG + attempt

    def _join_teardowns(self) -> None:
        """A failure and then an error in its teardown are two testcases, but one attempt."""
        kept = []
        failed: dict[str, Element] = {}  # The latest testcase of each id, if it failed.
        for testcase in self.testcases:
            previous = failed.pop(self._id(testcase), None)
            failures = self.failures(testcase)
            is_teardown = bool(failures) and _is_of_teardown(failures[0])
            if is_teardown and previous is not None:
                previous.extend(failures)
                continue
            if failures and not is_teardown:
                failed[self._id(testcase)] = testcase
            kept.append(testcase)
        self.testcases = kept

    def _with_retries(self, trials: list[Trial], written: Counter[str]) -> list[Trial]:
        """Tell retries from true repeats, given how often each id is written.

        pytest's total leaves out retried attempts, but subtests swell it and can hide that.
        True repeats run every test equally often.
        """
        declared = self.element.get("tests", "")
        surplus = written.total() - float(declared) if declared.isdecimal() else 0
        repeated = {case for case, times in written.items() if times > 1}
        is_uneven = len(set(written.values())) > 1
        if surplus > 0 or (surplus < 0 and is_uneven):
            return _with_hidden_failures(trials, repeated)
        # An attempt whose teardown failed did pass its call, so the total counts it.
        torn_down = self._retried_for_teardown(is_uneven)
        trials = _with_hidden_failures(trials, torn_down)
        if is_uneven and (unsure := _passed_and_ran_again(trials, repeated)):
            self.source.notes.append(
                "These tests appear more than once, and each appearance counts as a trial: "
                f"{some_of(unsure)}. With a retry plugin and subtests together, failed attempts "
                "look like this: turn retries off."
            )
        return trials

    def _retried_for_teardown(self, is_uneven: bool) -> set[str]:
        """Return the ids that ran again and ended in an error in teardown."""
        ids = [self._id(each) for each in self.testcases]
        last = dict(zip(ids, self.testcases, strict=True))
        in_a_row = {case for case, following in pairwise(ids) if case == following}
        return {
            case
            for case, testcase in last.items()
            if (is_uneven or case in in_a_row) and any(map(_is_of_teardown, testcase))
        }


def without_xdist_group(name: str) -> str:
    """Return a test's name without the `@group` that `--dist loadgroup` adds."""
    grouped = _XDIST_GROUP.fullmatch(name)
    return grouped[1] if grouped else name


def _is_of_teardown(failure: Element) -> bool:
    return failure.get("message", "").startswith("failed on teardown with")


def _untagged(trial: Trial) -> Trial:
    case, _, tag = trial.case.partition(_TAG)
    return replace(trial, case=case, origin="retry" if tag.endswith("retry") else trial.origin)


def _passed_and_ran_again(trials: list[Trial], repeated: set[str]) -> list[str]:
    last = {trial.case: trial for trial in trials}
    earlier = (trial for trial in trials if trial is not last[trial.case])
    return sorted({trial.case for trial in earlier if trial.outcome == "pass"} & repeated)


def _with_hidden_failures(trials: list[Trial], retried: set[str]) -> list[Trial]:
    """The retry plugins write a failed attempt as a bare testcase, just like a pass."""
    left, seen = Counter(trial.case for trial in trials), set()
    shown = []
    for trial in trials:
        left[trial.case] -= 1
        if trial.case in retried:
            if left[trial.case] and trial.outcome == "pass":
                said = "Failed and was retried; pytest kept no message."
                trial = replace(trial, outcome="fail", trace=said)
            if trial.case in seen:
                trial = replace(trial, origin="retry")
            seen.add(trial.case)
        shown.append(trial)
    return shown
