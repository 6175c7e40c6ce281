import json
import math

import numpy as np
import pytest

from flaketui.runner.suite.check_values import grade_in
from flaketui.runner.suite.exchange import NoVerdict
from flaketui.runner.suite.user_code import FunctionName
from tests.runner.suites import RUN, a_case, suite
from tests.support import write

NAME = FunctionName("checks", "overlap")


@pytest.mark.parametrize(
    ("value", "failure", "scores"),
    [
        (0.5, None, {"overlap": 0.5}),
        (np.float32(0.5), None, {"overlap": 0.5}),
        (0.0, "checks:overlap scored 0, under 0.5", {"overlap": 0}),
        ({"pass": True, "score": 0.1, "reason": "fine"}, None, {"overlap": 0.1}),
        ({"pass": False, "score": 4, "reason": "rude"}, "rude", {"overlap": 4}),
        ({"scores": {"a": 41, "b": math.inf, "c": "x"}}, None, {"a": 41, "b": None, "c": None}),
    ],
)
def test_a_check_gives_a_verdict_and_scores(value, failure, scores):
    assert grade_in(value, NAME) == (failure, scores)


@pytest.mark.parametrize(
    "value",
    [1, np.int64(1), 4.0, math.nan, {}, {"passed": False}, {"pass": None, "scores": {"a": 1}}],
)
def test_anything_else_is_no_verdict(value):
    with pytest.raises(NoVerdict):
        grade_in(value, NAME)


CODE = """
def answer(prompt): return {"output": "yes", "score": 3, "scores": {"recall": float("nan")}}
def fails(output): return False
def overlap(output): return 0.25
def plain(prompt): return {"output": "yes", "scores": {"recall": 1}}
def judge(prompt, system): return {"score": 0.75, "scores": {"tone": 2}}
"""


def metrics(flaketui):
    found = json.loads(flaketui(*RUN, "--json", "-").stdout)["metrics"]
    return {name: (each["mean"], each["left_out"]) for name, each in found.items()}


def test_providers_and_checks_give_metrics_even_after_a_failure(flaketui):
    write("bot.py", CODE)
    suite(a_case(python=["bot:fails", "bot:overlap"]), provider="bot:answer", runs=2)
    expected = {"score": (3, 0), "recall": (None, 2), "overlap": (0.25, 0)}
    assert expected.items() <= metrics(flaketui).items()


def test_a_judge_gives_metrics_and_shares_no_name(flaketui):
    write("bot.py", CODE)
    suite(a_case(judge="Kind"), provider="bot:plain", judge={"provider": "bot:judge"})
    assert {"score": (0.75, 0), "tone": (2, 0)}.items() <= metrics(flaketui).items()
    result = flaketui("run", "suite.json", "--provider", "bot:answer")
    assert (result.exit_code, 'give the score "score"' in result.stderr) == (2, True)
