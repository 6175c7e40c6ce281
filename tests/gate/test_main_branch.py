"""What the default branch's stored builds add to a ruling, and to the reports of it."""

from pathlib import Path

import pytest

from tests.history.builds import add, as_json, build, commit_of, daily, run
from tests.support import baseline, entry, records, rule, workspace, write

EXCUSE = "[policy]\nexcuse_inherited = true\n"
REFUSED = {"failure_type": "ConnectionError", "message": "port 5432 refused the connection"}
FLAKY = "PPFPPPPFPP"


def failing_with(rows, failure):
    return [row | failure if row["outcome"] == "fail" else row for row in rows]


def branch(failure=REFUSED, name="fix", **cases):
    return failing_with(build(60, name, **cases or {"a": "F"}), failure)


def findings(rows, policy=""):
    found = workspace(rows, policy).ruling.findings
    return {(each.rule, each.level) for each in found if each.rule != "history"}


@pytest.mark.parametrize(
    ("on_main", "failure", "status", "same_problem", "word"),
    [
        ("PPPP", REFUSED, "passing", False, "new"),
        ("SSSS", REFUSED, "absent", False, "new"),
        (FLAKY, REFUSED, "flaky", True, "flaky 20%"),
        (FLAKY + "F", REFUSED, "flaky", True, "flaky 27%"),
        (FLAKY + "FFF", REFUSED, "broken", True, "on main"),
        ("PPPF", REFUSED, "broken", True, "on main"),
        (
            "PPPF",
            REFUSED | {"message": "port 6000 refused the connection"},
            "broken",
            True,
            "on main",
        ),
        ("PPPF", {"failure_type": "KeyError", "message": "'id'"}, "broken", False, "new"),
        (FLAKY, {"failure_type": "KeyError", "message": "'id'"}, "flaky", False, "new"),
        ("F" * 10 + "P" * 20, REFUSED, "passing", False, "new"),
    ],
)
def test_what_main_knows_of_a_failure(on_main, failure, status, same_problem, word):
    add(failing_with(daily(a=on_main, b="P" * len(on_main)), REFUSED))
    rows = branch(failure, a="F", b="P")
    assert as_json("gate", records(rows), code=1)["cases"][0]["on_main"] == {
        "status": status,
        "failures": on_main.count("F"),
        "builds": len(on_main.strip("S")),
        "same_problem": same_problem,
    }
    ruling = workspace(rows).ruling
    assert ruling.on_main(*ruling.verdicts.variants_of("a")).word == word


@pytest.mark.parametrize(
    ("outcomes", "status"),
    [("P" * 7 + "FF", "flaky"), ("P" * 7 + "FFF", "broken"), ("P" * 100 + "F", "flaky")],
)
def test_a_commit_that_has_passed_is_broken_only_by_a_significant_streak(outcomes, status):
    add([row | {"commit": commit_of(0)} for row in daily(a=outcomes)])
    [found] = as_json("report", records(build(200, "fix", a="F")))["cases"]
    assert found["on_main"]["status"] == status


def test_another_variant_is_neither_new_nor_inherited():
    add([row | {"variant": "linux"} for row in failing_with(daily(a="PFF"), REFUSED)])
    ruling = workspace(branch(), EXCUSE).ruling
    status = ruling.on_main(*ruling.verdicts.variants_of("a"))
    assert (ruling.colour, status.status, status.word) == ("red", "absent", "")


def test_every_report_says_it(monkeypatch):
    add(failing_with(daily(a=FLAKY), REFUSED))
    path, said = records(branch()), "flaky on main (fails 20% of 10 trials) with the same problem"
    printed = [run("report", path), run("gate", path, code=1)]
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    log = run("gate", path, "--out", "out.md", "--junit", "out.xml", code=1).output
    texts = [" ".join(each.stdout.split()) for each in printed]
    texts += [Path(name).read_text("utf-8") for name in ("summary.md", "out.md", "out.xml")]
    texts += [line.replace("%25", "%") for line in log.splitlines() if line.startswith("::error")]
    assert [said in text for text in texts] == [True] * 6


@pytest.mark.parametrize(
    ("rows", "policy", "expected"),
    [
        (branch(), EXCUSE, ("inherited", "note")),
        (branch(), EXCUSE + rule("r", ["a"], 0.9), ("inherited", "note")),
        (branch(), "", ("failure", "red")),
        (branch(name="main"), EXCUSE, ("failure", "red")),
        (branch(), EXCUSE + rule("r", ["a"], "invariant"), ("invariant", "red")),
        (branch({"failure_type": "KeyError"}), EXCUSE, ("failure", "red")),
        (branch() + branch({"failure_type": "KeyError"}), EXCUSE, ("failure", "red")),
        (branch(flaky="F"), EXCUSE, ("failure", "red")),
    ],
)
def test_only_the_same_breakage_is_excused_and_only_on_a_branch(rows, policy, expected):
    add(failing_with(daily(a="PPPPPPPPFF", flaky=FLAKY), REFUSED))
    assert findings(rows, policy) == {expected}


def assertion(said, statement="assert untidy == []"):
    trace = f"def test_a():\n>       {statement}\nE       assert {said}"
    return {"failure_type": "AssertionError", "message": f"assert {said}", "trace": trace}


