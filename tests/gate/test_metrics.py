import json
import random
from pathlib import Path

import pytest

from flaketui.gate.loosening import looser_policy
from flaketui.model.errors import FlaketuiError
from flaketui.store.policy_file import parse_profiles
from flaketui.store.toml.toml_file import TomlFile
from flaketui.triage.rules import remove_metric_rule
from flaketui.triage.staging import Triage
from flaketui.tui.screens.metric_form import metric_effect
from tests.support import (
    REAL_DATA,
    baseline,
    case,
    entry,
    git,
    needs_git,
    needs_real_data,
    records,
    scored,
    workspace,
    write,
)

RULE = "[policy.metrics.quality]\n"


def build(quality=0.0, slower=1.0, cases=12, seed=0, only=None):
    """Each case has a level of its own. With `only`, that one case changes."""
    draw = random.Random(seed)
    return [
        {
            "case": f"c{n}",
            "outcome": "pass",
            "scores": {"quality": 3 + n % 3 + draw.gauss(0, 0.1) + quality * (only in (None, n))},
            "duration": (1 + n) * draw.lognormvariate(0, 0.2) * slower,
        }
        for n in range(cases)
        for _ in range(10)
    ]


@pytest.fixture
def accepted(flaketui):
    assert flaketui("baseline", "accept", records(build(seed=1), "old.jsonl")).exit_code == 0


def ruled(rows, policy, **options):
    ruling = workspace(rows, policy, **options).ruling
    return ruling.colour, [each for each in ruling.findings if each.rule == "metric"]


@pytest.mark.parametrize(
    ("change", "policy", "colour", "level", "verdict"),
    [
        ({}, RULE + "tolerance = 0.1", "green", None, "no_worse"),
        ({}, RULE, "green", None, "unclear"),
        ({"quality": -0.2}, RULE + "tolerance = 0.1", "red", "red", "worse"),
        ({"quality": -0.2}, RULE + 'tolerance = "2%"', "red", "red", "worse"),
        ({"quality": -0.2}, RULE + 'tolerance = "10%"', "green", "note", "no_worse"),
        ({"quality": -0.2}, "", "green", "note", "worse"),
        ({"quality": 0.2}, RULE, "green", None, "better"),
        ({"quality": 0.2}, RULE + 'better = "lower"', "red", "red", "worse"),
        ({"quality": -2, "only": 0}, RULE + 'cases = "c0"', "red", "red", "worse"),
        ({"quality": -2, "only": 0}, RULE + "tolerance = 0.1", "green", "note", "unclear"),
        ({"slower": 4}, "[policy.metrics.duration]", "red", "red", "worse"),
        ({"slower": 4}, '[policy.metrics.duration]\nstatistic = "p95"', "red", "red", "worse"),
        ({"slower": 4}, "", "green", "note", "worse"),
        ({"slower": 1.1}, "", "green", None, "no_worse"),
    ],
)
def test_the_gate_and_compare_agree(flaketui, accepted, change, policy, colour, level, verdict):
    got, findings = ruled(build(**change), policy)
    assert (got, [each.level for each in findings]) == (colour, [level] if level else [])
    name = "duration" if "slower" in change else "quality"
    for paths in (["old.jsonl", "results.jsonl"], ["results.jsonl"]):
        [difference] = json.loads(flaketui("compare", *paths, "--json", "-").stdout)["differences"]
        assert difference["metrics"][name]["verdict"] == verdict


def test_a_limit_needs_no_baseline_and_a_value_on_it_is_green():
    rows = case("a", "PPPP", duration=0.1, scores={"quality": 0.8}) + case("b", "P", duration=9)
    assert ruled(rows, RULE + "limit = 0.8") == ("green", [])
    assert ruled(rows, RULE + "limit = 0.81")[0] == "red"
    timed = "[policy.metrics.duration]\nlimit = "
    assert ruled(rows, timed + '0.1\ncases = ["a"]')[0] == "green"
    assert ruled(rows, timed + "5")[0] == "green"
    assert ruled(rows, timed + '5\nstatistic = "p95"')[0] == "red"


