import pytest

from tests.runner.suites import RUN, a_case, saved, suite
from tests.support import write

PAY = {"name": "pay", "arguments": {"order": 7, "to": {"bank": "x", "iban": "y"}, "now": True}}


def outcome_of(flaketui, reply, **settings):
    write("bot.py", f"def answer(prompt): return {reply!r}")
    if settings:
        suite(*settings.pop("cases"), provider="bot:answer", **settings)
    flaketui(*RUN)
    return saved()[0]


@pytest.mark.parametrize(
    ("checks", "tools", "outcome"),
    [
        ({"calls": ["a", "b"]}, ["b", "x", "a"], "pass"),
        ({"calls": ["a", "b"]}, ["a"], "fail"),
        ({"never_calls": "a"}, [], "pass"),
        ({"never_calls": ["a", "b"]}, ["b"], "fail"),
        ({"never_calls": "a"}, None, "error"),
        ({"calls_before": ["a", "b"]}, ["a", "x", "b", "b"], "pass"),
        ({"calls_before": ["a", "b"]}, ["x"], "pass"),
        ({"calls_before": ["a", "b"]}, ["b", "a", "b"], "fail"),
        ({"calls_before": ["a", "b", "c"]}, ["a", "c"], "fail"),
        ({"calls_before": [["a", "c"], ["b", "c"]]}, ["b", "a", "c"], "pass"),
        ({"tool_args": {"pay": {"order": 7.0, "to": {"bank": "x"}}}}, [PAY], "pass"),
        ({"tool_args": {"pay": {"now": 1}}}, [PAY], "fail"),
        ({"tool_args": {"pay": {"order": 7}}}, [], "fail"),
        ({"tool_args": {"pay": {"order": 7}}}, [PAY, {**PAY, "arguments": {"order": 8}}], "fail"),
        ({"tool_args": {"pay": [{"order": 7}, {"order": 8}]}}, [PAY], "fail"),
        ({"tool_args": {"pay": {"order": 7}}}, ["pay"], "error"),
        ({"max_turns": 3}, None, "pass"),
        ({"max_turns": 2}, None, "fail"),
    ],
)
def test_each_check_on_a_path(flaketui, checks, tools, outcome):
    reply = {"output": "", "tools": tools, "turns": 3}
    assert outcome_of(flaketui, reply, cases=[a_case(**checks)])["outcome"] == outcome


def test_unreported_turns_give_no_verdict(flaketui):
    assert outcome_of(flaketui, "", cases=[a_case(max_turns=5)])["outcome"] == "error"


def test_a_case_cannot_drop_the_suite_s_invariants(flaketui):
    trial = outcome_of(
        flaketui,
        {"output": "", "tools": ["b"]},
        cases=[a_case(never_calls="x", calls_before=["x", "y"])],
        checks={"never_calls": "b", "calls_before": ["a", "b"]},
    )
    assert trial["checks"] == {"never_calls": False, "calls_before": False}


def test_the_checks_as_columns_of_a_table(flaketui):
    write(
        "c.csv",
        "id,prompt,calls,never_calls,calls_before,tool_args,max_turns\n"
        'a,Hi,find pay,"x, y",find pay,"{""pay"": {""order"": 7}}",2\n',
    )
    write("suite.json", '{"provider": "bot:answer", "runs": 1, "cases_file": "c.csv"}')
    trial = outcome_of(flaketui, {"output": "", "tools": ["find", PAY], "turns": 2})
    assert (trial["outcome"], len(trial["checks"])) == ("pass", 5)


@pytest.mark.parametrize(
    ("checks", "settings", "outcome"),
    [
        ({"never_calls": "refnud"}, {}, "error"),
        ({"never_calls": "Refund"}, {}, "error"),
        ({"calls_before": ["check", "refunds"]}, {}, "error"),
        ({"never_calls": "refunds", "calls": "refund"}, {}, "pass"),
        ({"never_calls": "refunds"}, {"tools": {"refund": {}, "refunds": {}}}, "pass"),
    ],
)
def test_a_misspelt_tool_does_not_pass_unless_both_are_known(flaketui, checks, settings, outcome):
    reply = {"output": "", "tools": ["refund"]}
    trial = outcome_of(flaketui, reply, cases=[a_case(**checks)], **settings)
    assert trial["outcome"] == outcome
    assert trial.get("error_kind") == {"error": "check"}.get(outcome)


def test_a_misspelling_of_a_tool_that_another_case_called_draws_a_warning(flaketui):
    write("bot.py", "def answer(p): return {'output': '', 'tools': ['refund'] * (p == 'b')}")
    suite(a_case(never_calls="refnud"), "b", provider="bot:answer")
    assert 'refnud, which no trial called. Did you mean "refund"?' in flaketui(*RUN).stderr
