import json

import pytest

from flaketui.readers.paths import load
from tests.readers.samples import (
    DEFLATED,
    ZSTANDARD,
    deepeval,
    deepeval_case,
    evidence,
    flakelens,
    inspect_log,
    inspect_sample,
    inspect_zip,
    outcomes,
    promptfoo,
    promptfoo_row,
    pydantic_case,
    read,
)
from tests.support import records, write

OUTAGE = {"pass": False, "metadata": {"graderError": True}, "assertion": {"type": "llm-rubric"}}
UNANSWERED = {"success": False, "error": "503", "gradingResult": None}


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (promptfoo_row(), "P"),
        (promptfoo_row(checks=[False], error="Expected hello"), "F"),
        (promptfoo_row(**UNANSWERED, failureReason=2), "E"),
        (promptfoo_row(**UNANSWERED, failureReason=None), "E"),
        (promptfoo_row(checks=[True, OUTAGE]), "E"),
        (promptfoo_row(checks=[{"pass": False, "componentResults": [OUTAGE]}]), "E"),
        (promptfoo_row(checks=[False, OUTAGE]), "F"),
    ],
)
def test_promptfoo_s_outages_are_errors_in_either_export(row, expected):
    assert outcomes(read(promptfoo(row))) == {"greet": expected}
    assert outcomes(load([records([row, row])])) == {"greet": expected * 2}


def test_promptfoo_s_ids_come_from_content_and_keep_different_tests_apart():
    rows = [
        promptfoo_row(None, "a"),
        promptfoo_row("same", "b"),
        promptfoo_row("same", "c", [False]),
    ]
    expected = {"q=a": "P", "same [q=b]": "P", "same [q=c]": "F"}
    assert outcomes(read(promptfoo(*rows))) == outcomes(read(promptfoo(*rows[::-1]))) == expected
    long = [promptfoo_row(None, "x" * 200 + end) for end in "12"]
    assert len(outcomes(read(promptfoo(*long)))) == 2


@pytest.mark.parametrize(
    ("other", "variants"),
    [
        ({"provider": {"id": "x", "label": "small"}}, ["openai:big", "small"]),
        ({"prompt": {"label": "terse"}}, ["{{q}}", "terse"]),
        ({}, ["[column 1]", "[column 2]"]),
    ],
)
def test_promptfoo_s_providers_and_prompts_are_variants(other, variants):
    loaded = read(promptfoo(promptfoo_row(), promptfoo_row(promptIdx=1, **other)))
    assert [key.variant for key in loaded.results.cases] == variants


def test_promptfoo_s_calls_checks_and_judge_are_kept():
    call = {"id": "call_9", "function": {"name": "refund", "arguments": "{}"}}
    judged = {"assertion": {"type": "llm-rubric", "provider": {"id": "judge"}}}
    loaded = read(
        promptfoo(promptfoo_row(checks=[False, True, judged], response={"output": [call]}))
    )
    [kept] = evidence(loaded)
    assert (kept.output, kept.tools, kept.judge) == ("refund({})", ("refund",), "judge")
    assert [check[:2] for check in kept.checks] == [
        ("contains", False),
        ("contains 2", True),
        ("llm-rubric", True),
    ]
    assert (kept.model, loaded.results.runs[0].time.day) == ("openai:big", 1)


def test_two_exports_of_one_promptfoo_run_count_once():
    rows = [promptfoo_row(id="1"), promptfoo_row(id="2")]
    write("out/a.json", json.dumps(promptfoo(*rows)))
    records(rows, "out/a.jsonl")
    records([promptfoo_row(id="3")], "out/b.jsonl")
    assert outcomes(load(["out"])) == {"greet": "PPP"}


