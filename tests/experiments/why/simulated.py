"""Runs the search against a function that stands in for a test."""

from flaketui.experiments.strategies import SoFar
from flaketui.experiments.why.explanation import Explanation, Leads
from flaketui.experiments.why.search import Search
from flaketui.model.case_key import CaseKey
from flaketui.runner.conditions import Conditions


def leads_among(tests, **changes):
    """The case ran last, after so many tests in files of 20."""
    earlier = tuple(f"t{number}" for number in range(tests))
    fields = {
        "ran_earlier": earlier,
        "same_file": (*earlier[-19:], "case"),
        "every_test": (*earlier, "case"),
        "has_workers": True,
        "has_base": True,
        "has_copy": True,
    }
    return Leads("case", Conditions(hash_seed=1), **fields | changes)


def explain(fails, leads=None, most_runs=None):
    """`fails` takes the conditions, and returns a truth value or "other"."""
    found, batches = Explanation(CaseKey("case"), base="4f2a9c1d"), []
    search = Search(leads or leads_among(60), found)
    while batch := search(SoFar(batches, None)):
        if len(batches) == most_runs:
            break
        batches.append(batch)
        outcome = fails(batch.conditions)
        search.record(outcome if outcome == "other" else "fail" if outcome else "pass")
    search.conclude()
    found.stage = "done"
    return found
