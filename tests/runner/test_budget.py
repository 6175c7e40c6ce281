import pytest

from flaketui.model.trial import Trial
from flaketui.runner.budget import Budget
from tests.runner.model_server import says
from tests.runner.suites import RUN, a_case, saved, suite
from tests.support import write

PRICES = {"input": 5_000, "output": 25_000}  # an answer of the test's server costs 0.1


def test_a_run_stops_within_its_limit_and_resumes(flaketui, server):
    suite("a", "b", runs=10, prices=PRICES)
    result = flaketui(*RUN, "--max-cost", "0.55")
    assert (result.exit_code, len(server.seen)) == (3, 5)
    assert "Stopped at a cost of 0.5000" in result.stderr
    assert flaketui("gate", "r.jsonl").exit_code == 3
    assert flaketui(*RUN, "--max-cost", "0.55", "--resume").exit_code == 3
    assert len(server.seen) == 5
    assert flaketui(*RUN, "--max-cost", "2", "--resume").exit_code == 0
    assert [trial["cost"] for trial in saved()] == [0.1] * len(server.seen) == [0.1] * 20


def test_the_judge_counts_towards_the_limit_and_not_towards_the_metric(flaketui, server):
    server.plays(says('{"score": 1}'))
    judge = {"provider": "openai/judge", "prices": PRICES}
    suite(a_case(judge="Kind"), runs=10, prices=PRICES, judge=judge)
    result = flaketui(*RUN, "--max-cost", "0.6")
    assert (result.exit_code, [trial["cost"] for trial in saved()]) == (3, [0.1] * 3)
    assert "Judging cost 0.3000" in result.stderr


@pytest.mark.parametrize("unpriced", ["product", "judge", "endpoint"])
def test_a_cost_that_cannot_be_known_is_refused_before_a_call(flaketui, server, unpriced):
    settings = {
        "product": {},
        "judge": {"prices": PRICES, "judge": {"provider": "openai/j"}, "checks": {"judge": "Kind"}},
        "endpoint": {"prices": PRICES, "provider": server.url},
    }
    suite(**settings[unpriced])
    result = flaketui(*RUN, "--max-cost", "1")
    assert (result.exit_code, server.seen) == (2, [])
    assert "--max-cost cannot be enforced" in result.stderr


@pytest.mark.parametrize(
    ("returned", "code", "trials"), [("'yes'", 2, 1), ("{'output': 'yes', 'cost': 1}", 3, 3)]
)
def test_a_function_must_report_its_cost(flaketui, returned, code, trials):
    write("bot.py", f"def answer(prompt): return {returned}")
    suite(provider="bot:answer", runs=9, concurrency=4)
    assert (flaketui(*RUN, "--max-cost", "3").exit_code, len(saved())) == (code, trials)


def test_calls_in_flight_are_counted_at_the_highest_cost_so_far():
    budget = Budget(10)
    budget.pay(Trial("a", "error"))
    assert budget.affordable(8, is_reused=False) == 1
    for cost, affordable in ((1, 8), (3, 2), (1, 1), (3, 0)):
        budget.pay(Trial("a", "pass", output="", cost=cost))
        assert budget.affordable(8, is_reused=False) == affordable
