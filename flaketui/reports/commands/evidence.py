"""All that is known of one case, in every suite and variant: what `flaketui show` prints."""

from functools import cached_property
from typing import Any

import msgspec

from flaketui.analysis.case_verdict import CaseVerdict, worst_first
from flaketui.analysis.explaining.contrast import telling_trial
from flaketui.analysis.grouping.answers import SimilarAnswers
from flaketui.analysis.grouping.problems import Problem
from flaketui.model.results import OUTCOME_NAMES
from flaketui.reports.evidence_text import answers_of
from flaketui.reports.formats.as_json import encoded, problem_fields
from flaketui.triage.owners import Owners
from flaketui.triage.targets import case_named
from flaketui.workspace import Workspace


class CaseEvidence:
    """The evidence on one id. It raises `FlaketuiError` if the results have no such case."""

    def __init__(self, case: str, workspace: Workspace) -> None:
        case = case_named(case, workspace)
        self.ruling = ruling = workspace.ruling
        # The variants that are red come first, then those that still run, each worst first.
        self.variants = sorted(
            worst_first(ruling.verdicts.variants_of(case)),
            key=lambda each: (
                not ruling.blames(each.key),
                each.has_stopped_running,
            ),
        )
        first = self.variants[0]
        self.id = first.key.id
        self.trial = telling_trial(first)
        self.file = workspace.repo.source_of(self.id, first.trials.file) or first.trials.file
        self.owner = Owners(workspace.repo).known(first.trials, ruling.policy)

    @cached_property
    def problems(self) -> list[Problem]:
        """Its problems, those of its first variant first."""
        found = (self.ruling.problems.of(case.key) for case in self.variants)
        return list(dict.fromkeys(problem for problems in found for problem in problems))

    def answers(self, case: CaseVerdict) -> list[SimilarAnswers]:
        """Return the groups of one variant's outputs. If none passes, one that used to is last."""
        groups = answers_of(case, self.ruling)
        return [each for each in groups if each.representative.example.output is not None]

    def as_json(self) -> str:
        trials = [seen.trial() for case in self.variants for seen in case.history()]
        document = {
            "id": self.id,
            "input": self.trial and self.trial.input,
            "expected": self.trial and self.trial.expected,
            "file": self.file,
            "owner": self.owner,
            "trials": trials,
            "problems": list(map(problem_fields, self.problems)),
            "answers": [
                _kind(case, each)
                for case in self.variants
                for each in self.answers(case)
                if not each.representative.source
            ],
        }
        # This also turns NaN, which users' data may hold and JSON may not, into null.
        return encoded(msgspec.json.decode(msgspec.json.encode(document)))


def _kind(case: CaseVerdict, answers: SimilarAnswers) -> dict[str, Any]:
    return {
        "variant": case.key.variant or None,
        "outcome": OUTCOME_NAMES[answers.outcome],
        "count": answers.count,
        "representative": answers.representative.text,
        "outputs": [output.text for output in answers.outputs],
    }
