from itertools import permutations

import pytest

from flaketui.model.baseline import Accepted, Baseline
from flaketui.model.case_key import CaseKey
from flaketui.model.identity import canonical_id, portable_id
from flaketui.model.results import Results
from flaketui.model.run import Run
from flaketui.model.trial import Trial
from tests.support import baseline, case, entry, records, rule, scored, write


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cart\\pay.spec.ts::checkout › pays", "cart/pay.spec.ts::checkout › pays"),
        ("my app\\[id]\\a.test.tsx > page::opens", "my app/[id]/a.test.tsx > page::opens"),
        ("src\\a.test.js::src\\a.test.js", "src/a.test.js::src/a.test.js"),
        ("src\\a.test.js adds", "src/a.test.js adds"),
        ("tests/test_a.py::test_x", "tests.test_a::test_x"),
        (".\\tests\\test_a.py::TestA::TestB::test_x", "tests.test_a.TestA.TestB::test_x"),
        ("tests/test_a.py::test_x[a::b/c.py]", "tests.test_a::test_x[a::b/c.py]"),
    ],
)
def test_spellings_of_one_id(one, other):
    assert canonical_id(one) == canonical_id(other)


@pytest.mark.parametrize(
    "case",
    ["a.py::test_open[a\\b.txt]", "a.ts::splits a\\b.txt", "splits a\\b.txt", "App\\Test::x"],
)
def test_a_backslash_outside_the_leading_path_is_kept(case):
    assert portable_id(case) == case


def loaded(*files):
    """Each file is (its header's suite, its trials' own suite, an outcome)."""
    results = Results()
    for header, own, outcome in files:
        run = results.start_run(Run(suite=header, label="linux"))
        results.add(Trial("a", outcome, "py3", suite=own, trace=outcome), run)
    assert results.trials == len(files)
    for trials in results.cases.values():
        assert list(trials.runs) == sorted(trials.runs)
        assert all(each.trace == each.outcome for each in map(trials.trial, range(len(trials))))
    return {key.label: bytes(sorted(trials.outcomes)) for key, trials in results.cases.items()}


@pytest.mark.parametrize(
    "files", list(permutations([("sales", None, "pass"), (None, None, "fail")]))
)
def test_a_trial_without_a_suite_joins_the_only_suite_with_its_id(files):
    assert loaded(*files) == {"a (linux/py3)": b"FP"}


@pytest.mark.parametrize(
    "files",
    list(permutations([("sales", None, "pass"), (None, "help", "fail"), (None, None, "error")])),
)
def test_with_two_suites_it_joins_neither_in_any_order(files):
    assert loaded(*files) == {
        "sales: a (linux/py3)": b"P",
        "help: a (linux/py3)": b"F",
        "a (linux/py3)": b"E",
    }


def test_a_baseline_case_without_a_suite_stands_for_its_id_in_every_suite():
    stored = Baseline(
        {CaseKey("x\\a.ts::a"): Accepted(1, 3), CaseKey("b", "", "s"): Accepted(2, 3)}
    )
    keys = [CaseKey("x/a.ts::a", "", "s"), CaseKey("x/a.ts::a", "", "t"), CaseKey("b", "", "t")]
    matched = stored.matched_to(keys)
    assert [key in matched.cases for key in keys] == [True, True, False]
    assert CaseKey("b") in stored.matched_to([CaseKey("b")]).cases
    assert matched.digest == stored.digest


def in_suite(name, rows):
    return records([{"flaketui": 2, "suite": name}, *rows], f"{name}.jsonl")


def test_two_suites_keep_their_own_verdicts_in_reports_and_through_junit(flaketui, report):
    paths = in_suite("help", case("a", "PP") + case("b", "P")), in_suite("sales", case("a", "FF"))
    printed = flaketui("report", *paths, "--junit", "summary.xml").stdout
    assert ("sales: a" in printed, "help: b" in printed) == (True, False)
    for cases in (report(*paths)["cases"], report("summary.xml")["cases"]):
        found = {(each["suite"], each["id"]): each["verdict"] for each in cases}
        assert found == {("help", "a"): "stable", ("help", "b"): "stable", ("sales", "a"): "broken"}


def test_each_suite_has_its_own_line_in_the_baseline(flaketui):
    baseline(a=(30, 30))
    paths = in_suite("help", scored("a", 30, 30)), in_suite("sales", scored("a", 15, 30))
    assert flaketui("gate", *paths).exit_code == 1
    flaketui("baseline", "accept", *paths, "--allow-regression")
    assert flaketui("gate", *paths).exit_code == 0
    assert flaketui("gate", in_suite("help", scored("a", 15, 30)), paths[1]).exit_code == 1


def test_versions_that_are_suites_with_different_names_are_compared(flaketui):
    old, new = in_suite("old", scored("a", 30, 30)), in_suite("new", scored("a", 0, 30))
    assert "▼ worse" in flaketui("compare", old, new).stdout


@pytest.mark.parametrize(
    ("typed", "recorded"),
    [
        ("cart\\pay.spec.ts::pays", "cart/pay.spec.ts::pays"),
        ("cart/pay.spec.ts::pays", "cart\\pay.spec.ts::pays"),
        ("tests/test_a.py::TestA::test_x", "tests.test_a.TestA::test_x"),
        ("tests.test_a::test_x", "tests/test_a.py::test_x"),
    ],
)
def test_an_entry_a_rule_and_a_command_take_any_spelling(flaketui, typed, recorded):
    path = records(case(recorded, "PPPF"))
    write("quarantine.toml", entry(typed))
    assert flaketui("gate", path).exit_code == 0
    write("quarantine.toml", entry(typed) + rule("safe", [f"{typed[:-2]}*"], "invariant"))
    assert flaketui("gate", path).exit_code == 1
    write("quarantine.toml", entry(recorded))
    assert flaketui("quarantine", "remove", typed).exit_code == 0
    assert flaketui("gate", path).exit_code == 1
    assert flaketui("baseline", "accept", path, "--case", typed).exit_code == 0
    assert flaketui("baseline", "forget", typed).exit_code == 0
