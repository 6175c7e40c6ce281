from pathlib import Path

import pytest

from flaketui.history import loading
from flaketui.invocation import open_workspace
from flaketui.model.case_key import CaseKey
from flaketui.store.git.repo import Repo
from flaketui.store.runs import Recipe, RunStore
from flaketui.workspace import GateOptions
from tests.history.builds import add, as_json, build, commit_of, daily, new_remote, run, stored
from tests.support import case, entry, git, needs_git, records, trials, workspace, write


def used(rows, policy=None, **options):
    return [each.id for each in workspace(rows, policy, **options).ruling.circumstances.main.builds]


def commit(message="Change"):
    git("commit", "-q", "--allow-empty", "-m", message)
    return git("rev-parse", "HEAD").strip()


def test_only_the_default_branch_before_the_build_is_its_history():
    add(daily(a="PFPP", gone="PPPP") + build(1, "other", a="F"))
    assert used(build(2, "fix", "f" * 40, a="F")) == ["main-0", "main-1", "main-2"]
    assert used(build(2, a="P", gone="P")) == ["main-0", "main-1"]
    assert used(build(9, a="P"), '[policy]\ndefault_branch = "other"') == ["other-1"]

    gate = as_json("gate", records(build(9, "fix", a="F")), "--quarantine", write("q", ""), code=1)
    assert [(each["id"], each["verdict"]) for each in gate["cases"]] == [("a", "flaky")]
    [note] = [each for each in gate["gate"]["findings"] if each["rule"] == "history"]
    assert f"4 stored builds of main, up to {commit_of(3)[:7]}" in note["message"]


def test_a_floor_counts_the_stored_failures():
    write("quarantine.toml", entry("a", floor=0.8))
    present = records(build(9, a="F"))
    run("gate", present)
    add(daily(a="PPPFFFFF"))
    assert "straight failures" in run("gate", present, code=1).stdout


def test_a_ruling_reads_only_so_much_and_names_a_build_that_is_too_large(monkeypatch):
    monkeypatch.setattr(loading, "MOST_WEIGHT", 3_000)
    add(daily(a="PPP") + build(3, a="P" * 100))
    assert used(trials(a="P")) == ["main-1", "main-2"]
    assert "Build main-3 was left out" in run("gate", records(trials(a="P"))).stderr


def test_stored_scores_that_the_results_lack_are_limited():
    scores = {f"other {number}": 1 for number in range(500)} | {"own": 0.5}
    add([row | {"scores": scores} for row in build(1, a="P")])
    [found] = workspace(case("a", "P", scores={"own": 1})).loaded.results.cases.values()
    assert (len(found.scores), list(found.scores["own"])) == (101, [1, 0.5])


def test_results_that_are_stored_too_count_once():
    write("old.xml", '<testsuite name="s"><testcase name="a" time="1"/></testsuite>')
    write(
        "new.xml",
        '<testsuite name="s" timestamp="2026-06-05T12:00:00"><testcase name="a"/></testsuite>',
    )
    run("history", "add", "new.xml", "--branch", "main", "--build", "7")
    add(daily(**{"s::a": "PP"}))
    options = GateOptions(history=(records(build(1, **{"s::a": "P"})),))
    ruling = open_workspace(["new.xml"], options).ruling
    assert [each.id for each in ruling.circumstances.main.builds] == ["main-0", "main-1"]
    assert ruling.verdicts.results.trials == 3


def test_a_stored_suite_does_not_rename_a_case_and_other_suites_take_no_room(monkeypatch):
    monkeypatch.setattr(loading, "MOST_BUILDS", 2)
    add([row | {"suite": "rare" if row["run"] < "main-3" else "busy"} for row in daily(a="PPPPPP")])
    assert used(case("a", "P", suite="rare")) == ["main-1", "main-2"]
    assert list(workspace(trials(a="P")).loaded.results.cases) == [CaseKey("a")]
    everything = open_workspace((), GateOptions(stored="all")).ruling
    assert list(everything.verdicts.results.cases) == [CaseKey("a", "", "busy")]
    assert everything.circumstances.main.suites == {"rare", "busy"}


@needs_git
def test_a_branch_sees_the_default_branch_up_to_its_base():
    git("init", "-q", "-b", "master")
    first, base, later = commit(), commit(), commit()
    for day, each in enumerate([first, base, later, base]):
        add(build(day, "master", each, a="P"))
    git("checkout", "-q", "-b", "fix", base)
    commit("Fix")
    main = workspace(trials(a="F")).ruling.circumstances.main
    assert (main.default_branch, main.branch, main.base) == ("master", "fix", base)
    assert [each.commit for each in main.builds] == [first, base, base]


@needs_git
@pytest.mark.parametrize("facts", [{"commit": None}, {"changes": "1a2b"}])
def test_runs_made_here_are_history_unless_uncommitted_and_are_never_sent(tmp_path, facts):
    def made_here(day, **more):
        header = {"flaketui": 2} | build(day, a="P")[0] | more
        del header["case"], header["outcome"]
        path = Path(records([header, *trials(a="P")], f"{day}.jsonl")).resolve()
        RunStore(Repo.around(Path.cwd())).remember(str(day), Recipe("s", "", ".", str(path)))

    git("init", "-q", "-b", "main")
    git("remote", "add", "origin", str(new_remote(tmp_path)))
    made_here(1)
    made_here(2, **facts)
    assert used(trials(a="P")) == ["main-1"]
    assert "sent 0 builds" in run("history", "sync").stdout
    run("history", "add", "1.jsonl", "--build", "added")
    assert [(each["id"], each["local"]) for each in stored()] == [
        ("added", False),
        ("main-2", True),
    ]