def test_a_rule_with_no_values_is_undecided_unless_its_cases_were_left_out():
    colour, [finding] = ruled(build(), "[policy.metrics.qualty]")
    assert (colour, '"quality"' in finding.detail) == ("undecided", True)
    assert ruled(case("a", "PP", scores={"quality": None}), RULE, partial=True)[0] == "undecided"
    assert ruled(build(), RULE + 'cases = "other"')[0] == "undecided"
    assert ruled(build(), RULE + 'cases = "other"', partial=True) == ("green", [])


def test_a_baseline_without_values_says_so():
    baseline(c0=(10, 10))
    colour, [finding] = ruled(build(cases=1), RULE)
    assert (colour, "baseline accept" in finding.detail) == ("green", True)


def test_rounding_in_the_baseline_is_no_change(flaketui):
    rows = [row for n in range(30) for row in case(f"c{n}", "PPP", cost=1 / 3, duration=2 / 7)]
    flaketui("baseline", "accept", records(rows))
    assert ruled(rows, "[policy.metrics.cost]\n[policy.metrics.duration]") == ("green", [])


@needs_git
def test_accepting_a_worse_metric_is_deliberate_and_noted(flaketui, accepted):
    write("quarantine.toml", RULE)
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Start")
    accept = "baseline", "accept", records(build(quality=-1))
    assert "quality went from 4.01 to 2.99" in flaketui(*accept).stderr
    assert flaketui(*accept, "--allow-regression").exit_code == 0
    result = flaketui("gate", "results.jsonl", "--base", "HEAD")
    assert (result.exit_code, "in the baseline, quality is 2.99" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    "policy",
    [
        *(RULE + line for line in ("tolerance = -1", 'tolerance = "5"', "limit = nan")),
        *(RULE + line for line in ('better = "up"', 'statistic = "p50"', "cases = []", "limt = 1")),
        "[policy.metrics.a.b]",
        "[metrics.quality]\nlimit = 1",
        '[policy.rules.r]\ncases = "*"\nmin_pass_rate = 0.5\nmin_mean_pass_rate = 0.5',
        '[policy.rules.r]\ncases = "*"\nchecks = "judge"\nmin_mean_pass_rate = 0.5',
    ],
)
def test_a_mistyped_rule_is_refused_with_its_line(flaketui, policy):
    write("quarantine.toml", policy)
    result = flaketui("gate", records(case("a", "P")))
    assert (result.exit_code, "quarantine.toml, line" in result.stderr) == (2, True)


