"""Editing the baseline without a run: forgetting a case, or renaming it."""

from collections.abc import Sequence

from flaketui.model.baseline import Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.identity import canonical_id
from flaketui.triage.quarantining import subject
from flaketui.triage.staging import Step


def forget(baseline: Baseline, cases: Sequence[str], variant: str | None) -> Step:
    """Return the step that takes these cases, or one variant of them, out of the baseline."""
    forgotten = dict.fromkeys(key for case in cases for key in _keys_of(case, baseline, variant))
    return Step(f"Forget {subject(cases)}", accepted=forgotten)


def rename(baseline: Baseline, old: str, new: str) -> Step:
    """Return the step that moves a case's counts, in every variant, to a new id."""
    keys = _keys_of(old, baseline)
    if any(canonical_id(key.id) == canonical_id(new) for key in baseline.cases):
        problem = f"{CaseKey(new).label} is in the baseline already"
        raise FlaketuiError(problem, "Forget one of the two.")
    moved = {key._replace(id=new): baseline.cases[key] for key in keys}
    return Step(f"Rename {subject([old])} in the baseline", accepted=dict.fromkeys(keys) | moved)


def _keys_of(case: str, baseline: Baseline, variant: str | None = None) -> list[CaseKey]:
    named = (key for key in baseline.cases if canonical_id(key.id) == canonical_id(case))
    keys = [key for key in named if variant in (None, key.variant)]
    if not keys:
        fix = did_you_mean(case, {key.id for key in baseline.cases} - {case}, "Check the id.")
        raise FlaketuiError(f"{CaseKey(case, variant or '').label} is not in the baseline", fix)
    return keys