CACHED_CALL = {"events": [{"event": "model", "model": "big", "cache": "read"}]}
PLAN = {"dataset": {"sample_ids": ["a"]}, "config": {"epochs": 2}}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (promptfoo(promptfoo_row(response={"cached": True})), "--no-cache"),
        (promptfoo_row(testIdx=1), "gaps"),
        (inspect_log(inspect_sample() | CACHED_CALL), "came from a cache"),
        (inspect_log(inspect_sample(), status="cancelled"), "cancelled"),
        (inspect_log(inspect_sample(), **PLAN), "1 of 2 planned"),
        (inspect_zip(inspect_sample(), finished=False), "never finished"),
        (deepeval(deepeval_case("t[1-3]"), deepeval_case("t[3-3]")), "lacks 1 of its repeats"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_passes_from_a_partial_or_replayed_run_are_not_green(flaketui, content, said):
    read(content)
    result = flaketui("gate", "report.json")
    assert (result.exit_code, said in result.stderr) == (3, True)


@pytest.mark.parametrize("method", [DEFLATED, ZSTANDARD])
def test_an_inspect_zip_reads_as_its_json_does(method):
    failed_call = {"event": "model", "model": "big", "error": "503"}
    errored = {"scores": None, "error": {"message": "RetryError"}, "events": [failed_call]}
    samples = [
        inspect_sample(epoch=2, match="I"),
        inspect_sample(),
        inspect_sample(epoch=3) | errored,
    ]
    for loaded in read(inspect_zip(*samples, method=method), "a.eval"), read(inspect_log(*samples)):
        assert outcomes(loaded) == {"t::a": "PFE"}
        first, _, last = evidence(loaded)
        assert (first.output, first.model, first.turns) == ("hello", "big-0613", 1)
        assert (last.message, loaded.warnings) == ("503", [])


def test_inspect_s_numbered_samples_survive_reordering():
    def log(*questions):
        return inspect_log(*(inspect_sample(n, 1, q, m=q) for n, q in enumerate(questions, 1)))

    assert (
        outcomes(read(log("C", "I"))) == outcomes(read(log("I", "C"))) == {"t::C": "P", "t::I": "F"}
    )
    assert outcomes(read(inspect_log(inspect_sample(4711)))) == {"t::4711": "P"}


@pytest.mark.parametrize(("dirty", "commit"), [(False, "abc"), (True, None)])
def test_a_tree_with_changes_is_not_its_commit(dirty, commit):
    loaded = read(inspect_log(inspect_sample(), revision={"commit": "abc", "dirty": dirty}))
    assert loaded.results.runs[0].commit == commit


@pytest.mark.parametrize(
    ("value", "expected"),
    [(True, "P"), (1, "P"), ("P", "F"), ("N", "F"), (0.9, "F"), ("odd", "E"), (float("nan"), "E")],
)
def test_only_full_marks_pass_by_default(value, expected):
    assert outcomes(read(inspect_log(inspect_sample(match=value)))) == {"t::a": expected}


def test_a_judge_that_gave_no_grade_is_an_error():
    ungraded = {"qa": {"value": "I", "explanation": "Grade not found in model output: hm"}}
    assert outcomes(read(inspect_log(inspect_sample() | {"scores": ungraded}))) == {"t::a": "E"}


@pytest.mark.parametrize(
    ("flags", "exit_code", "said"),
    [
        ("", 0, '"match" scores at least 1. Not used: facets.kind, quality, stars'),
        ("--scorer quality", 1, '"quality" scores at least 1'),
        ("--scorer quality --threshold 0.7", 0, ""),
        ("--scorer facets", 1, ""),
        ("--scorer facets.short", 0, ""),
        ("--scorer stars", 2, "--threshold"),
        ("--threshold 4 --scorer stars", 1, ""),
        ("--threshold 70", 0, "Not used: facets.kind, quality"),
        ("--threshold 70 --scorer match", 1, 'No trial can pass: --threshold is 70, and "match"'),
        ("--threshold 0.7 --scorer stars", 0, "Every trial passes"),
        ("--scorer qualty", 2, 'Did you mean "quality"'),
        ("--threshold nan", 2, "cannot be nan"),
    ],
)
def test_the_user_chooses_the_scorer_and_the_default_is_stated(flaketui, flags, exit_code, said):
    facets = {"short": True, "kind": 0}
    read(inspect_log(inspect_sample(match="C", quality=0.7, facets=facets, stars=3)))
    result = flaketui("gate", "report.json", *flags.split())
    assert (result.exit_code, said in result.stderr) == (exit_code, True)


def test_an_inspect_failure_shows_its_target():
    samples = (inspect_sample(match=grade) | {"target": ["Paris", "paris"]} for grade in "IC")
    said = [each.message for each in evidence(read(inspect_log(*samples)))]
    assert said == ["match scored 0, under 1.\n\nTarget: Paris or paris", None]


def test_a_tool_s_own_verdict_stands_until_a_scorer_is_named():
    document = deepeval(deepeval_case())
    loaded = read(document, threshold=0.95)
    assert (outcomes(loaded), "needs --scorer" in loaded.warnings[0]) == ({"test_a": "P"}, True)
    assert outcomes(read(document, scorer="Tone", threshold=0.95)) == {"test_a": "F"}


def test_pydantic_evals_groups_repeats_and_tells_errors_from_failures():
    outage = [{"name": "LLMJudge", "error_message": "503"}]
    cases = [
        pydantic_case(),
        pydantic_case(passed=False),
        pydantic_case(evaluator_failures=outage),
        pydantic_case("Case 2", inputs={"q": "why"}),
        pydantic_case("scored", assertions={}, scores={"f1": {"value": 0.2}}),
        pydantic_case("unchecked", assertions={}),
    ]
    failures = [
        {"name": "a [2/2]", "source_case_name": "a", "inputs": "hi"}
        | {"error_message": "TimeoutError: x"}
    ]
    loaded = read({"name": "ask", "cases": cases, "failures": failures})
    assert outcomes(loaded) == {"a": "PFEE", "q=why": "P", "scored": "F", "unchecked": "E"}


def test_deepeval_joins_repeats_but_not_parameters():
    loaded = read(
        deepeval(
            deepeval_case("t[x-1-2]"),
            deepeval_case("t[x-2-2]", False, error="judge down"),
            deepeval_case("sum[1-3]", question="1+3"),
            deepeval_case("sum[2-3]", False, question="2+3"),
            deepeval_case("test_case_0", question="why"),
        )
    )
    assert outcomes(loaded) == {"t[x]": "PE", "sum[1-3]": "P", "sum[2-3]": "F", "why": "P"}


@pytest.mark.parametrize(
    ("failed_checks", "errors", "expected", "is_unsure"),
    [
        ({"a": 5, "b": 2}, 0, "PFFFFF", False),
        ({"a": 3}, 2, "PFFFEE", False),
        ({"a": 1}, 3, "PFEEEE", False),
        ({"a": 1, "b": 1}, 3, "PFFEEE", True),
    ],
)
def test_flakelens_counts_become_trials(report, failed_checks, errors, expected, is_unsure):
    loaded = read(flakelens(passes=1, runs=6, failed_checks=failed_checks, errors=["x"] * errors))
    assert (outcomes(loaded), bool(loaded.warnings)) == ({"a": expected}, is_unsure)
    assert report("report.json")["cases"][0]["failed_checks"] == failed_checks