def test_a_score_that_is_no_number_is_counted_and_spoils_no_other(flaketui):
    values = 1, True, "1", "high", None, [1], float("nan"), float("inf")
    rows = [row for each in values for row in case("a", "P", scores={"odd": each, "sound": 2})]
    rows += case("a", "P", score="n/a")
    write("r.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    metrics = json.loads(flaketui("report", "r.jsonl", "--json", "-").stdout)["metrics"]
    found = {name: (each["mean"], each["left_out"]) for name, each in metrics.items()}
    assert found == {"odd": (1, 6), "sound": (2, 1), "score": (None, 9)}


def test_a_score_with_a_maximum_in_its_tool_is_worse_when_higher(flaketui):
    for name, score in (("old", 0.1), ("new", 0.4)):
        grade = {"name": "Hallucination", "score": score, "threshold": 0.5, "success": True}
        cases = [{"name": f"c{n}", "success": True, "metricsData": [grade]} for n in range(12)]
        write(f"{name}.json", json.dumps({"testCases": cases, "testPassed": 12}))
    printed = flaketui("compare", "old.json", "new.json", "--out", "-").stdout
    assert "| Hallucination | ▼ worse | 0.1 → 0.4" in printed


@needs_real_data
def test_real_judge_scores_give_the_figures_that_scipy_does(flaketui):
    folder = REAL_DATA / "scores"
    expected = json.loads((folder / "expected.json").read_text())
    paths = [f"{name}={folder}/mt-bench_{name}.jsonl" for name in expected["against_chatgpt"]]
    printed = flaketui("compare", f"{folder}/mt-bench_chatgpt.jsonl", *paths, "--json", "-").stdout
    differences = json.loads(printed)["differences"]
    for found, wanted in zip(differences, expected["against_chatgpt"].values(), strict=True):
        quality = found["metrics"]["quality"]
        figures = pytest.approx([wanted["difference"], *wanted["ci95"]], abs=1e-4)
        assert ([quality["difference"], *quality["ci95"]], quality["verdict"]) == (figures, "worse")
    for name, mean in expected["means"].items():
        report = flaketui("report", f"{folder}/mt-bench_{name}.jsonl", "--json", "-").stdout
        assert json.loads(report)["metrics"]["quality"]["mean"] == pytest.approx(mean, abs=1e-4)


def mean_rule(rate, cases="*"):
    return f'[policy.rules.set]\ncases = ["{cases}"]\nmin_mean_pass_rate = {rate}\n'


def test_a_mean_rate_replaces_the_cases_own_failures():
    rows = scored("a", 10) + scored("b", 2, 2) + scored("c", 1) + case("c", "P", origin="retry")
    assert workspace(rows, mean_rule(0.7)).ruling.colour == "green"
    [finding] = workspace(rows, mean_rule(0.71)).ruling.findings
    assert (finding.rule, "c 1/10" in finding.detail) == ("min_mean_pass_rate", True)
    assert workspace(rows, mean_rule(0.9) + entry("c", floor=0)).ruling.colour == "green"
    assert list(workspace(rows, mean_rule(0.7, "a")).ruling.reds.values()) == ["failure"]
    invariant = '[policy.rules.safe]\ncases = "c"\ninvariant = true'
    assert list(workspace(rows, mean_rule(0.7) + invariant).ruling.reds.values()) == ["invariant"]
    Path("quarantine.toml").unlink()
    baseline(c=(30, 30))
    assert list(workspace(rows, mean_rule(0.7)).ruling.reds.values()) == ["baseline"]


def policy_of(text):
    return parse_profiles(TomlFile(text, Path("quarantine.toml")))


EACH = '[policy.rules.each]\ncases = "*"\nmin_pass_rate = 0.5\n'


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        (RULE, ""),
        (RULE + "tolerance = 0.1", RULE + "tolerance = 0.2"),
        (RULE, RULE + 'tolerance = "1%"'),
        (RULE + "limit = 0.8", RULE + "limit = 0.7"),
        (RULE + "limit = 0.8", RULE),
        ("[policy.metrics.cost]\nlimit = 1", "[policy.metrics.cost]\nlimit = 2"),
        ("", mean_rule(0.9)),
        (mean_rule(0.9), mean_rule(0.8)),
        (EACH.replace("0.5", "0.9"), mean_rule(0.9)),
        (EACH + mean_rule(0.9), EACH + mean_rule(0.8)),
        (EACH + mean_rule(0.9), EACH),
    ],
)
def test_a_looser_rule_is_noted_and_a_stricter_one_is_not(strict, loose):
    assert len(list(looser_policy(policy_of(strict), policy_of(loose)))) == 1
    assert list(looser_policy(policy_of(loose), policy_of(strict))) == []


@pytest.mark.parametrize("policy", [RULE + "limit = 0.8", mean_rule(0.8)])
def test_one_variant_does_not_make_up_for_another(policy):
    rows = scored("a", 10, variant="large", scores={"quality": 1})
    rows += scored("a", 7, variant="small", scores={"quality": 0.7})
    findings = workspace(rows, policy).ruling.findings
    [finding] = (each for each in findings if each.rule in ("metric", "min_mean_pass_rate"))
    assert (finding.level, "of small" in finding.detail) == ("red", True)


