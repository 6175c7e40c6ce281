import shutil
from datetime import UTC, datetime, timedelta

import pytest

import flaketui as api
from flaketui.invocation import open_workspace
from flaketui.workspace import GateOptions
from tests.support import baseline, case, history, records, rule, trials, write

START = datetime(2026, 6, 1, tzinfo=UTC)


def run(name, hours, rows, commit=None, **header):
    """Write one run, which started so many hours after START."""
    time = (START + timedelta(hours=hours)).isoformat()
    header |= {"flaketui": 2, "time": time, "commit": commit and commit * 40}
    return records([header, *rows], f"{name}.jsonl")


def ruling(*paths, **options):
    return open_workspace(paths or ["r"], GateOptions(**options)).ruling


def colour(*paths, **options):
    return ruling(*paths, **options).colour


def test_older_commits_neither_outvote_nor_redden_the_newest():
    write("quarantine.toml", rule("r", ["*"], 0.8))
    run("r/1", 0, trials(a="P" * 50), "a")
    run("r/2", 1, trials(a="FFF"), "b")
    assert (colour(), colour(pooled=True)) == ("red", "green")
    run("r/3", 2, trials(a="PPP"), "c")
    assert colour() == "green"


def test_all_of_the_newest_commit_counts_however_long_ago_it_ran():
    run("r/1", 0, trials(a="F"), "a")
    run("r/2", 50, trials(a="P"), "b")
    run("r/3", 100, trials(a="P"), "a")
    [found] = ruling().verdicts
    assert (found.build.passes, found.build.failures) == (1, 1)


@pytest.mark.parametrize(("hours", "expected"), [(0.3, "red"), (12, "red"), (12.1, "green")])
def test_without_commits_it_is_twelve_hours_of_each_path(hours, expected):
    files = run("r/1", 0, trials(a="F")), run("r/2", hours, trials(a="P"))
    assert (colour("r"), colour(*files)) == (expected, "red")


def test_every_way_in_chooses_the_same_build(flaketui):
    run("r/1", 0, trials(a="F"))
    run("r/2", 24, trials(a="P"))
    assert [flaketui("gate", "r", *more).exit_code for more in ([], ["--pooled"])] == [0, 1]
    assert [api.rule_on("r", pooled=each).exit_code for each in (False, True)] == [0, 1]
    assert "flaketui r --pooled" in flaketui("gate", "r", "--pooled").stdout


def test_a_pass_and_then_a_failure_in_one_build_is_flaky():
    for number, outcome in enumerate("PPPF"):
        run(f"r/{number}", number, trials(a=outcome))
    assert [each.verdict for each in ruling().verdicts] == ["flaky"]


def test_each_suite_and_each_label_has_its_own_build():
    run("r/1", 0, trials(a="F"), "a", suite="sales")
    run("r/2", 1000, trials(b="P"), "b", suite="help")
    found = ruling()
    assert (found.colour, found.on_build) == ("red", [])
    assert colour(f"old={run('o', 0, trials(a='F'), 'a')}", "new=r/2.jsonl") == "red"


def test_a_trial_whose_place_in_time_is_unknown_counts():
    assert colour(records(history("a", "PP") + trials(a="F"))) == "red"
    run("r/1", 0, trials(a="P"), "a")
    run("r/2", 5, trials(a="F"), "b")
    run("r/3", 5, trials(a="P"), "c")
    assert colour() == "red"


def test_manual_reruns_never_become_the_build():
    run("r/1", 0, trials(a="F"), "a")
    run("r/2", 50, case("a", "PP", origin="manual"), "b")
    assert colour() == "red"


def test_history_is_never_the_build_and_never_stands_in():
    run("r/1", 0, trials(a="P", b="F"))
    run("r/2", 48, trials(a="P"))
    earlier = run("h", 24, trials(a="F", b="PPP", c="F"))
    found = {each.key.id: each.build.fraction for each in ruling(history=(earlier,)).verdicts}
    assert found == {"a": "1/1", "b": "0/1", "c": "0/0"}


def test_an_older_run_never_hides_that_the_newest_is_empty_or_lacks_the_baseline():
    run("r/1", 0, trials(a="PPP", b="PPP"))
    write("r/new.xml", '<testsuite timestamp="2026-06-03T00:00:00"/>')
    assert colour() == "undecided"
    run("r/3", 96, trials(a="PPP"))
    assert colour() == "green"
    baseline(a=(3, 3), b=(3, 3))
    assert colour() == "undecided"


