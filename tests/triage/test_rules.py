import pytest
from scipy import stats

from flaketui.model.policy import Rule
from flaketui.triage.rules import effect_of, save_rule
from flaketui.triage.staging import Triage
from tests.support import entry, rule, trials, workspace


def test_a_renamed_rule_keeps_its_place():
    triage = Triage(workspace(trials(a="P"), rule("x", ["a"], 0.5) + rule("y", ["*"], 0.9)))
    triage.stage(save_rule(triage, Rule("z", ("a",), min_pass_rate=0.5), "x"))
    assert [each.name for each in triage.ruling.policy.rules] == ["z", "y"]


def test_the_effect_of_a_rate_rule():
    policy = rule("first", ["early"], 0.1) + rule("all", ["*"], 0.8) + entry("excused")
    rows = trials(meets="P" * 9 + "F", clean="P" * 10, misses="PF", early="PF", excused="PF")
    ruling = workspace(rows, policy).ruling
    effect = effect_of(ruling.policy.rules[1], ruling)
    assert {each.case.key.id: each.exemption or each.breaks_rule for each in effect.matches} == {
        "misses": True,
        "meets": False,
        "clean": False,
        "early": "rule first comes first",
        "excused": "quarantined",
    }
    assert effect.chance_at_rates_seen == pytest.approx(stats.binom.cdf(7, 10, 0.9))
    holds = stats.betabinom.sf(7, 10, 9.5, 1.5) * stats.betabinom.sf(7, 10, 10.5, 0.5)
    assert effect.chance_of_false_red == pytest.approx(1 - holds)
