import itertools
import json
from pathlib import Path

import pytest

from tests.runner.model_server import KEY, says
from tests.runner.suites import a_case, saved, suite
from tests.support import write

BOT = """
import itertools, os
numbers = itertools.count()
def answer(prompt):
    with open("../calls", "a") as log:
        log.write(".")
    if (number := next(numbers)) == 2:
        raise KeyError("lost")
    tools = [{"name": "refund", "arguments": {"order": number}}]
    return {"output": f"yes {number}", "tools": tools, "scores": {"own": number}, "cost": 2}
"""


@pytest.fixture
def reuse(flaketui):
    names = (f"{number}.jsonl" for number in itertools.count())

    def run(*options):
        name = next(names)
        result = flaketui("run", "suite.json", "--reuse", "--results", name, *options)
        assert result.exit_code != 2, result.stderr
        return saved(name)

    return run


def outcomes(trials):
    return "".join(trial["outcome"][0] for trial in trials)


def calls():
    return len(Path("../calls").read_text())


def test_edited_checks_grade_the_stored_answers(reuse, flaketui):
    write("bot.py", BOT)
    suite(provider="bot:answer", runs=3)
    first = reuse()
    suite(a_case(tool_args={"refund": {"order": 1}}), provider="bot:answer", runs=3)
    second = reuse()
    assert (outcomes(first), outcomes(second), calls()) == ("ppf", "fpf", 3)
    for key in ("output", "duration", "scores", "cost", "tools", "transcript", "trace"):
        assert [each.get(key) for each in first] == [each.get(key) for each in second]
    report = json.loads(flaketui("report", "0.jsonl", "1.jsonl", "--json", "-").stdout)
    assert (report["cases"][0]["passes"], report["cases"][0]["failures"]) == (1, 2)
    assert (len(reuse("--runs", "4")), calls()) == (4, 4)


def test_a_python_check_is_mended_without_a_call(reuse, server):
    suite(a_case(python="checks:good"), runs=2)
    for body, expected in (("1 / 0", "ee"), ("output == 'yes'", "pp")):
        write("checks.py", f"def good(output): return {body}")
        assert (outcomes(reuse()), len(server.seen)) == (expected, 2)


@pytest.mark.parametrize(
    ("code", "asked"),
    [("def word():\n from checks import WORD\n return WORD", 2), ("word = lambda: 'checks'", 1)],
)
def test_a_check_s_file_ends_the_reuse_if_the_product_imports_it(reuse, code, asked):
    write("logic.py", code)
    write("bot.py", "import logic\ndef answer(prompt): return logic.word()")
    suite(a_case(python="checks:good"), provider="bot:answer")
    paid = []
    for word in ("one", "other"):
        write("checks.py", f"WORD = '{word}'\ndef good(output): return True")
        paid += [trial for trial in reuse() if not trial.get("reused")]
    assert len(paid) == asked


def test_an_edited_schema_and_a_variable_that_only_a_check_uses_cost_no_call(reuse, server):
    server.plays(says("1"))
    for kind, wanted, expected in (("number", "1", "p"), ("object", "2", "f")):
        write("schema.json", json.dumps({"type": kind}))
        suite(a_case(json_schema="schema.json", equals="{{wanted}}") | {"vars": {"wanted": wanted}})
        assert (outcomes(reuse()), len(server.seen)) == (expected, 1)


def test_a_variable_that_the_product_gets_is_asked_again(reuse):
    write("bot.py", "def answer(prompt, vars): return vars['word']")
    for word in ("yes", "no"):
        suite(a_case() | {"vars": {"word": word}}, provider="bot:answer")
        assert [trial["output"] for trial in reuse()] == [word]


def test_the_judge_is_asked_again_only_for_a_new_rubric(reuse, server):
    server.plays(says(), says('{"score": 0.6}'))
    steps = (("Kind", 0.5, "p", 2), ("Kind", 0.7, "f", 2), ("Brief", 0.5, "p", 3))
    for rubric, threshold, expected, requests in steps:
        check = {"rubric": rubric, "threshold": threshold}
        suite(a_case(judge=check), judge={"provider": "openai/judge"})
        assert (outcomes(reuse()), len(server.seen)) == (expected, requests)


def test_an_answer_with_a_hidden_secret_has_its_whole_case_asked_again(reuse, server):
    server.plays(says(), says(f"yes {KEY}"))
    suite(runs=2, concurrency=1)
    reuse()
    suite(a_case(not_contains="sk-"), runs=2)
    assert (outcomes(reuse()), len(server.seen)) == ("ff", 4)
    assert KEY not in Path("0.jsonl").read_text()
