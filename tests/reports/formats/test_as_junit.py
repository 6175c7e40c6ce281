import json
import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.readers.paths import load
from flaketui.reports.formats.as_junit import as_junit
from flaketui.reports.view.report import Report
from tests.support import (
    AWKWARD_TEXTS,
    ROOT,
    baseline,
    case,
    entry,
    history,
    records,
    rule,
    scored,
    trials,
    workspace,
    write,
)

# What every edition of Jenkins's junit-10.xsd allows: children, required and optional attributes.
RESULT = (set(), set(), {"type", "message"})
SCHEMA = {
    "testsuites": ({"testsuite"}, set(), {"name", "time", "tests", "failures", "errors"}),
    "testsuite": (
        {"properties", "testcase", "system-out"},
        {"name", "tests", "failures", "errors"},
        {"time", "skipped", "timestamp"},
    ),
    "properties": ({"property"}, set(), set()),
    "property": (set(), {"name", "value"}, set()),
    "testcase": ({"failure", "error", "skipped", "system-out"}, {"name"}, {"time", "classname"}),
    "system-out": (set(), set(), set()),
    **dict.fromkeys(("failure", "error", "skipped"), RESULT),
}
UNWRITABLE = [
    "\x00\x0b\ufffe\uffff\x85",
    "]]> &amp; <a b='\"'>",
    " a\tb ",
    "::",
    "a::",
    "😀" * 3000,
]


def valid(xml):
    root = ElementTree.fromstring(xml)
    for element in root.iter():
        children, required, optional = SCHEMA[element.tag]
        assert {child.tag for child in element} <= children
        assert required <= element.attrib.keys() <= required | optional
        assert re.fullmatch(r"\d+\.\d{3}", element.get("time", "0.000"))
    if schema := os.environ.get("FLAKETUI_JUNIT_XSD"):
        subprocess.run(
            ["xmllint", "--noout", "--schema", schema, "-"], input=xml.encode(), check=True
        )
    return root


def results_in(xml):
    return {
        testcase.get("name"): (result.tag, result.get("type"), result.get("message"))
        for testcase in valid(xml).iter("testcase")
        for result in testcase
    }


def counts(path):
    return {
        key[:2]: sorted(zip(each.outcomes, each.origins, strict=True))
        for key, each in load([path]).results.cases.items()
    }


PASSED = ("system-out", None, None)


def test_each_case_is_one_testcase_that_says_what_the_gate_found(flaketui):
    policy = rule("style", ["style/*"], 0.75) + entry("noisy") + entry("collapsed")
    write("quarantine.toml", policy)
    baseline(dropped=(20, 20), steady=(8, 10))
    rows = scored("style/low", 5) + scored("style/high", 8) + scored("style/near", 149, 199)
    rows += scored("noisy", 7) + scored("collapsed", 0, 12) + scored("dropped", 2)
    rows += scored("steady", 7) + trials(flaky="PF", stable="PP", down="EE", skipped="S")
    result = flaketui("gate", records(rows), "--junit", "-")
    assert results_in(result.stdout) == {
        "style/low": ("failure", "min_pass_rate", "pass rate 0.50 below threshold 0.75"),
        "style/high": PASSED,
        "style/near": ("failure", "min_pass_rate", "pass rate 0.749 below threshold 0.750"),
        "noisy": ("failure", "quarantined", "pass rate 0.70, quarantined until 2027-01-19 (@team)"),
        "collapsed": ("failure", "floor", "pass rate 0.00 below quarantine floor 0.39"),
        "dropped": ("failure", "baseline", "pass rate 0.20 below baseline 1.00"),
        "steady": PASSED,
        "flaky": ("failure", "failure", "pass rate 0.50 below threshold 1.00"),
        "stable": PASSED,
        "down": (
            "error",
            "mostly_errored",
            "2 of 2 trials errored, so little is known. "
            "Fix what the errors name, and run it again.",
        ),
        "skipped": ("skipped", None, None),
    }
    [suite] = valid(result.stdout)
    totals = [suite.get(key) for key in ("tests", "failures", "errors", "skipped")]
    assert (result.exit_code, totals) == (1, ["11", "6", "1", "1"])


def test_the_body_has_the_trials_the_baseline_the_judge_and_what_failed(flaketui):
    baseline(**{"shop::tone": (10, 10)})
    rows = scored("shop::tone", 1, 8, judge="strict", output="Yo", duration=0.5, variant="")
    flaketui("report", records(rows), "--junit", "new/junit.xml")
    [testcase] = valid(Path("new/junit.xml").read_text("utf-8")).iter("testcase")
    assert testcase.attrib == {"classname": "shop", "name": "tone", "time": "4.000"}
    for said in ("trials=8 passes=1", "baseline: 10/10", "judge: strict", "output ×7: Yo"):
        assert said in testcase.findtext("failure")


