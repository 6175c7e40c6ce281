"""All that a gate prints, for the commands and the pytest plugin alike."""

from flaketui.gate.ruling import Ruling
from flaketui.model.text import one_line
from flaketui.model.words import count
from flaketui.reports.formats.as_text import ruling_as_text
from flaketui.reports.view.report import Report


def gate_text(report: Report, base: str | None) -> str:
    """Return the ruling, what is looser than at the git ref `base`, and the next step."""
    text = ruling_as_text(report)
    if base is not None:
        text += f"\n{_against_base(report.ruling, one_line(base))}\n"
    if report.ruling.colour == "red":
        console = report.ruling.circumstances.commands.console()
        reds = (each.rule for each in report.ruling.findings if each.level == "red")
        may_be_noise = any(rule not in ("invariant", "not_a_test") for rule in reds)
        purpose = "To see the failures, and to quarantine noise" if may_be_noise else "To see why"
        text += f"\n{purpose}: {console}\n"
    return text


def _against_base(ruling: Ruling, ref: str) -> str:
    if ways := len(ruling.circumstances.loosened):
        return f"The gate is looser than at {ref} in {count(ways, 'way')}: see the notes."
    return f"Nothing in the policy, the quarantine or the baseline is looser than at {ref}."
