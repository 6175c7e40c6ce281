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


def trials_of(loaded):
    return [case.trial(at) for case in loaded.results.cases.values() for at in range(len(case))]


def graded_by(kind, reason):
    return {"pass": False, "score": 0, "reason": reason, "assertion": {"type": kind}}


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        (graded_by("similar", "socket hang up"), "E"),
        (graded_by("similar:dot", "Similarity 0.00 is less than threshold 0.8"), "F"),
        (graded_by("context-faithfulness", "API error: 503 Unavailable"), "E"),
        (graded_by("context-faithfulness", "Faithfulness 0.00 is < 0.5"), "F"),
        (graded_by("not-factuality", "API call error: fetch failed"), "E"),
        (graded_by("llm-rubric", "It blames an API error."), "F"),
        (graded_by("contains", "API error: 503"), "F"),
    ],
)
def test_promptfoo_s_unflagged_grader_outages_are_errors(check, expected):
    assert outcomes(read(promptfoo(promptfoo_row(checks=[check])))) == {"greet": expected}


def test_a_judge_s_reasoning_is_no_part_of_the_message():
    reason = "It says ECONNRESET"
    row = promptfoo_row(checks=[graded_by("llm-rubric", reason)], error=reason)
    for document in promptfoo(row), deepeval(deepeval_case(passed=False, reason=reason)):
        [trial] = trials_of(read(document))
        assert (trial.message, list(trial.reasons.values())) == (None, [reason])


def python_error(last_line, file="bot.py"):
    frame = f'  File "{file}", line 1, in f\n    f()'
    return f"Traceback (most recent call last):\n{frame}\n{last_line}"


@pytest.mark.parametrize(
    ("raised", "outcome", "kind"),
    [
        ("KeyError: 'price'", "fail", None),
        ("ValueError: 503 items", "fail", None),
        ("AssertionError: HTTP 500", "fail", None),
        ("httpx.ReadTimeout", "error", "provider"),
        ("ConnectionResetError: by peer", "error", "provider"),
        ("ModelHTTPError: status_code: 429, model_name: big", "error", "provider"),
    ],
)
def test_a_task_that_raises_fails_unless_it_is_an_outage(raised, outcome, kind):
    trace = python_error(raised)
    crashed = {"scores": None, "error": {"message": "", "traceback": trace}}
    unanswered = UNANSWERED | {"error": trace, "failureReason": 2, "provider": "file://bot.py"}
    for document in (
        {"name": "t", "cases": [], "failures": [{"name": "a", "error_stacktrace": trace}]},
        inspect_log(inspect_sample() | crashed),
        promptfoo(promptfoo_row(**unanswered)),
    ):
        [trial] = trials_of(read(document))
        assert (trial.outcome, trial.error_kind, trial.trace) == (outcome, kind, trace)
        assert trial.failure_type == raised.partition(":")[0]


SCORING = [{"event": "span_begin", "type": "scorers"}, {"event": "error"}]
FAILED_CALL = [{"event": "model", "model": "big", "error": "503"}]


@pytest.mark.parametrize(
    ("grade", "events", "file", "outcome", "kind"),
    [
        ("I", [], "bot.py", "fail", None),
        ("C", SCORING[::-1], "bot.py", "pass", None),
        ("I", FAILED_CALL, "bot.py", "error", "provider"),
        ("C", SCORING, "bot.py", "error", "check"),
        ("I", SCORING, "bot.py", "fail", None),
        (None, [], "inspect_ai/sandbox.py", "error", "crash"),
    ],
)
def test_an_inspect_sample_that_raised(grade, events, file, outcome, kind):
    error = {"message": "", "traceback": python_error("RuntimeError: no", file)}
    sample = inspect_sample(match=grade) | {"error": error, "events": events}
    sample |= {} if grade else {"scores": None}
    [trial] = trials_of(read(inspect_log(sample, config={"score_on_error": True})))
    assert (trial.outcome, trial.error_kind) == (outcome, kind)


ACCURACY = {"scorers": [{"name": "b", "metrics": [{"name": "inspect_ai/accuracy"}]}]}


@pytest.mark.parametrize(
    ("scores", "spec", "expected"),
    [
        ({"a": "C", "b": "I"}, {}, "F"),
        ({"a": "C", "b": {"safe": False, "length": 9}}, {}, "F"),
        ({"a": "C", "b": 0.2}, {}, "P"),
        ({"a": "C", "b": 0}, {}, "P"),
        ({"a": "C", "b": 0}, ACCURACY, "F"),
        ({"a": "C", "b": "billing"}, {}, "P"),
        ({"a": "C", "b": float("nan")}, {}, "E"),
        ({"a": 1.0, "b": 0.2}, {}, "F"),
    ],
)
def test_the_order_of_scorers_decides_nothing(scores, spec, expected):
    for ordered in scores, dict(reversed(scores.items())):
        assert outcomes(read(inspect_log(inspect_sample(**ordered), **spec))) == {"t::a": expected}


