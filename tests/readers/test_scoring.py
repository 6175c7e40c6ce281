import pytest

from tests.readers.samples import (
    deepeval,
    deepeval_case,
    graded_by,
    inspect_log,
    inspect_sample,
    inspect_zip,
    outcomes,
    promptfoo,
    promptfoo_row,
    read,
    trials_of,
)

CACHED_CALL = {"events": [{"event": "model", "model": "big", "cache": "read"}]}
PLAN = {"dataset": {"sample_ids": ["a"]}, "config": {"epochs": 2}}
ACCURACY = {"scorers": [{"name": "b", "metrics": [{"name": "inspect_ai/accuracy"}]}]}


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


@pytest.mark.parametrize(
    ("value", "expected"),
    [(True, "P"), (1, "P"), ("P", "F"), ("N", "F"), (0.9, "F"), ("odd", "E"), (float("nan"), "E")],
)
def test_only_full_marks_pass_by_default(value, expected):
    assert outcomes(read(inspect_log(inspect_sample(match=value)))) == {"t::a": expected}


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


def test_a_tool_s_own_verdict_stands_until_a_scorer_is_named():
    document = deepeval(deepeval_case())
    loaded = read(document, threshold=0.95)
    assert (outcomes(loaded), "needs --scorer" in loaded.warnings[0]) == ({"test_a": "P"}, True)
    assert outcomes(read(document, scorer="Tone", threshold=0.95)) == {"test_a": "F"}


def test_a_judge_s_reasoning_is_no_part_of_the_message():
    reason = "It says ECONNRESET"
    row = promptfoo_row(checks=[graded_by("llm-rubric", reason)], error=reason)
    for document in promptfoo(row), deepeval(deepeval_case(passed=False, reason=reason)):
        [trial] = trials_of(read(document))
        assert (trial.message, list(trial.reasons.values())) == (None, [reason])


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


@pytest.mark.parametrize(("threshold", "expected"), [(0.2, "PF"), (0.4, "PP"), (None, "FF")])
def test_a_chosen_metric_keeps_the_direction_of_its_verdicts(threshold, expected):
    cases = [deepeval_case(score=score, threshold=0.5) for score in (0.1, 0.3)]
    loaded = read(deepeval(*cases), scorer="Tone", threshold=threshold)
    assert outcomes(loaded) == {"test_a": expected}
