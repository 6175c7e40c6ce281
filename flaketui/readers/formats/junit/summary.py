"""The JUnit that `--junit` writes: a testcase is a whole case, and a property has its counts.

The properties are the suite's, because the Jenkins schema gives a testcase none.
"""

from typing import Annotated
from xml.etree.ElementTree import Element

import msgspec

from flaketui.model.errors import located, require_known_version
from flaketui.model.trial import Origin, Outcome, Trial
from flaketui.readers.formats.junit.suite import JUnitSuite, properties

FORMAT = 1
VERSION, COMMIT, INCOMPLETE = "flaketui", "flaketui.commit", "flaketui.incomplete"
CASE = "flaketui.case."  # and the testcase's place in the suite, from 1
_FIX = "Write it again with --junit, and do not edit it."
_Count = Annotated[int, msgspec.Meta(ge=0)]


class Counts(msgspec.Struct, frozen=True):
    """How many of a case's trials had each outcome."""

    passes: _Count
    failures: _Count
    errors: _Count
    skips: _Count


class CaseProperty(msgspec.Struct, frozen=True, omit_defaults=True):
    """The value of one testcase's property, which is JSON."""

    id: Annotated[str, msgspec.Meta(min_length=1)]
    trials: dict[Origin, Counts]
    variant: str = ""
    hash: str | None = None
    judge: str | None = None
    not_a_test: bool = False
    tolerated: bool = False  # true of each of its failures
    suite: str | None = None


class SummarySuite(JUnitSuite):
    """It is read back as the trials that it was made from, without their order or outputs."""

    @staticmethod
    def is_its_dialect(root: Element, element: Element) -> bool:
        return (
            len(element) > 0 and element[0].tag == "properties" and VERSION in properties(element)
        )

    def trials(self) -> list[Trial]:
        source, facts = self.source, properties(self.element)
        with located(source.path):
            require_known_version(int(facts[VERSION]) if facts[VERSION].isdecimal() else 0, FORMAT)
        if len(self.testcases) != sum(name.startswith(CASE) for name in facts):
            raise source.error("its testcases and its properties do not pair up", _FIX)
        source.is_summary = True
        self.run.commit = facts.get(COMMIT)
        if doubt := facts.get(INCOMPLETE):
            self.mark_incomplete(
                f"the results that it was made from were incomplete ({doubt.rstrip('.')})"
            )
        trials = []
        for number, testcase in enumerate(self.testcases, 1):
            name = f"{CASE}{number}"
            try:
                case = msgspec.json.decode(facts.get(name, ""), type=CaseProperty)
            except (ValueError, msgspec.DecodeError) as error:
                raise source.error(f"it is damaged ({error})", _FIX, f"property {name}") from error
            trials += self._expanded(case, testcase)
        return trials

    def _expanded(self, case: CaseProperty, testcase: Element) -> list[Trial]:
        said = next((each.get("message") for each in self.failures(testcase)), None)
        details = next((each.text for each in self.failures(testcase)), None)
        trials = []
        for origin, counts in case.trials.items():
            times: dict[Outcome, int] = {
                "fail": counts.failures,
                "error": counts.errors,
                "pass": counts.passes,
                "skip": counts.skips,
            }
            for outcome, number in times.items():
                self.source.count_trials(number)
                went_wrong = outcome in ("fail", "error")
                trial = Trial(
                    case.id,
                    outcome,
                    case.variant,
                    origin,
                    message=said if went_wrong else None,
                    trace=details if went_wrong else None,
                    suite=case.suite,
                    judge=case.judge,
                    hash=case.hash,
                    not_a_test=case.not_a_test,
                    tolerated=case.tolerated and outcome == "fail",
                )
                trials += [trial] * number
        return trials
