"""The JUnit that `--junit` writes: a testcase is a whole case, and a property has its counts.

The properties are the suite's, because the Jenkins schema gives a testcase none.
"""

from typing import Annotated
from xml.etree.ElementTree import Element

import msgspec

from flaketui.model.results import Run
from flaketui.model.trial import Origin, Outcome, Trial
from flaketui.readers.formats.junit import junit_case
from flaketui.readers.source import Source

FORMAT = 1
VERSION, COMMIT, INCOMPLETE = "flaketui", "flaketui.commit", "flaketui.incomplete"
CASE = "flaketui.case."  # and the testcase's place in the suite, from 1
_FIX = "Write it again with --junit, and do not edit it."
_Count = Annotated[int, msgspec.Meta(ge=0)]


class Counts(msgspec.Struct, frozen=True):
    passes: _Count
    failures: _Count
    errors: _Count
    skips: _Count


class Case(msgspec.Struct, frozen=True, omit_defaults=True):
    id: Annotated[str, msgspec.Meta(min_length=1)]
    trials: dict[Origin, Counts]
    variant: str = ""
    hash: str | None = None
    judge: str | None = None
    not_a_test: bool = False


def properties_of(suite: Element) -> dict[str, str]:
    """Empty unless flaketui wrote the suite."""
    holder = suite[0] if len(suite) and suite[0].tag == "properties" else ()
    found = {each.get("name", ""): each.get("value", "") for each in holder}
    return found if VERSION in found else {}


def trials_in(source: Source, run: Run, suite: Element, properties: dict[str, str]) -> list[Trial]:
    if properties[VERSION] != str(FORMAT):
        raise source.error("a newer flaketui wrote it", "Upgrade flaketui.")
    testcases = suite.findall("testcase")
    if len(testcases) != sum(name.startswith(CASE) for name in properties):
        raise source.error("its testcases and its properties do not pair up", _FIX)
    source.is_summary = True
    run.commit = properties.get(COMMIT)
    if doubt := properties.get(INCOMPLETE):
        run.incomplete = source.incomplete(f"so was what it was made from ({doubt.rstrip('.')})")
    trials = []
    for number, testcase in enumerate(testcases, 1):
        name = f"{CASE}{number}"
        try:
            case = msgspec.json.decode(properties.get(name, ""), type=Case)
        except (ValueError, msgspec.DecodeError) as error:
            raise source.error(f"it is damaged ({error})", _FIX, f"property {name}") from error
        trials += _expanded(source, case, testcase)
    return trials


def _expanded(source: Source, case: Case, testcase: Element) -> list[Trial]:
    said = junit_case.message([each for each in testcase if each.tag in junit_case.FAILURES])
    trials = []
    for origin, counts in case.trials.items():
        times: dict[Outcome, int] = {
            "fail": counts.failures,
            "error": counts.errors,
            "pass": counts.passes,
            "skip": counts.skips,
        }
        for outcome, number in times.items():
            source.count_trials(number)
            trial = Trial(
                case.id,
                outcome,
                case.variant,
                origin,
                message=said if outcome in ("fail", "error") else None,
                judge=case.judge,
                hash=case.hash,
                not_a_test=case.not_a_test,
            )
            trials += [trial] * number
    return trials
