"""The policy and the baseline of another commit, and the notes on what is looser than there."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from flaketui.gate.catalogue import RuleId
from flaketui.gate.findings import Finding
from flaketui.gate.loosening import (
    Policies,
    looser_baseline,
    looser_policy,
    looser_quarantine,
    worse_metrics,
)
from flaketui.model.baseline import Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import Policy
from flaketui.model.text import one_line


@dataclass(frozen=True)
class Base:
    """The policy and the baseline at the git ref that `--base` names."""

    ref: str
    # A file that was unusable there is no error now: this may be the change that fixes it.
    policies: Policies | FlaketuiError
    baseline: Baseline | FlaketuiError | None

    def notes_on_policy(
        self, policies: Policies, baseline: Baseline | None, today: date, file: Path
    ) -> Iterator[Finding]:
        before = self.policies
        if isinstance(before, FlaketuiError):
            yield self._unusable(RuleId.LOOSER_POLICY, before, file)
            before = {None: Policy()}
        accepted = dict.fromkeys(key.id for key in baseline.cases) if baseline else {}
        for each in looser_policy(before, policies, accepted):
            yield self._note(RuleId.LOOSER_POLICY, None, each.sentence, file)
        for case, change in looser_quarantine(before[None], policies[None], today):
            yield self._note(RuleId.LOOSER_QUARANTINE, CaseKey(case), change, file)

    def notes_on_baseline(self, baseline: Baseline | None, file: Path) -> Iterator[Finding]:
        before = self.baseline
        if isinstance(before, FlaketuiError):
            yield self._unusable(RuleId.LOOSER_BASELINE, before, file)
            before = None
        if before and baseline:
            before = before.matched_to(baseline.cases)
        policy = Policy() if isinstance(self.policies, FlaketuiError) else self.policies[None]
        for key, change in (
            *worse_metrics(before, baseline, policy),
            *looser_baseline(before, baseline),
        ):
            yield self._note(RuleId.LOOSER_BASELINE, key, change, file)

    def _note(self, rule: RuleId, case: CaseKey | None, change: str, file: Path) -> Finding:
        opening = f"{'looser' if case else 'Looser'} than at {one_line(self.ref, 60)}"
        return Finding(rule, f"{opening}: {change}", case, file=file)

    def _unusable(self, rule: RuleId, error: FlaketuiError, file: Path) -> Finding:
        detail = (
            f"At {one_line(self.ref, 60)}, {one_line(file.name)} is unusable "
            f"({one_line(error.problem)}), so all of it counts as new. Review all of its changes."
        )
        return Finding(rule, detail, file=file)
