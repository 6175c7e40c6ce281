import json

import pytest

from flaketui.readers.paths import load
from tests.readers.samples import (
    UNANSWERED,
    evidence,
    graded_by,
    outcomes,
    promptfoo,
    promptfoo_row,
    read,
)
from tests.support import records, write

OUTAGE = {"pass": False, "metadata": {"graderError": True}, "assertion": {"type": "llm-rubric"}}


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
