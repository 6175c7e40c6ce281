import random

from flaketui.analysis.explaining.retrieval import suspect_document
from tests.support import case, workspace

NEW, OLD, OTHER = ({"id": name, "text": "…"} for name in ("warranty-2", "warranty-1", "shipping"))


def test_failures_that_follow_a_document_are_put_down_to_retrieval(report):
    rows = case("a", "P" * 6, context=[OTHER, NEW]) + case("a", "F" * 6, context=[OTHER, OLD])
    [found] = report(workspace(rows).paths[0])["cases"]
    assert found["cause"] == "retrieval"
    assert 'passed 6/6 with the document "warranty-2", and 0/6 without' in found["explanation"]


def test_too_few_trials_blame_no_document():
    rows = case("a", "PP", context=[NEW]) + case("a", "FF", context=[OLD])
    [verdict] = workspace(rows).ruling.verdicts
    assert suspect_document(verdict) is None


def test_documents_that_vary_by_chance_are_seldom_blamed():
    draw, documents = random.Random(0), list("abcdefghijkl")
    rows = [
        row
        for name in range(200)
        for _ in range(20)
        for row in case(str(name), draw.choice("PF"), context=draw.sample(documents, 5))
    ]
    blamed = [each for each in workspace(rows).ruling.verdicts if suspect_document(each)]
    assert len(blamed) <= 0.05 * 200
