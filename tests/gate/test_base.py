import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.evaluation import evaluate
from flaketui.gate.findings import Circumstances
from flaketui.gate.looser_rules import looser_rules
from flaketui.model.policy import Policy, Rule
from flaketui.model.results import Results
from flaketui.model.run import Run
from flaketui.model.trial import Trial
from tests.support import (
    TODAY,
    baseline,
    entry,
    git,
    needs_git,
    records,
    rule,
    trials,
    workspace,
    write,
)

pytestmark = needs_git

SAFETY = rule("safety", ["safety/*"], "invariant")
STYLE, REST = rule("style", ["style/*"], 0.9), rule("rest", ["*"], 0.5)
PR = "[policy.profiles.pr]\n"


@pytest.fixture(autouse=True)
def in_a_repo():
    git("init", "-q", "-b", "main")


def commit():
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", "Change")


def loosened(policy=None, **options):
    findings = workspace(trials(a="P"), policy, base="main", **options).ruling.findings
    return [
        each.summary.replace("Looser than at main: ", "").replace("looser than at main: ", "")
        for each in findings
        if each.rule.startswith("looser_")
    ]


ONE_WAY = [
    ("", "[policy]\nslack = 0.1", "slack rose from 0 to 0.1."),
    ("", "[policy]\nmax_error_rate = 0.5", "max_error_rate rose from 0.1 to 0.5."),
    ("[policy]\nmax_quarantine_days = 30", "", "max_quarantine_days rose from 30 to 90."),
    ("", "[policy]\nfalse_alarm_rate = 0.001", "false_alarm_rate fell from 0.05 to 0.001"),
    ("", "[policy]\nfailure_exit_codes = [1, 2, 100]", "failure_exit_codes gained 2."),
    ("", "[policy]\ninfrastructure = ['Assert']", 'infrastructure gained "Assert".'),
    ("[policy]\nexpect = ['mac']", "", 'expect lost "mac".'),
    (PR, f"[policy]\nslack = 0.1\n{PR}", "slack rose"),
    (PR, PR + "slack = 0.2", 'in the profile "pr", slack rose from 0 to 0.2.'),
    ("", PR + "slack = 0.2", 'in the new profile "pr", slack rose'),
    (PR + "expect = ['mac']", "", 'without the profile "pr", expect lost "mac".'),
    (PR + "runs = 8", PR + "runs = 3", "runs went from 8 to 3."),
    (PR, PR + "set = 'few'", 'runs "few" in place of every case.'),
    (SAFETY, "", 'for "safety/*", an invariant (rule "safety") became no rule.'),
    (SAFETY, rule("safety", ["safety/pii*"], "invariant"), 'for "safety/*", an invariant'),
    (SAFETY, rule("safety", ["safety/*"], "invariant", ["regex"]), "became no rule."),
    (SAFETY, rule("safety", ["safety/*"], 1), "became min_pass_rate 1"),
    (
        rule("form", ["*"], "invariant", ["is_json", "regex"]),
        rule("form", ["*"], "invariant", ["regex"]),
        'for is_json in "*"',
    ),
    ("", STYLE, 'for "style/*", no rule became min_pass_rate 0.9 (rule "style").'),
    (STYLE, rule("style", ["style/*"], 0.8), "became min_pass_rate 0.8"),
    (STYLE, rule("style", ["style/*", "tone"], 0.9), 'for "tone", no rule became'),
    (STYLE + REST, REST + STYLE, '0.9 (rule "style") became min_pass_rate 0.5 (rule "rest").'),
    (STYLE + rule("fr", ["*_fr"], 0.5), rule("fr", ["*_fr"], 0.5) + STYLE, 'for "style/*_fr"'),
    (STYLE, rule("own", ["style/*"], 0.9, ["regex"]) + STYLE, "0.9 on regex alone"),
    ("", entry("a"), "a: newly quarantined until 2027-01-19, floor 0.39, owner @team."),
    (entry("a"), entry("a", floor=0.1), "a: its quarantine's floor fell from 0.39 to 0.1."),
    (entry("a"), entry("a", expires="2027-02-01"), "end moved from 2027-01-19 to 2027-02-01."),
    (entry("a", more="variants = ['mac']"), entry("a"), "variants went from mac to all."),
    (entry("a", more="suite = 'shop'"), entry("a"), "suite went from shop to all."),
    (entry("a", more="fails_with = ['A']"), entry("a"), "fails_with is gone"),
    (entry("a", more="fails_with = ['A']"), entry("a", more="fails_with = ['B', 'A']"), 'ned "B".'),
]


@pytest.mark.parametrize(("strict", "loose", "said"), ONE_WAY, ids=[each[2] for each in ONE_WAY])
def test_a_loosening_is_one_note_and_its_reverse_is_none(strict, loose, said):
    write("quarantine.toml", strict)
    commit()
    [note] = loosened(loose)
    assert said in note
    commit()
    assert loosened(strict) == []


def test_a_renamed_rule_a_new_owner_and_an_expired_entry_loosen_nothing():
    write("quarantine.toml", SAFETY + entry("a"))
    commit()
    renamed = rule("never", ["safety/*"], "invariant") + entry("a").replace("@team", "@other")
    assert loosened(renamed + entry("b", expires="2026-12-24")) == []


def test_without_its_rate_a_case_is_left_to_the_baseline():
    baseline(**{"style/a": (5, 10)})
    write("quarantine.toml", STYLE)
    commit()
    assert loosened("") == ['for "style/a", min_pass_rate 0.9 (rule "style") became no rule.']


