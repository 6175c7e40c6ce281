import json

import pytest

from flaketui.runner.suite import checks
from flaketui.runner.suite.exchange import NoVerdict, Reply
from tests.runner.model_server import says, sends
from tests.runner.suites import RUN, a_case, saved, suite
from tests.support import write

CHECKS = """
def is_short(output):
    return len(output) < 3

async def explains(output):
    return output == "ok" or "it is not ok"

def asserts(output):
    assert output == "ok", "wanted ok"
    return True

def knows(output, vars):
    return output == vars["wanted"]

def forgets(output):
    output == "ok"

def breaks(output):
    raise KeyError("oops")
"""
AMOUNT = {"properties": {"amount": {"type": "number"}}}


@pytest.mark.parametrize(
    ("check", "argument", "passing", "failing", "reason"),
    [
        ("contains", "paris", "PARIS!", "Lyon", 'lacks "paris"'),
        ("contains", ["a", 42], "42 a", "a", 'lacks "42"'),
        ("not_contains", ["x", "Y"], "z", "y", 'has "Y"'),
        ("regex", "a.b", "-a\nb-", "A\nB", "does not match /a.b/"),
        ("regex", ["^a", "b$"], "ab", "ac", "does not match /b$/"),
        ("is_json", True, " 3 ", "```json\n{}\n```", "code fence"),
        ("is_json", ["amount"], '{"amount": 1}', '{"a": {"amount": 1}}', 'lacks the key "amount"'),
        ("is_json", ["amount"], '{"amount": 1}', '["amount"]', "not an object"),
        ("min_chars", 3, " a ", "ab", "2 characters, under 3"),
        ("max_chars", "3", "abc", "abc ", "4 characters, over 3"),
        ("equals", " No ", "No\n", "no", 'is not "No"'),
        ("json_schema", AMOUNT, '{"amount": 1}', '{"amount": "1"}', "at $.amount, '1' is not"),
        ("json_schema", "schema.json", "{}", "```{}```", "code fence"),
        ("python", "checks:is_short", "ok", "long", "checks:is_short returned False"),
        ("python", ["checks:is_short", "checks:explains"], "ok", "no", "it is not ok"),
        ("python", "checks:asserts", "ok", "no", "wanted ok"),
        ("python", "checks:knows", "a.b", "no", "returned False"),
        ("regex", "^{{wanted}}$", "a.b", "axb", "does not match"),
    ],
)
def test_each_check_passes_fails_and_says_why(
    flaketui, server, check, argument, passing, failing, reason
):
    write("checks.py", CHECKS)
    write("schema.json", '{"type": "object"}')
    suite(a_case(**{check: argument}), runs=2, concurrency=1, vars={"wanted": "a.b"})
    server.plays(says(passing), says(failing))
    flaketui(*RUN)
    passed, failed = saved()
    assert (passed["outcome"], failed["outcome"], failed["checks"]) == (
        "pass",
        "fail",
        {check: False},
    )
    assert reason in failed["message"]
    assert len(server.seen) == 2


def test_max_seconds_judges_the_answer_s_duration(flaketui):
    suite(a_case("quick", max_seconds=0), a_case("patient", max_seconds=600), concurrency=1)
    flaketui(*RUN)
    assert [trial["outcome"] for trial in saved()] == ["fail", "pass"]
    assert "over 0 s" in saved()[0]["message"]


@pytest.mark.parametrize(
    ("checks", "outcome", "said"),
    [
        ({"python": "checks:forgets"}, "error", "returned NoneType"),
        ({"python": "checks:breaks"}, "error", "KeyError: 'oops'"),
        ({"python": "checks:breaks", "equals": "2"}, "fail", 'is not "2"'),
        ({"json_schema": {"$ref": "#/$defs/gone"}}, "error", "json_schema gave no verdict"),
    ],
)
def test_a_check_that_breaks_is_never_a_pass(flaketui, server, checks, outcome, said):
    write("checks.py", CHECKS)
    suite(a_case(**checks))
    server.plays(says("1"))
    flaketui(*RUN)
    [trial] = saved()
    assert (trial["outcome"], trial["output"]) == (outcome, "1")
    assert said in trial["message"]
    assert trial.get("error_kind") == {"error": "check"}.get(outcome)


def test_a_schema_s_reference_is_not_fetched(flaketui, server):
    suite(a_case(json_schema={"$ref": f"{server.url}/schema"}))
    server.plays(says("1"))
    server.RequestHandlerClass = type(
        "Serving", (server.RequestHandlerClass,), {"do_GET": sends(200, {"type": "number"})}
    )
    assert flaketui(*RUN).exit_code == 3


def test_a_missing_check_is_found_before_the_first_call(flaketui, server):
    suite(a_case(python="nowhere:check"))
    result = flaketui(*RUN)
    assert (result.exit_code, server.seen) == (2, [])
    assert "check nowhere:check: there is no module" in result.stderr


@pytest.mark.parametrize(
    ("kind", "argument"), [("regex", '^"(a|aa)+"$'), ("json_schema", {"pattern": "^(a|aa)+$"})]
)
def test_a_pattern_that_never_ends_gives_no_verdict(monkeypatch, kind, argument):
    check = checks.CHECKS[kind](argument)
    assert check(Reply('"a"')) is None
    monkeypatch.setattr("flaketui.runner.suite.json_schema.SECONDS_TO_MATCH", 0.05)
    with pytest.raises(NoVerdict):
        check(Reply(json.dumps("a" * 80 + "!")))