@pytest.mark.parametrize("text", AWKWARD_TEXTS + UNWRITABLE, ids=lambda text: ascii(text[:12]))
def test_any_text_leaves_it_valid_and_reads_back_exactly(flaketui, text):
    rows = case(text, "PFES", output=text, message=text, judge=text, commit=text, duration=1e30)
    rows += case(text, "PP", variant=text) + case("other", "F", checks={text: False})
    rows += case("retried", "F") + case("retried", "FP", origin="retry") + case("never", "SS")
    xml = flaketui("gate", records(rows), "--junit", "-").stdout
    assert len(results_in(xml)) == 5
    assert counts(write("junit.xml", xml)) == counts("results.jsonl")


@given(st.dictionaries(st.text(min_size=1), st.text("PFES", min_size=1), min_size=1, max_size=3))
def test_reading_it_back_gives_the_same_ids_and_counts(cases):
    rows = [row for name, outcomes in cases.items() for row in case(name, outcomes)]
    xml = as_junit(Report.of(workspace(rows)))
    valid(xml)
    assert counts(write("junit.xml", xml)) == counts("results.jsonl")


def test_a_report_covers_the_history_and_a_gate_its_build_alone(flaketui):
    *earlier, latest = history("a", "PFPFP", commits="abcde")
    paths = records([latest], "now.jsonl"), records(earlier + history("gone", "P"), "old.jsonl")
    assert results_in(flaketui("report", *paths, "--junit", "-").stdout) == {
        "a": ("failure", "failure", "pass rate 0.60 below threshold 1.00"),
        "gone": PASSED,
    }
    flaketui("gate", paths[0], "--history", paths[1], "--junit", "junit.xml")
    assert counts("junit.xml") == counts("now.jsonl")
    [run] = load(["junit.xml"]).results.runs
    assert (run.commit, run.time.day) == ("eeeeeeee", 5)
    assert "Left out" in load(["junit.xml", "now.jsonl"]).warnings[0]


@pytest.mark.parametrize(
    ("rows", "exit_code"),
    [
        ([{"flaketui": 1, "plan": {"cases": ["a"], "runs": 2}}, *trials(a="P")], 3),
        (case("noisy", "F", not_a_test=True), 1),
    ],
)
def test_what_was_not_green_is_not_green_when_read_back(flaketui, rows, exit_code):
    write("quarantine.toml", entry("noisy"))
    first = flaketui("gate", records(rows), "--junit", "junit.xml")
    assert (first.exit_code, flaketui("gate", "junit.xml").exit_code) == (exit_code, exit_code)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('name="flaketui" value="1"', 'name="flaketui" value="2"', "Upgrade flaketui"),
        ("&quot;failures&quot;: 1", "&quot;failures&quot;: -1", "property flaketui.case.1"),
        ("</properties>", '</properties><testcase name="b"/>', "do not pair up"),
    ],
)
def test_an_edited_file_is_refused(flaketui, old, new, said):
    xml = flaketui("report", records(trials(a="PF")), "--junit", "-").stdout
    result = flaketui("gate", write("junit.xml", xml.replace(old, new)))
    assert (result.exit_code, said in result.stderr) == (2, True)


def test_it_takes_the_place_of_no_other_file(flaketui):
    path = records(trials(a="P"))
    assert "overwrite" in flaketui("report", path, "--junit", path).stderr
    clash = flaketui("report", path, "--junit", "./x", "--json", "x")
    assert (clash.exit_code, "--json and --junit" in clash.stderr) == (2, True)


def test_a_run_writes_it(flaketui):
    write("junit_bot.py", "def answer(prompt): return prompt")
    cases = [{"id": "a", "prompt": "no", "checks": {"contains": "yes"}}]
    suite = write("cases.json", json.dumps(cases))
    xml = flaketui("run", suite, "--provider", "junit_bot:answer", "--junit", "-").stdout
    assert results_in(xml) == {"a": ("failure", "failure", "pass rate 0.00 below threshold 1.00")}


def test_version_1_stays_readable():
    samples = ROOT / "tests" / "formats"
    assert counts(str(samples / "junit-1.xml")) == counts(str(samples / "trials-1.jsonl"))
