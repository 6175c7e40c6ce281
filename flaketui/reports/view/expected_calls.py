"""Says in one sentence how a case's failures most often differ from the calls that it expects."""

from collections import Counter

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.diff.json_diff import JsonChange
from flaketui.analysis.explaining.contrast import WholeTrial
from flaketui.model.results import FAIL, PASS
from flaketui.model.text import one_line
from flaketui.model.words import count

_MOST_READ = 8  # trials of each outcome, the newest


def commonest_mismatch(case: CaseVerdict) -> str:
    """Return the sentence, or "" if there is none. What a pass also did explains nothing."""
    if not (case.tally.failures and case.is_eval):
        return ""
    failures = list(map(_differences, _newest(case, FAIL)))
    if not any(failures):
        return ""
    harmless = {place for trial in _newest(case, PASS) for place in _differences(trial)}
    times = Counter(place for found in failures for place in found if place not in harmless)
    if not times:
        return ""
    [(place, number)] = times.most_common(1)
    change = next(found[place] for found in failures if place in found)
    which = "" if len(failures) == case.tally.failures else "the last "
    share = f"In {number} of {which}{count(len(failures), 'failure')}"
    return f"{share}, {_describe(place[0], change)}."


def _newest(case: CaseVerdict, outcome: int) -> list[WholeTrial]:
    trials = [seen for seen in reversed(case.observations()) if seen.outcome == outcome]
    return list(map(WholeTrial, trials[:_MOST_READ]))


def _differences(trial: WholeTrial) -> dict[tuple[str, str | None], JsonChange | None]:
    """Key each by its tool and its argument. A call that is missing has None for both."""
    found: dict[tuple[str, str | None], JsonChange | None] = {}
    for mismatch in trial.mismatches:
        tool = mismatch.expected.name
        found |= {(tool, change.path): change for change in mismatch.changes}
        if mismatch.closest is None:
            found[tool, None] = None
    return found


def _describe(tool: str, change: JsonChange | None) -> str:
    name = f"`{one_line(tool, 60)}`"
    if change is None:
        return f"an expected call of {name} is missing"
    got, wanted = (one_line(side or "nothing", 40) for side in (change.new, change.old))
    argument = one_line(change.path, 60) or "input"
    return f"{name} got a wrong {argument} (last {got}, expected {wanted})"
