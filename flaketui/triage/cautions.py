"""What the user should know about an entry that is being made or changed."""

from collections.abc import Iterator

from flaketui.analysis.change_phrases import has_fallen
from flaketui.analysis.explaining.causes import LOOKS_LIKE_A_REGRESSION
from flaketui.gate.entries import Standing, what_the_floor_catches
from flaketui.gate.loosening import failures_of, wider_terms
from flaketui.gate.ruling import Ruling
from flaketui.model.policy import Entry
from flaketui.model.words import some_of


def cautions(standing: Standing, before: Entry | None, ruling: Ruling) -> Iterator[str]:
    """Yield warnings about the entry as it will be. `before` is the entry as it was."""
    entry = standing.entry
    for case in standing.cases[:1]:
        cause = ruling.cause(case)
        if cause and (cause.name in LOOKS_LIKE_A_REGRESSION or has_fallen(case)):
            yield f"This looks like a regression, not noise. {cause.evidence}"
    wider = wider_terms(before, entry) if before else {}
    if before and wider.keys() & {"variants", "suite"}:
        others = some_of(before.variants if "variants" in wider else before.suite)
        yield f"It joins the entry for {others}: they share one owner, reason and floor."
    if "fails_with" in wider:
        yield "The entry will excuse a new kind of failure. Make sure that it is noise too."
    if before and before.floor != entry.floor:
        way = "drops" if entry.floor < before.floor else "rises"
        yield f"The floor {way} from {before.floor:g} to {entry.floor:g}."
    tallies = [case.tally for case in standing.cases]
    if tallies and not any(each.failures or each.errors for each in tallies):
        yield "Nothing failed in these results, so there is nothing to excuse yet."


def what_it_excuses(entry: Entry) -> list[str]:
    """Say which failures the entry excuses, and what its floor still catches."""
    where = f", in {some_of(entry.suite)}" if entry.suite else ""
    return [f"It excuses {failures_of(entry)}{where}.", what_the_floor_catches(entry)]
