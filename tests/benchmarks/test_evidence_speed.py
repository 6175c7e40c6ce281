"""The figures of docs/explanation/speed.md on whole trials, huge outputs and grouping."""

import json
import random
import string
from pathlib import Path

import pytest

from tests.benchmarks.measuring import is_a_benchmark, ours, python, side_by_side
from tests.support import records

pytestmark = is_a_benchmark

BARE_JSON = """
import json
for line in open("r.jsonl", encoding="utf-8"): json.loads(line)
"""


def words(draw, count):
    return ["".join(draw.choices(string.ascii_lowercase, k=6)) for _ in range(count)]


def whole_trials(name, cases, trials):
    """A fifth of the cases are flaky. Each has five outputs, and no two transcripts are equal."""
    draw = random.Random(0)
    texts = [[" ".join(words(draw, 25)) for _ in range(6)] for _ in range(cases)]
    with Path(name).open("w", encoding="utf-8") as file:
        for trial in range(trials):
            for number, (asked, *outputs) in enumerate(texts):
                passed = number % 5 > 0 or draw.random() < 0.7
                output = draw.choice(outputs[:3] if passed else outputs[3:])
                call = {"name": "find_order", "arguments": {"order": number + (not passed)}}
                record = {
                    "case": f"support/case_{number}",
                    "outcome": "pass" if passed else "fail",
                    "input": asked,
                    "expected": [{"name": "find_order", "arguments": {"order": number}}],
                    "context": [{"id": f"doc-{draw.randrange(5)}", "text": "Returns are free."}],
                    "output": output,
                    "transcript": [
                        {"role": "user", "content": asked},
                        {"role": "assistant", "content": "", "tool_calls": [call]},
                        {"role": "tool", "name": "find_order", "content": f"request {trial}"},
                        {"role": "assistant", "content": output},
                    ],
                }
                file.write(json.dumps(record) + "\n")
    return name


def test_report_on_a_million_whole_trials():
    path = whole_trials("r.jsonl", 1000, 1000)
    _, report = side_by_side(1, bare=python(BARE_JSON), report=ours("report", path))
    assert report.megabytes <= 150


def test_markdown_of_two_outputs_of_50_megabytes():
    draw = random.Random(0)
    known = words(draw, 5000)
    rows = [
        {"case": "a", "outcome": outcome, "output": " ".join(draw.choices(known, k=7_200_000))}
        for outcome in ("pass", "fail")
    ]
    path = records(rows, "r.jsonl")
    text, markdown = side_by_side(
        3, text=ours("report", path), markdown=ours("report", path, "--out", "r.md")
    )
    assert markdown.seconds <= 2 * text.seconds


@pytest.mark.parametrize("problems", ["one", "each its own"])
def test_grouping_ten_times_the_failures(problems):
    def failures(count):
        rows = []
        for number, word in enumerate(words(random.Random(0), count)):
            name = "db" if problems == "one" else word
            trace = f'  File "shop/{name}.py", line 4, in connect\nOSError: no {name} at {number}'
            failure = {"failure_type": "OSError", "message": f"no {name} at {number}"}
            rows.append({"case": f"test_{number}", "outcome": "fail", "trace": trace} | failure)
        return ours("report", records(rows, f"{count}.jsonl"))

    few, many = side_by_side(3, few=failures(5_000), many=failures(50_000))
    assert many.seconds <= 12 * few.seconds