def test_every_score_is_kept_and_cached_tokens_count():
    usage = {"big": {"input_tokens": 5, "input_tokens_cache_read": 90, "total_cost": 0.5}}
    sample = inspect_sample(match="C", safe=False, quality=0.25) | {"model_usage": usage}
    [trial] = trials_of(read(inspect_log(sample)))
    assert trial.scores == {"match": 1, "safe": 0, "quality": 0.25}
    assert (trial.input_tokens, trial.cost) == (95, 0.5)


def test_what_was_left_out_on_purpose_is_no_gap(flaketui):
    excluded = {"scores": {"match": {"value": float("nan"), "reason": "excluded"}}}
    log = inspect_log(inspect_sample(), inspect_sample("b") | excluded)
    loaded = read(log | {"results": {"total_samples": 9, "early_stopping": {"manager": "m"}}})
    assert outcomes(loaded) == {"t::a": "P", "t::b": "S"}
    assert flaketui("gate", "report.json").exit_code == 0


@pytest.mark.parametrize(
    ("stop_reason", "config", "expected"),
    [("content_filter", {}, "E"), ("max_tokens", {}, "E"), ("max_tokens", {"max_tokens": 9}, "P")],
)
def test_an_answer_that_is_not_whole_does_not_pass(stop_reason, config, expected):
    sample = inspect_sample()
    sample["output"]["choices"][0]["stop_reason"] = stop_reason
    assert outcomes(read(inspect_log(sample, model_generate_config=config))) == {"t::a": expected}


@pytest.mark.parametrize(
    ("names", "is_numbered", "own_repeat", "is_whole"),
    [
        ("aaabbbc", True, None, False),
        ("aaabbbc", False, None, False),
        ("aaab", False, None, False),
        ("aaabbbc", True, 1, True),
        ("aabbccc", False, 4, False),
        ("aaaabbcc", False, None, True),
    ],
)
def test_promptfoo_rows_that_stop_within_a_test_are_incomplete(
    names, is_numbered, own_repeat, is_whole
):
    rows = [promptfoo_row(name, testIdx=index) for index, name in enumerate(names)]
    for index, row in enumerate(rows):
        row["repeatIndex"] = names[:index].count(names[index]) if is_numbered else None
        row["testCase"]["options"] = {"repeat": own_repeat if names[index] == "c" else None}
    assert (load([records(rows)]).results.runs[0].incomplete is None) == is_whole


def test_a_promptfoo_test_without_assertions_is_no_pass():
    row = promptfoo_row(gradingResult={"pass": True, "reason": "No assertions"})
    assert outcomes(read(promptfoo(row))) == {"greet": "S"}


@pytest.mark.parametrize("has_groups", [True, False])
def test_promptfoo_tests_whose_vars_were_stripped_stay_apart(has_groups):
    rows = [promptfoo_row(checks=[index < 2], testIdx=index, testCase={}) for index in range(4)]
    for index, row in enumerate(rows):
        row["repeatGroupId"] = f"test-{index // 2}" if has_groups else None
    loaded = read(promptfoo(*rows) | {"runtimeOptions": {"repeat": 2}})
    assert list(outcomes(loaded).values()) == ["PP", "FF"]


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"success": False, "expectationsData": {"success": False, "error": "503"}}, "E"),
        ({"success": False, "expectationsData": {"success": False}}, "F"),
        ({"success": False, "classifications": [{"name": "tone", "error": "503"}]}, "E"),
        ({"metricsData": [{"name": "Tone", "flaky": True, "error": "503"}]}, "P"),
        (
            {"success": None, "metricsData": [{"name": "Tone", "flaky": True, "score": 0}]},
            "S",
        ),
    ],
)
def test_deepeval_s_other_graders(more, expected):
    assert outcomes(read(deepeval(deepeval_case() | more))) == {"test_a": expected}


@pytest.mark.parametrize(("threshold", "expected"), [(0.2, "PF"), (0.4, "PP"), (None, "FF")])
def test_a_chosen_metric_keeps_the_direction_of_its_verdicts(threshold, expected):
    cases = [deepeval_case(score=score, threshold=0.5) for score in (0.1, 0.3)]
    loaded = read(deepeval(*cases), scorer="Tone", threshold=threshold)
    assert outcomes(loaded) == {"test_a": expected}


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