def test_every_way_in_which_the_baseline_asks_less_with_the_worst_fall_first():
    same = {"kept": (9, 10)}
    baseline(
        **same,
        better=(5, 10),
        dipped=(9, 10),
        dead=(9, 10),
        thin=(30, 30),
        edited=(9, 10, {"hash": "1"}),
        judged=(9, 10, {"judge": "harsh"}),
        gone=(9, 10),
    )
    commit()
    baseline(
        **same,
        better=(9, 10),
        dipped=(8, 10),
        dead=(0, 10),
        thin=(3, 3),
        edited=(9, 10, {"hash": "2"}),
        judged=(9, 10, {"judge": "mild"}),
        new=(0, 10),
    )
    assert loosened() == [
        "dead: its baseline fell from 9/10 to 0/10, so it never blocks.",
        "dipped: its baseline fell from 9/10 to 8/10.",
        "thin: its baseline went from 30/30 to 3/3, and fewer trials show fewer drops.",
        "edited: its baseline was accepted for an edited input or checks.",
        "judged: its baseline's judge went from harsh to mild.",
        "gone: left the baseline (was 9/10), so it need not run.",
        "new: joined the baseline at 0/10, so it never blocks.",
    ]


def test_a_whole_baseline_that_comes_or_goes_is_one_note():
    commit()
    file = baseline(a=(9, 10), b=(9, 10))
    assert loosened() == ["a new baseline tolerates failures in 2 cases."]
    commit()
    os.remove(file)
    assert loosened()[0].startswith("the baseline is gone")


def test_a_nearer_file_does_not_hide_the_one_that_applied(monkeypatch):
    write("quarantine.toml", SAFETY.replace("\n", "\r\n").encode("utf-16"))
    commit()
    write("my app/quarantine.toml", "")
    monkeypatch.chdir("my app")
    assert len(loosened()) == 1
    assert loosened(quarantine=Path("../quarantine.toml")) == []


def test_the_change_that_fixes_a_file_can_be_gated():
    write("quarantine.toml", "[policy")
    commit()
    unusable, new = loosened(entry("a"))
    assert "At main, quarantine.toml is unusable (this is not valid TOML" in unusable
    assert "newly quarantined" in new


def test_the_notes_follow_edits_that_are_only_staged():
    commit()
    opened = workspace(trials(a="PF"), base="main")
    staged = opened.evaluate(entry("a"), None).ruling
    assert [each.rule for each in staged.findings] == ["looser_quarantine", "quarantined"]


def test_the_gate_stays_green_and_warns_on_the_file_in_a_workflow(flaketui, monkeypatch):
    commit()
    records(trials(a="PP"))
    assert "Nothing in the policy" in flaketui("gate", "results.jsonl", "--base", "main").stdout
    write("quarantine.toml", entry("a"))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    result = flaketui("gate", "results.jsonl", "--base", "main", "--json", "gate.json")
    [finding] = json.loads(Path("gate.json").read_text())["gate"]["findings"]
    assert (result.exit_code, finding["level"], finding["case"]) == (0, "note", "a")
    assert "looser than at main in 1 way" in result.stdout
    assert "::warning title=flaketui%3A note (looser_quarantine),file=quarantine.toml::" in (
        result.stderr
    )


def test_run_takes_it_with_gate(flaketui):
    write("lax_bot.py", "def answer(prompt):\n    return 'yes'\n")
    write("cases.json", json.dumps([{"id": "a", "prompt": "p", "checks": {"contains": "yes"}}]))
    commit()
    write("quarantine.toml", entry("a"))
    result = flaketui("run", "cases.json", "--provider=lax_bot:answer", "--gate", "--base=main")
    assert (result.exit_code, "a: looser than at main" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--base", "trunk"], '"trunk" is no commit'),
        (["--base", ""], '"" is no commit'),
        (["--base=--all"], '"--all" is no commit'),
        (["--base", "main", "--quarantine", "../elsewhere.toml"], "outside the git repository"),
    ],
)
def test_a_base_that_cannot_be_compared_is_exit_2(flaketui, options, said):
    commit()
    write("../elsewhere.toml", "")
    result = flaketui("gate", records(trials(a="P")), *options)
    assert (result.exit_code, said in result.stderr) == (2, True)


def test_a_shallow_clone_is_told_how_to_fetch_more(flaketui, monkeypatch):
    commit()
    commit()
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), "../clone")
    monkeypatch.chdir("../clone")
    assert "fetch-depth" in flaketui("gate", records(trials(a="P")), "--base", "HEAD^").stderr


RULES = st.lists(
    st.builds(
        lambda cases, checks, rate: Rule("r", cases, checks, rate is None, rate),
        st.sampled_from([("*",), ("a*",), ("*b",), ("ab",), ("a*", "cb")]),
        st.sampled_from([(), (), ("x",), ("y",), ("x", "y")]),
        st.sampled_from([None, 0.5, 0.75, 1]),
    ),
    max_size=3,
).map(tuple)


@given(RULES, RULES)
def test_rules_that_let_a_red_case_through_are_always_noted(before, after):
    results = Results()
    run = results.start_run(Run())
    for name in ("ab", "ac", "cb", "cc"):
        for x, y in ((1, 0), (0, 1), (1, 1), (2, 0), (0, 2), (2, 2), (1, 2)):
            for n in range(4):
                checks = {"x": n >= x, "y": 3 - n >= y}
                outcome = "pass" if all(checks.values()) else "fail"
                results.add(Trial(name, outcome, f"{x}{y}", checks=checks), run)
    was, now = (
        evaluate(Verdicts(results), Policy(rules=rules), Circumstances(TODAY))
        for rules in (before, after)
    )
    let_through = [key for key in results.cases if was.blames(key) and not now.blames(key)]
    assert not let_through or list(looser_rules(before, after))
