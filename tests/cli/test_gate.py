"""Ways in which evidence could go missing between the command line and the ruling."""

import json
from pathlib import Path

import pytest

from flaketui.model.errors import FlaketuiError
from flaketui.triage.accepting import accept
from flaketui.triage.staging import Triage
from tests.readers.samples import junit, zipped
from tests.support import (
    baseline,
    case,
    entry,
    git,
    needs_git,
    records,
    rule,
    trials,
    workspace,
    write,
)

STEADY = case("steady", "P" * 100)  # keeps a few errors under max_error_rate


@pytest.fixture
def gate(flaketui):
    def exit_code_and_rules(*arguments):
        result = flaketui("gate", *arguments, "--json", "-")
        findings = json.loads(result.stdout)["gate"]["findings"] if result.stdout else []
        return result.exit_code, [finding["rule"] for finding in findings]

    return exit_code_and_rules


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["linux=r/ok/a.jsonl", "win=r/skipped/a.jsonl"], (3, ["no_trials"])),
        (["linux=r/ok/a.jsonl", "win=r/empty/a.xml"], (3, ["no_trials"])),
        (["r/ok", "win=r/skipped/a.jsonl", "--history", "win=old.jsonl"], (3, ["no_trials"])),
        (["r/ok", "r/skipped"], (3, ["no_trials"])),
        (["r/*"], (3, ["no_report", "no_trials", "no_trials"])),
        # One job may well write some reports that are empty, or hold only skips.
        (["r"], (0, [])),
        (["r/*/a.*"], (0, [])),
        (["r/**"], (0, [])),
        (["win=r/ok/a.jsonl", "win=r/skipped/a.jsonl"], (0, [])),
        (["r", "r/ok"], (0, [])),
        (["r/ok", "--history", "r/*"], (0, [])),
    ],
)
def test_a_job_in_which_nothing_ran(gate, paths, expected):
    records(trials(a="P"), "r/ok/a.jsonl")
    records(trials(b="S"), "r/skipped/a.jsonl")
    write("r/empty/a.xml", '<testsuite tests="0"/>')
    records(trials(b="P"), "old.jsonl")
    Path("r/bare").mkdir()
    assert gate(*paths) == expected


@pytest.mark.parametrize("paths", [["linux=r/ok", "win=r/cut/a.csv"], ["r/*"]])
def test_a_job_whose_table_has_only_its_header(gate, paths):
    records(trials(a="P"), "r/ok/a.jsonl")
    write("r/cut/a.csv", "case,outcome\n")
    assert gate(*paths) == (3, ["no_trials"])


@pytest.mark.parametrize(
    ("name", "members", "expected"),
    [
        ("2.zip", {"log.txt": "Killed"}, (3, ["no_report"])),
        ("2.zip", {"b.xml": junit(b="S")}, (3, ["no_trials"])),
        ("2.zip", {"b.xml": junit(b="P")}, (0, [])),
        ("trace.zip", {"log.txt": "A recording"}, (0, [])),
    ],
)
def test_each_zip_that_a_glob_matches_is_a_job(gate, name, members, expected):
    write("r/1.zip", zipped({"a.xml": junit(a="P")}))
    write(f"r/{name}", zipped(members))
    assert gate("r/*.zip") == expected


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("check", (3, "check_error")), ("crash", (3, "incomplete")), ("provider", (0, None))],
)
@pytest.mark.parametrize("policy", ["", entry("a")])
def test_only_an_outage_is_within_the_allowance_for_errors(gate, kind, expected, policy):
    write("quarantine.toml", policy)
    code, rules = gate(records(STEADY + case("a", "P" * 9) + case("a", "E", error_kind=kind)))
    assert (code, rules[0] if code else None) == expected


@pytest.mark.parametrize(
    ("partial", "policy", "code"),
    [(1, "", 0), (2, "", 3), (1, '[policy.rules.safe]\ncases = ["a"]\ninvariant = true\n', 3)],
)
def test_answers_that_are_not_whole_are_limited_for_each_case(gate, partial, policy, code):
    write("quarantine.toml", policy)
    trials = case("a", "P" * 9) + case("a", "E" * partial, error_kind="incomplete")
    assert gate(records(case("b", "P" * 40) + trials))[0] == code


@pytest.mark.parametrize("name", ["quarantine.toml", "flaketui-baseline.json"])
@pytest.mark.parametrize("folder", [".", "below"])
def test_a_link_to_nothing_is_no_empty_policy(flaketui, monkeypatch, name, folder):
    Path(".git").mkdir()
    Path("below").mkdir()
    Path(folder, name).symlink_to("gone")
    monkeypatch.chdir("below")
    result = flaketui("gate", records(trials(a="P")))
    assert (result.exit_code, name in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "policy", [entry("a", more="variants = []"), rule("r", ["a"], 0.1) + "checks = []\n"]
)
def test_an_empty_list_does_not_mean_everything(gate, policy):
    write("quarantine.toml", policy)
    assert gate(records(trials(a="PF"))) == (2, [])


@pytest.mark.parametrize("option", [("--scorer", "tone"), ("--threshold", "0.5")])
def test_a_scoring_option_that_no_file_can_use_is_refused(flaketui, option):
    result = flaketui("gate", records(case("a", "P", score=0.2)), *option)
    assert (result.exit_code, option[0] in result.stderr) == (2, True)


def test_a_file_that_only_looks_like_results_is_not_passed_over(gate):
    records(trials(a="P"), "r/a.jsonl")
    write("r/b.csv", "case,outcom\nb,fail\n")
    assert gate("r") == (3, ["unread_results"])


def test_a_runner_that_stopped_early_explains_the_absent_cases_and_makes_no_baseline():
    baseline(a=(3, 3), b=(3, 3))
    opened = workspace(trials(a="PPP"))
    opened.loaded.results.runs[0].stopped_early = "It stopped."
    Triage(opened).rule_again()
    assert [finding.rule for finding in opened.ruling.findings] == ["stopped_early"]
    with pytest.raises(FlaketuiError, match="It stopped"):
        accept(opened.ruling)


@needs_git
def test_results_of_another_commit_are_noted(gate):
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "One")
    results = records(case("a", "P", commit=git("rev-parse", "--short", "HEAD").strip()))
    assert gate(results) == (0, [])
    git("commit", "-q", "--allow-empty", "-m", "Two")
    assert gate(results) == (0, ["other_commit"])
    assert gate(records(trials(a="P"), "new.jsonl"), "--history", results) == (0, [])
