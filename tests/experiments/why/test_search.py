import itertools
import random

import pytest

from flaketui.analysis.stats.counterfactual import evidence_of_effect
from flaketui.analysis.stats.tally import Tally
from flaketui.experiments.why.search import MOST_PAID_RUNS
from flaketui.reports.commands.why_text import as_text
from tests.experiments.why.simulated import explain, leads_among


def ran(conditions, *tests):
    return set(tests) <= set(conditions.before)


@pytest.mark.parametrize("is_left_already", [False, True])
@pytest.mark.parametrize(("writer", "trigger"), [("t7", "polluter"), ("case", "repeat")])
@pytest.mark.parametrize("blame", ["this_change", "base"])
def test_a_test_that_leaves_a_file_is_found_in_a_copy(is_left_already, writer, trigger, blame):
    files = {"stale"} if is_left_already else set()

    def fails(conditions):
        if conditions.at_base and blame == "this_change":
            return False
        meets_it = ran(conditions, writer) or (conditions.is_in_the_tree and bool(files))
        if conditions.is_in_the_tree and (meets_it or writer == "case"):
            files.add("stale")
        return meets_it

    found = explain(fails, leads_among(60))
    assert (found.trigger, found.blame) == (trigger, blame)
    assert found.culprits == ((writer,) if trigger == "polluter" else ())
    assert "undo what was left on disk" in as_text(found)


def test_the_row_of_the_base_names_no_test_that_it_may_lack():
    found = explain(lambda conditions: ran(conditions, "t7") and not conditions.at_base)
    [row] = [line for line in as_text(found).splitlines() if line.startswith("    at ")]
    assert "t7" not in row


def is_polluted(conditions):
    """t9 cleans up after t5, and t30 pollutes again."""
    steps = [test for test in conditions.before if test in ("t5", "t9", "t30")]
    return bool(steps) and steps[-1] != "t9"


@pytest.mark.parametrize(
    ("fails", "trigger", "culprits", "words"),
    [
        (lambda c: True, "always", (), "every time"),
        (lambda c: ran(c, "t7"), "polluter", ("t7",), "only after t7"),
        (lambda c: ran(c, "t3", "t50"), "polluter", ("t3", "t50"), "t3 and t50"),
        (lambda c: ran(c, "t3", "t4", "t59"), "polluter", ("t3", "t4", "t59"), "t3, t4, t59"),
        (is_polluted, "polluter", ("t30",), "only after t30"),
        (lambda c: c.before[-1:] == ("t0",), "polluter", ("t0",), "only after t0"),
        (lambda c: not ran(c, "t12"), "needs_setup", ("t12",), "unless it runs after t12"),
        (lambda c: ran(c, "case"), "repeat", (), "second run"),
        (lambda c: c.hash_seed % 3 == 0, "hash_seed", (), "fails with 3"),
        (lambda c: c.hash_seed == 1, "hash_seed", (), "fails with 1"),
        (lambda c: c.hash_seed == 30, "hash_seed", (), "fails with 30"),
        (lambda c: c.random_seed == 5, "random_seed", (), "random seed: it fails with 5"),
        (lambda c: c.time_zone == "Asia/Kolkata", "time_zone", (), "fails with Asia/Kolkata"),
        (lambda c: c.time_zone != "UTC", "time_zone", (), "fails with the local one"),
        (lambda c: c.load, "load", (), "under CPU load"),
        (lambda c: c.workers, "load", (), "among workers"),
        (lambda c: False, "not_reproduced", (), "under 8% of the time"),
    ],
)
def test_each_trigger_is_named(fails, trigger, culprits, words):
    found = explain(fails)
    assert (found.trigger, found.culprits) == (trigger, culprits)
    assert words in as_text(found)
    assert found.blame == ("unknown" if trigger == "not_reproduced" else "base")


def test_one_polluter_among_500_leaves_three_of_30_runs_for_collecting_and_the_line():
    leads = leads_among(499)
    for culprit in ("t0", "t1", "t250", "t333", "t479", "t498"):
        found = explain(lambda c, test=culprit: ran(c, test) and not c.at_base, leads)
        assert (found.culprits, found.blame) == ((culprit,), "this_change")
        assert found.runs <= 27


def test_a_test_that_fails_at_random_is_put_down_to_chance():
    chance = random.Random(1)
    found = [explain(lambda _: chance.random() < 0.4) for _ in range(100)]
    assert sum(each.trigger != "chance" for each in found) <= 1
    assert sum(each.blame != "base" for each in found) <= 2


@pytest.mark.parametrize("cycle", ["FP", "PF", "FPP", "FFP", "FFPP", "PPPF"])
def test_a_cycle_of_outcomes_is_not_taken_for_a_trigger(cycle):
    outcomes = itertools.cycle(cycle)
    assert explain(lambda _: next(outcomes) == "F").trigger == "chance"


def test_a_change_that_makes_a_rare_failure_certain_is_blamed():
    at_base = itertools.chain([True], itertools.repeat(False))
    found = explain(lambda c: next(at_base) if c.at_base else True)
    assert found.blame == "this_change"
    assert "fails less often" in as_text(found)


def test_a_change_is_not_blamed_unless_a_clean_copy_of_it_fails_too():
    found = explain(lambda c: c.is_in_the_tree)
    assert (found.blame, found.trigger) == ("unknown", "always")
    assert "a file that git does not track" in as_text(found)


def test_one_failure_at_the_base_counts_when_the_search_is_cut_short():
    assert explain(lambda c: True, most_runs=3).blame == "base"


def test_another_problem_is_neither_a_failure_nor_a_pass():
    assert explain(lambda c: "other" if c.at_base else True).blame == "unknown"
    found = explain(lambda c: "other")
    assert (found.trigger, found.runs, found.rate_bound) == ("not_reproduced", 3, 1)


def test_a_search_that_is_cut_short_claims_only_what_it_has_shown():
    for most_runs in range(30):
        found = explain(lambda c: ran(c, "t7"), most_runs=most_runs)
        assert found.trigger in (None, "not_reproduced", "polluter")
        assert (found.trigger == "polluter") == (found.culprits == ("t7",))
        assert "case" in as_text(found)
    assert "suspect is: after t7" in as_text(explain(lambda c: ran(c, "t7"), most_runs=14))
    assert explain(lambda c: True, most_runs=5).trigger is None


def test_a_paid_case_gets_no_order_or_load_and_a_limited_number_of_calls():
    leads = leads_among(0, every_test=(), same_file=(), is_paid=True)
    chance = random.Random(2)
    for _ in range(20):
        found = explain(lambda c: chance.random() < 0.05 and not c.at_base, leads)
        assert found.runs <= MOST_PAID_RUNS
        assert not any(each.before or each.load or each.random_seed for each in found.experiments)


def test_the_evidence_averages_at_most_1_when_the_condition_does_nothing():
    for rate in (0.1, 0.5, 0.8):
        mean = 0
        for outcomes in itertools.product(b"PF", repeat=8):
            both = Tally.of(outcomes)
            chance = rate**both.failures * (1 - rate) ** both.passes
            mean += chance * evidence_of_effect(Tally.of(outcomes[:4]), Tally.of(outcomes[4:]))
        assert 0 < mean <= 1