@pytest.mark.parametrize("lost", [{"quality": None}, {}])
@pytest.mark.parametrize(("cases", "colour"), [(5, "green"), (7, "undecided")])
def test_a_rule_is_undecided_if_most_of_its_values_are_lost(accepted, lost, cases, colour):
    rows = build()
    for row in rows[: 10 * cases]:
        row["scores"] = lost
    assert ruled(rows, RULE + "tolerance = 0.5")[0] == colour


def test_a_profile_changes_some_keys_of_a_rule_and_adds_others(flaketui, accepted):
    strict = RULE + "limit = 3\n[policy.profiles.pr]\n"
    loose = strict + "metrics.quality.tolerance = 0.5\nmetrics.duration.limit = 100\n"
    assert ruled(build(quality=-0.2), loose)[0] == "red"
    assert ruled(build(quality=-0.2), loose, profile="pr")[0] == "green"
    opened = workspace(build(), loose, profile="pr")
    assert [rule.limit for rule in opened.ruling.policy.metrics] == [3, 100]
    [noted] = looser_policy(policy_of(strict), policy_of(loose))
    assert noted.name == "profiles.pr.metrics.quality"
    with pytest.raises(FlaketuiError, match="--profile"):
        remove_metric_rule(Triage(opened), "quality")
    with pytest.raises(FlaketuiError, match=r"line 4 \(policy.profiles.pr.metrics.quality.limit"):
        workspace(build(), strict + "metrics.quality.limit = true")


@pytest.mark.parametrize(
    ("then", "now", "policy", "levels", "verdict"),
    [
        (0.0005, 0.0014, "", [], "no_worse"),
        (0.0014, 0.0005, "", [], "no_worse"),
        (0.05, 0.14, "", ["note"], "worse"),
        (0.0005, 0.0014, "[policy.metrics.duration]", ["red"], "worse"),
    ],
)
def test_a_tiny_change_in_duration_takes_a_rule(flaketui, then, now, policy, levels, verdict):
    flaketui("baseline", "accept", records(scored("a", 10, duration=then), "old.jsonl"))
    _, findings = ruled(scored("a", 10, duration=now), policy)
    assert [each.level for each in findings] == levels
    compared = flaketui("compare", "old.jsonl", "results.jsonl", "--json", "-").stdout
    assert json.loads(compared)["differences"][0]["metrics"]["duration"]["verdict"] == verdict


@pytest.mark.parametrize(
    ("edited", "policy", "colour", "levels"),
    [
        (12, "[policy.metrics.duration]", "undecided", ["undecided"]),
        (7, "[policy.metrics.duration]\nlimit = 100", "undecided", ["undecided"]),
        (1, "[policy.metrics.duration]", "green", ["note"]),
        (1, '[policy.metrics.duration]\ncases = "c0"', "undecided", ["undecided"]),
        (12, "", "green", []),
    ],
)
def test_a_rule_is_undecided_if_most_cases_were_edited(flaketui, edited, policy, colour, levels):
    old = [row | {"hash": "old"} for row in build()]
    flaketui("baseline", "accept", records(old, "old.jsonl"))
    slower = [row | {"hash": "new"} for row in build(slower=4)]
    got, findings = ruled(slower[: 10 * edited] + old[10 * edited :], policy)
    assert (got, [each.level for each in findings]) == (colour, levels)
    assert flaketui("baseline", "accept", "results.jsonl").exit_code == 0
    assert flaketui("gate", "results.jsonl").exit_code == 0


@pytest.mark.parametrize(("runs", "warns"), [(4, True), (5, False)])
def test_the_editor_says_when_a_run_s_noise_is_not_allowed_for(flaketui, runs, warns):
    pooled = [records(build(quality=n / 10, seed=n), f"{n}.jsonl") for n in range(runs)]
    assert flaketui("baseline", "accept", *pooled).exit_code == 0
    effect = metric_effect("quality", workspace(build(), RULE).ruling, 80)
    assert ("a whole run shares" in effect.plain) == warns
