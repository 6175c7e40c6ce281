"""The targets of docs/explanation/speed.md."""

import os
import shutil
import subprocess

import pytest

from flaketui.readers.paths import load
from tests.benchmarks.measuring import is_a_benchmark, ours, python, side_by_side
from tests.benchmarks.workloads import junit_history, trial_records
from tests.support import write

pytestmark = is_a_benchmark

BARE_XML = """
import pathlib, xml.etree.ElementTree as ET
for path in pathlib.Path("runs").iterdir(): ET.parse(path)
"""
BARE_JSON = """
import json
for line in open("r.jsonl", encoding="utf-8"): json.loads(line)
"""


def aim(ratio, target):
    """For the targets that docs/explanation/speed.md lists as missed."""
    if ratio > target:
        pytest.xfail(f"{ratio:.2f} times misses the target of {target}")


def test_report_on_200_junit_files_of_5000_tests():
    junit_history("runs", 200, 5000)
    bare, report = side_by_side(bare=python(BARE_XML), report=ours("report", "runs"))
    assert report.megabytes <= 150
    aim(report.seconds / bare.seconds, 1.7)


@pytest.mark.skipif(
    not (shutil.which("flakewall") and shutil.which("flakemap")),
    reason="flakewall and flakemap are not installed",
)
def test_it_is_faster_and_smaller_than_flakewall_and_flakemap():
    junit_history("runs", 200, 5000)
    _, report, *peers = side_by_side(
        bare=python(BARE_XML),
        report=ours("report", "runs"),
        flakewall=("flakewall", "score", "--junit", "runs/*.xml"),
        flakemap=("flakemap", "runs"),
    )
    for peer in peers:
        assert (report.seconds < peer.seconds, report.megabytes < peer.megabytes) == (True, True)


@pytest.mark.parametrize("as_run_writes", [False, True], ids=["outputs", "every field"])
@pytest.mark.parametrize("size", [1000, 10_000])
def test_report_on_a_million_records(size, as_run_writes):
    path = trial_records("r.jsonl", size, 1_000_000 // size, as_run_writes=as_run_writes)
    bare, report = side_by_side(bare=python(BARE_JSON), report=ours("report", path))
    cases = load([path]).results.cases.values()
    outputs = [each.output for trials in cases for each in trials.distinct_evidence()]
    assert len(set(map(id, outputs))) == len(set(outputs)) <= 5 * size
    aim(report.seconds / bare.seconds, 1)


@pytest.mark.parametrize("kind", ["records", "junit"])
def test_ten_times_the_trials_or_the_cases(kind):
    def made(name, cases, trials):
        if kind == "records":
            return ours("report", trial_records(f"{name}.jsonl", cases, trials))
        junit_history(name, trials, cases)
        return ours("report", name)

    small, more_trials, more_cases = side_by_side(
        3,
        small=made("small", 2000, 100),
        more_trials=made("trials", 2000, 1000),
        more_cases=made("cases", 20_000, 100),
    )
    assert max(more_trials.seconds, more_cases.seconds) / small.seconds <= 12
    # A further trial that says nothing new takes 14 bytes in the arrays.
    assert (more_trials.megabytes - small.megabytes) * 1e6 / (2000 * 900) <= 25


@pytest.mark.parametrize("arguments", [["--help"], ["gate", "r.jsonl"]], ids=" ".join)
def test_starting_imports_nothing_heavy(arguments):
    trial_records("r.jsonl", 25, 10, as_run_writes=True)
    side_by_side(11, python=python(""), flaketui=ours(*arguments))
    timed = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    log = subprocess.run(ours(*arguments), env=timed, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"textual", "httpx", "numpy", "scipy"})


def test_json_of_100_000_cases_takes_little_more_memory():
    path = trial_records("r.jsonl", 100_000, 3)
    text, as_json = side_by_side(
        2, text=ours("gate", path), json=ours("gate", path, "--json", "report.json")
    )
    assert as_json.megabytes <= 1.3 * text.megabytes


def test_1000_rules_over_10_000_cases():
    path = trial_records("r.jsonl", 10_000, 10)
    rules = [
        f'[policy.rules.r{number}]\ncases = ["support/case_{number}*", "*/other_{number}"]\n'
        "min_pass_rate = 0.5\n"
        for number in range(1000)
    ]
    write("rules.toml", "\n".join(rules))
    without, with_rules = side_by_side(
        without=ours("gate", path), rules=ours("gate", path, "--quarantine", "rules.toml")
    )
    assert with_rules.seconds <= 2 * without.seconds


def test_gate_with_a_baseline_of_50_000_cases(flaketui):
    then = trial_records("then.jsonl", 50_000, 10, seed=1)
    assert flaketui("baseline", "accept", then, "--baseline", "accepted.json").exit_code == 0
    now = trial_records("now.jsonl", 50_000, 10, seed=2)
    report, gate, scipy = side_by_side(
        report=ours("report", now),
        gate=ours("gate", now, "--baseline", "accepted.json"),
        scipy=python("import scipy.special"),
    )
    assert gate.seconds <= 2 * report.seconds + scipy.seconds
