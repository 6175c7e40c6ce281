"""The question before a quarantine of what never passed, or has regressed."""

from collections.abc import Sequence

from flaketui.gate.ruling import Ruling
from flaketui.triage.targets import Target, regression
from flaketui.tui.content import BLANK, and_more, joined, lines, styled
from flaketui.tui.dialogs import Choice, ChoiceDialog
from flaketui.tui.panes.names import own_name
from flaketui.tui.styles import MUTED

_MOST_NAMED = 4


def doubt_dialog(
    doubtful: Sequence[Target], ruling: Ruling, choices: Sequence[Choice], advice: str = ""
) -> ChoiceDialog:
    """Name the targets, each on its own line, and say why they may not be noise.

    Give the choices no letters, so that a reason typed from habit does not count as consent.
    """
    falls = {target.id: regression(target, ruling) for target in doubtful}
    rows = []
    for target in doubtful[:_MOST_NAMED]:
        worst = target.cases[0].key
        evidence = f"did not pass ({target.evidence.fraction})"
        if fall := falls[target.id]:
            worst, evidence = fall.key, fall.phrase
        job = f" ({worst.variant})" if worst.variant else ""
        rows.append(joined(styled(own_name(target.id), "bold"), styled(job, MUTED), f" {evidence}"))
    is_regression = any(falls.values())
    reason = "That is a regression, not noise." if is_regression else "That may be a bug."
    question = lines([*rows, *and_more(len(doubtful), _MOST_NAMED), BLANK, f"{reason} {advice}"])
    heading = "Quarantine a regression?" if is_regression else "Quarantine a broken case?"
    return ChoiceDialog(heading, question, choices)
