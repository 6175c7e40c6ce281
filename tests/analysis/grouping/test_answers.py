import json
from collections import Counter
from itertools import combinations

import pytest

from flaketui.analysis.grouping.answers import with_strays_together
from flaketui.model.results import FAIL, PASS
from flaketui.reports.evidence_text import answers_of
from tests.support import REAL_DATA, case, needs_real_data, workspace

BOILERPLATE = (
    "Thanks for asking about our policy, which our support team reviews regularly together with "
    "the warehouse, the couriers and the finance department, so customers everywhere receive "
    "consistent, friendly, accurate help. Orders placed online, orders placed by phone, gifts, "
    "clearance stock, outlet goods, shoes, jackets, bags, hats, scarves, gloves, belts, watches, "
    "rings, socks, shirts, trousers, skirts, dresses, coats and boots count alike. "
)


def groups_in(rows):
    ruling = workspace(rows).ruling
    return {each.key.id: answers_of(each, ruling) for each in ruling.verdicts}


def groups_of(*outputs):
    return groups_in([row for each in outputs for row in case("a", "F", output=each)])["a"]


def real_rows(name):
    lines = (REAL_DATA / "answers" / name).read_text(encoding="utf-8").splitlines()
    return list(map(json.loads, lines))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The warranty lasts 24 months.", "Your warranty lasts for 24 months!"),
        ("Returns take thirty days.", "Returns take 30 days."),
        ("You cannot return worn shoes.", "Sorry, you can't return worn shoes."),
        ('{"a": 1, "b": 2}', '{"b":2,"a":1}'),
    ],
)
def test_answers_that_say_the_same_are_one_group(one, other):
    [group] = groups_of(other, one, one)
    assert (group.count, group.representative.text) == (3, one)
    assert [each.text for each in group.outputs] == [one, other]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("You can return worn shoes.", "You can't return worn shoes."),
        ("Returns are free for 30 days.", "Returns are free for 14 days."),
        ("It is returnable in any store near you.", "It is unreturnable in any store near you."),
        ("You can return shoes but not hats.", "You can return hats but not shoes."),
        ("Your first order has shipped today.", "Your second order has shipped today."),
        (BOILERPLATE + "Return it in 30 days.", BOILERPLATE + "Send it back within 14 weeks."),
        (BOILERPLATE + "A refund is available here.", BOILERPLATE + "Sadly there is no refund."),
    ],
    ids=lambda text: text[-30:],
)
def test_a_negation_or_another_number_keeps_answers_apart(one, other):
    assert len(groups_of(one, other)) == 2


def test_a_pass_never_joins_a_failure():
    groups = groups_in(case("a", "PF", output="Returns are free."))["a"]
    assert [(each.outcome, each.is_close_to_a_pass) for each in groups] == [
        (PASS, False),
        (FAIL, True),
    ]


@needs_real_data
def test_real_answers_are_grouped_by_meaning():
    rows = real_rows("noveltybench_gemini-1.5-pro.jsonl")
    pairs = Counter()
    for name, groups in groups_in(rows).items():
        place = {each.text: group for group in groups for each in group.outputs}
        for one, other in combinations([row for row in rows if row["case"] == name], 2):
            is_grouped = place[one["output"]] is place[other["output"]]
            pairs[one["label"] == other["label"], is_grouped] += 1
    assert pairs[True, True] / (pairs[True, True] + pairs[True, False]) >= 0.75
    assert pairs[False, False] / (pairs[False, False] + pairs[False, True]) >= 0.83


@needs_real_data
def test_of_a_small_model_s_failures_the_opposite_and_the_near_miss_stand_out():
    groups = with_strays_together(groups_in(real_rows("returns_smollm2.jsonl"))["returns"])
    failures = [each for each in groups if each.outcome == FAIL]
    assert {each.representative.text for each in failures if not each.are_strays} >= {
        "You cannot return an unworn item.",
        "You can return an unworn item within a 30-day period.",
    }
    assert len(failures) <= 4