def missing(key):
    return {"failure_type": "KeyError", "message": repr(key)}


@pytest.mark.parametrize(
    ("on_main", "failure", "rule"),
    [
        ([assertion("['a'] == []")], assertion("['a'] == []"), "inherited"),
        ([assertion("['a'] == []")], assertion("['a', 'b'] == []"), "failure"),
        ([assertion("1 == 2")] * 4, assertion("3 == 2"), "failure"),
        ([assertion("1 == 2")], assertion("1 == 2", "assert tax == 2"), "failure"),
        ([assertion("1 == 2"), assertion("3 == 2")], assertion("1 == 2"), "failure"),
        ([assertion(f"{took} < 1") for took in range(2, 6)], assertion("9 < 1"), "inherited"),
        ([assertion("x\n  Full diff:\n  - a")], assertion("x\n  Use -v to get more"), "inherited"),
        ([assertion("'/ci/job/a.py' == 1")], assertion("'/home/al/a.py' == 1"), "inherited"),
        ([missing("id")], missing("price"), "failure"),
        ([missing("id"), REFUSED], missing("id"), "failure"),
    ],
)
def test_a_branchs_own_breakage_of_a_broken_test_is_not_excused(on_main, failure, rule):
    days = (failing_with(build(day, a="F"), each) for day, each in enumerate(on_main))
    add([row for rows in days for row in rows])
    assert [found for found, _ in findings(branch(failure), EXCUSE)] == [rule]


def test_stored_failures_join_their_own_tests_problem_and_link_no_others():
    add(failing_with(daily(a="PFPF", b="PFPF", c="PFPF"), missing("id")))
    problems = workspace(branch(missing("id"), a="F", b="P", c="P")).ruling.problems
    assert {(each.title, *each.ids, each.failures) for each in problems} == {
        ("KeyError: 'id'", "a", 3),
        ("KeyError: #", "b", 2),
        ("KeyError: #", "c", 2),
    }


def test_a_report_quotes_this_builds_failure_and_not_the_stored_one():
    add(failing_with(daily(a="PFPF"), missing("id")))
    assert "KeyError: #" not in run("report", records(branch(missing("id")))).stdout


def test_an_eval_inherits_only_the_checks_that_fail_on_main():
    add(failing_with(daily(a="PPFF"), {"checks": {"cites": False, "polite": True}}))
    same, more = ({"checks": {"cites": False, "polite": polite}} for polite in (True, False))
    assert findings(branch(same), EXCUSE) == {("inherited", "note")}
    assert findings(branch(more), EXCUSE) == {("failure", "red")}


def test_inherited_breakage_is_no_drop_from_the_baseline():
    baseline(a=(30, 30))
    add(failing_with(daily(a="PPFF"), REFUSED))
    assert ("baseline", "red") in findings(branch(a="F" * 10))
    assert findings(branch(a="F" * 10), EXCUSE) == {("inherited", "note")}


def test_stored_passes_do_not_lift_a_case_over_its_floor():
    rows, policy = branch(a="PFFFFFFFFF"), entry("a", floor=0.6)
    add(daily(a="PF" * 20))
    assert ("floor", "red") in findings(rows, policy)


def nights(passes, start=0, name="main"):
    outcomes = ("P" * each + "F" * (30 - each) for each in passes)
    return [row for day, each in enumerate(outcomes, start) for row in build(day, name, a=each)]


@pytest.mark.parametrize(
    ("tonight", "policy", "level"),
    [
        (nights([24], 32), "", "red"),
        (nights([24], 32, "fix"), "", "note"),
        (nights([24], 32), "[policy]\nslack = 0.3", None),
        (nights([24], 32), entry("a"), None),
        (nights([30], 32), "", None),
    ],
)
def test_twelve_low_nights(tonight, policy, level):
    baseline(a=(29, 30))
    add(nights([29] * 20 + [21] * 12))
    assert dict(findings(tonight, policy)).get("sustained_drop") == level


def test_a_lasting_drop_is_dated_and_accepting_it_ends_it():
    baseline(a=(29, 30))
    add(nights([29] * 20 + [25] + [21] * 11))
    path = records(nights([24], 32))
    report = as_json("gate", path, code=1)
    assert report["cases"][0]["since"]["range"] == [commit_of(20), commit_of(21)]
    printed = " ".join(run("gate", path, code=1).stdout.split())
    assert "1 in a lasting drop" in printed
    assert f"began between commits {commit_of(20)[:8]} and {commit_of(21)[:8]}" in printed
    run("baseline", "accept", "--from-history", "--allow-regression")
    run("gate", path)


def test_a_history_that_is_given_as_files_shows_a_lasting_drop_too():
    baseline(a=(29, 30))
    earlier = records(nights([29] * 20 + [21] * 11), "earlier.jsonl")
    gate = as_json("gate", records(nights([24], 31)), "--history", earlier, code=1)["gate"]
    assert [each["rule"] for each in gate["findings"] if each["level"] == "red"] == [
        "sustained_drop"
    ]
    write("flaketui-baseline.json", Path("flaketui-baseline.json").read_text().replace("29", "22"))
    run("gate", "results.jsonl", "--history", earlier)