@pytest.mark.parametrize(("planned", "expected"), [((2, 1), "green"), ((1, 2), "undecided")])
def test_only_the_build_s_own_files_can_leave_it_undecided(planned, expected):
    for day, runs in enumerate(planned):
        run(f"r/{day}", 24 * day, trials(a="P"), plan={"cases": ["a"], "runs": runs})
    assert colour() == expected


class TestACaseThatLaterRunsLack:
    @pytest.mark.parametrize(
        ("rows", "commit", "header", "is_gone"),
        [
            (trials(a="P"), "b", {}, True),
            (trials(a="P"), "a", {}, False),
            (trials(a="P"), None, {}, False),
            (trials(a="P"), "b", {"selection": "--set smoke"}, False),
            (trials(a="P"), "b", {"shard": {"index": 1, "count": 2, "of": "x"}}, False),
            (trials(a="P"), "b", {"plan": {"cases": ["a"], "runs": 2}}, False),
            (trials(a="P") + case("import", "E", not_a_test=True), "b", {}, False),
            (case("a", "P", variant="linux"), "b", {}, False),
        ],
    )
    def test_it_is_gone_only_after_a_whole_run_on_a_later_commit(
        self, rows, commit, header, is_gone
    ):
        run("r/1", 0, trials(a="P", old="F"), "a")
        run("r/2", 24, rows, commit, **header)
        assert (colour() != "red") == is_gone

    def test_a_later_selection_does_not_bring_it_back(self):
        run("r/1", 0, trials(a="P", old="F"), "a")
        run("r/2", 1, trials(a="P"), "b")
        assert (colour(), colour(partial=True)) == ("green", "red")
        run("r/3", 2, trials(a="P"), "c", selection="-k a")
        assert colour() == "green"

    def test_another_path_with_other_cases_says_nothing_about_it(self):
        paths = run("e2e", 0, trials(a="F"), "a"), run("unit", 1, trials(b="P"), "b")
        assert colour(*paths) == "red"

    @pytest.mark.parametrize(("days", "expected"), [(30, "red"), (31, "green")])
    def test_a_variant_is_gone_after_thirty_days(self, days, expected):
        run("r/1", 0, case("a", "F", variant="py39"))
        run("r/2", 24 * days, case("a", "P", variant="py313"))
        assert colour() == expected

    def test_its_old_passes_do_not_meet_an_expected_variant(self):
        write("quarantine.toml", '[policy]\nexpect = ["windows"]\n')
        run("r/1", 0, case("a", "P", variant="windows"), "a")
        run("r/2", 1, case("a", "P", variant="linux"), "b")
        assert colour() == "undecided"


class TestAttempts:
    @pytest.mark.parametrize("commits", [(None, None), ("a", "a"), ("a", "b")])
    @pytest.mark.parametrize(("first", "expected"), [("EEE", "green"), ("EEF", "red")])
    def test_a_later_one_clears_errors_and_never_failures(self, commits, first, expected):
        run("r/1", 0, trials(a=first), commits[0], ci_run="7", ci_attempt=1)
        run("r/2", 48, trials(a="PPP"), commits[1], ci_run="7", ci_attempt=2)
        assert (colour(), colour(pooled=True)) == (expected, expected)

    @pytest.mark.parametrize(("first", "expected"), [("E", "green"), ("F", "red")])
    def test_an_artifact_s_name_tells_its_attempt(self, monkeypatch, first, expected):
        monkeypatch.setenv("GITHUB_RUN_ATTEMPT", "2")
        run("one/r", 0, trials(a=first), "a")
        shutil.make_archive("results-attempt-1", "zip", "one")
        assert colour(run("now", 1, trials(a="P"), "b"), "results-attempt-1.zip") == expected

    def test_errors_stay_unless_a_later_attempt_ran_the_case(self):
        run("r/1", 0, trials(a="E", b="E"), ci_attempt=1)
        run("r/2", 1, trials(a="P", b="S"), ci_attempt=2)
        run("r/3", 2, trials(a="E"), ci_attempt=1)
        assert [each.build.errors for each in ruling().verdicts] == [1, 1]

    @pytest.mark.parametrize(("again", "expected"), [("ab", "green"), ("c", "undecided")])
    def test_one_that_was_cut_short_counts_until_its_job_runs_again(self, again, expected):
        rows = trials(a="P") + case("worker", "E", not_a_test=True)
        run("r/1", 0, rows, ci_attempt=1, plan={"cases": ["a", "b"], "runs": 1})
        run("r/2", 1, trials(**dict.fromkeys(again, "P")), ci_attempt=2)
        assert colour() == expected
