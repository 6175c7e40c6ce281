"""Running a suspect condition and its counterfactual in turns, until chance is ruled out."""

from flaketui.analysis.stats.counterfactual import evidence_of_effect
from flaketui.analysis.stats.tally import Tally
from flaketui.experiments.why.explanation import Result, with_result
from flaketui.experiments.why.narrowing import Steps
from flaketui.runner.conditions import Conditions

MOST_OTHER_RESULTS = 3
_MOST_PAIRS = 40


def compare(
    suspect: Conditions, control: Conditions, level: float, least_effect: float, so_far: Tally
) -> Steps[Tally | None]:
    """Return the suspect's runs if it fails significantly more often than the control.

    It gives up once the difference in rates looks smaller than `least_effect`. `so_far` holds runs
    of the suspect that count already.
    """
    tallies = {suspect: so_far, control: Tally()}
    for pair in range(1, _MOST_PAIRS + 1):
        # In Thue-Morse order, so that neither a drift nor a short cycle can favour one side.
        for side in (suspect, control) if (pair - 1).bit_count() % 2 else (control, suspect):
            if tallies[side].attempted < pair:
                result: Result = yield side
                tallies[side] = with_result(tallies[side], result)
        with_it, without = tallies[suspect], tallies[control]
        if evidence_of_effect(with_it, without) >= 1 / level:
            return with_it
        lead = with_it.failures * pair / with_it.attempted - without.failures
        is_hopeless = lead < least_effect * pair - 1 or (without.failures >= 3 and lead < 2)
        if is_hopeless or with_it.errors + without.errors >= MOST_OTHER_RESULTS:
            break
    return None
