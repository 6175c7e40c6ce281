"""What pytest and its plugins do to a JUnit suite."""

from collections import Counter
from collections.abc import Callable
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from flaketui.model.trial import Trial
from flaketui.model.words import some_of
from flaketui.readers.repeats import with_repeats_joined
from flaketui.readers.source import Source

# The name of the suite can be set, but the order of its attributes is pytest's alone.
_ATTRIBUTES = ["name", "errors", "failures", "skipped", "tests", "time", "timestamp", "hostname"]
_TEARDOWN = "failed on teardown with"
ATTEMPT_PROPERTY = "flaketui.attempt"
_TAGGED = "\0"  # which XML cannot hold


def wrote(root: Element, suite: Element) -> bool:
    return (
        suite.get("name") == "pytest"
        or root.get("name") == "pytest tests"
        or list(suite.attrib) == _ATTRIBUTES
    )


def fixed(
    source: Source, suite: Element, testcases: list[Element], read: Callable[[], list[Trial]]
) -> list[Trial]:
    trials = read()
    if len({trial.case for trial in trials}) < len(trials):
        if is_tagged := _tag_attempts(testcases):
            trials = read()
        trials = _with_teardowns_joined(trials)
        written, declared = _written(suite, testcases), suite.get("tests", "")
        # pytest's total leaves out retried attempts, but subtests swell it and can hide that.
        # True repeats run every test equally often.
        surplus = written.total() - float(declared) if declared.isdecimal() else 0
        repeated = {case for case, times in written.items() if times > 1}
        is_uneven = len(set(written.values())) > 1
        if surplus > 0 or (surplus < 0 and is_uneven):
            trials = _with_hidden_failures(trials, repeated)
        elif is_uneven and (unsure := _passed_and_ran_again(trials, repeated)):
            source.notes.append(
                f"Written more than once, and read as written: {some_of(unsure)}. With a retry "
                "plugin and subtests together, failed attempts look like this: turn retries off."
            )
        if is_tagged:
            trials = list(map(_untagged, trials))
    return with_repeats_joined(trials)


def _tag_attempts(testcases: list[Element]) -> bool:
    """Our plugin numbers its attempts. Named apart, they cannot pass for a retry plugin's."""
    tagged = [
        (testcase, each.get("value"))
        for testcase in filter(len, testcases)
        for each in testcase.iter("property")
        if each.get("name") == ATTEMPT_PROPERTY and testcase.get("name")
    ]
    for testcase, attempt in tagged:
        testcase.set("name", f"{testcase.get('name')}{_TAGGED}{attempt}")
    return bool(tagged)


def _untagged(trial: Trial) -> Trial:
    case, _, tag = trial.case.partition(_TAGGED)
    return replace(trial, case=case, origin="retry" if tag.endswith("retry") else trial.origin)


def _passed_and_ran_again(trials: list[Trial], repeated: set[str]) -> list[str]:
    last = {trial.case: trial for trial in trials}
    earlier = (trial for trial in trials if trial is not last[trial.case])
    return sorted({trial.case for trial in earlier if trial.outcome == "pass"} & repeated)


def _written(suite: Element, testcases: list[Element]) -> Counter[str]:
    return Counter(
        f"{each.get('classname') or suite.get('name', '')}::{each.get('name', '')}"
        for each in testcases
        if each.get("name")
    )


def _with_teardowns_joined(trials: list[Trial]) -> list[Trial]:
    """A failure and then an error in its teardown are two testcases, but one attempt."""
    joined: list[Trial] = []
    open_failures: dict[str, int] = {}
    for trial in trials:
        place = open_failures.pop(trial.case, None)
        is_teardown = (trial.message or "").startswith(_TEARDOWN)
        if is_teardown and place is not None:
            both = f"{joined[place].message or ''}\n\n{trial.message}".strip()
            joined[place] = replace(joined[place], message=both)
            continue
        if trial.outcome == "fail" and not is_teardown:
            open_failures[trial.case] = len(joined)
        joined.append(trial)
    return joined


def _with_hidden_failures(trials: list[Trial], retried: set[str]) -> list[Trial]:
    """The retry plugins write a failed attempt as a bare testcase, just like a pass."""
    left, seen = Counter(trial.case for trial in trials), set()
    shown = []
    for trial in trials:
        left[trial.case] -= 1
        if trial.case in retried:
            if left[trial.case] and trial.outcome == "pass":
                said = "Failed and was retried; pytest kept no message."
                trial = replace(trial, outcome="fail", message=said)
            if trial.case in seen:
                trial = replace(trial, origin="retry")
            seen.add(trial.case)
        shown.append(trial)
    return shown
