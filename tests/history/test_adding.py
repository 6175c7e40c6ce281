import gzip
import json
import os
import sqlite3
from pathlib import Path

import pytest

from flaketui.history import packing
from flaketui.history.store import open_store
from flaketui.store.git.repo import Repo
from flaketui.store.runs import RunStore
from tests.history.builds import add, as_json, build, daily, run, stored
from tests.support import case, git, needs_git, records, trials, write

REPORT = '<testsuite name="s"><testcase name="{}" time="0.5"/></testsuite>'


def everything_shared():
    with open_store(Repo.around(Path.cwd())) as store:
        return b"".join(gzip.decompress(store.data_of(name)) for name in store.shared_uploads())


def test_a_build_is_stored_once_however_its_files_are_added():
    for name in "ab":
        write(f"{name}.xml", REPORT.format(name))
    options = "--build", "7", "--branch", "main"
    assert "Stored build 7 of main" in run("history", "add", "a.xml", *options).stdout
    run("history", "add", "a.xml", "b.xml", *options)
    assert "Already stored" in run("history", "add", "b.xml", *options).stdout
    assert [(each["id"], each["trials"]) for each in stored()] == [("7", 2)]

    for _ in range(2):
        run("history", "add", "a.xml", "b.xml", "--each")
    assert [each["trials"] for each in stored()] == [2, 1, 1]


def test_options_that_differ_make_another_build_or_give_one_its_branch():
    write("a.xml", REPORT.format("a"))
    assert "--branch names one" in run("history", "add", "a.xml", "--build", "7").stderr
    for commit in "aab":
        run("history", "add", "a.xml", "--build", "7", "--branch", "main", "--commit", commit)
    assert [(each["branch"], each["commit"]) for each in stored()] == [("main", "a"), ("main", "b")]


def promptfoo(*prompts, cached=False):
    row = {"success": True, "testIdx": 0, "testCase": {"description": "a"}, "provider": {"id": "m"}}
    row |= {"response": {"output": "x", "cached": cached}, "gradingResult": {"pass": True}}
    rows = [row | {"promptIdx": at, "prompt": {"label": each}} for at, each in enumerate(prompts)]
    return write("promptfoo.json", json.dumps({"evalId": "e", "results": {"results": rows}}))


def test_answers_from_a_cache_are_no_history():
    assert "Left out 1 run" in run("history", "add", promptfoo("p", cached=True)).stderr
    assert stored() == []


@pytest.mark.parametrize("label", ["", "linux="])
def test_a_prompt_that_names_a_variant_is_not_stored(label):
    run("history", "add", label + promptfoo("terse", "Be private. {{q}}"), "--branch", "main")
    assert b"terse" in everything_shared()
    assert b"private" not in everything_shared()


def test_an_export_gives_the_same_builds_here_and_elsewhere(tmp_path):
    rows = daily(a="PFP", b="PPE")
    rows += case("c", "F", run="x", score=0.25, input_tokens=3, checks={"k": False}, variant="v")
    add(rows)
    before, exported = stored(), run("history", "export").stdout
    last = json.loads(exported.splitlines()[-1])
    assert last.items() >= rows[-1].items()
    for folder in Path.cwd(), tmp_path:
        os.chdir(folder)
        run("history", "add", write("export.jsonl", exported))
        assert stored() == before


@pytest.mark.parametrize(
    ("variables", "branch"),
    [
        ("GITHUB_RUN_ID=9 GITHUB_SHA=abc GITHUB_REF_NAME=main GITHUB_HEAD_REF=", "main"),
        ("GITHUB_RUN_ID=9 GITHUB_SHA=abc GITHUB_HEAD_REF=main GITHUB_BASE_REF=main", "main (fork)"),
        ("GITHUB_RUN_ID=9 GITHUB_SHA=abc GITHUB_HEAD_REF=main GITHUB_BASE_REF=v2", "main (fork)"),
        ("CI_PIPELINE_ID=9 CI_COMMIT_SHA=abc CI_COMMIT_REF_NAME=fix", "fix"),
        ("BUILDKITE_BUILD_ID=9 BUILDKITE_COMMIT=abc BUILDKITE_BRANCH=fix", "fix"),
        ("CIRCLE_WORKFLOW_ID=9 CIRCLE_SHA1=abc CIRCLE_BRANCH=fix", "fix"),
        ("BUILD_TAG=9 GIT_COMMIT=abc GIT_BRANCH=origin/main", "main"),
    ],
)
def test_options_come_before_results_and_results_before_the_ci(monkeypatch, variables, branch):
    for variable in variables.split():
        monkeypatch.setenv(*variable.split("="))
    add(trials(a="P"))
    add(build(1, "own", "def", a="P"))
    add(build(2, a="P"), "--build", "x", "--branch", "y", "--commit", "z")
    assert [(each["id"], each["branch"], each["commit"]) for each in stored()] == [
        ("own-1", "own", "def"),
        ("x", "y", "z"),
        ("9", branch, "abc"),
    ]


@needs_git
def test_git_fills_in_what_is_left_unless_the_run_had_uncommitted_changes():
    git("init", "-q", "-b", "trunk")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    head = git("rev-parse", "HEAD").strip()
    add(trials(a="P"))
    add(trials(a="F"), "--commit", head[:8])
    header = {"flaketui": 2, "run": "r", "branch": "trunk", "changes": "1a2b"}
    assert "No branch is known" in add([header, *trials(a="P")]).stderr
    assert [(each["branch"], each["commit"]) for each in stored()] == [
        *[("trunk", head)] * 2,
        (None, None),
    ]


def test_nothing_private_is_stored(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "privateprivateprivate")
    bulky = dict.fromkeys(("input", "expected", "output", "trace"), "private")
    rows = case("a", "F", message="KeyError: 'private'\nprivate", tools=["private"], **bulky)
    rows += case("b", "F", message="It says private", checks={"k": False}, reasons={"k": "private"})
    rows += case("c", "F", message="No login with privateprivateprivate")
    rows += case("d", "F", message="Bad answer: is private", output="is private")
    asked = {"messages": [{"content": "private matters of one of our customers"}]}
    rows += case("f", "E", message="No answer to private matters of one…", input=asked)
    rows += case("g", "F", message="It should be private", expected="private", output="no")
    rows += case("e[sk-private0123456789abcdefgh]", "P", message="private")
    add(rows)
    unnamed = {"inputs": "private?", "name": "Case 1", "output": "", "task_duration": 1}
    unnamed |= {"assertions": {"ok": {"name": "ok", "value": True}}, "scores": {}, "labels": {}}
    evals = write("evals.json", json.dumps({"name": "s", "cases": [unnamed], "failures": []}))
    run("history", "add", evals, "--branch", "main", "--commit", "abc")
    assert b"KeyError" in everything_shared()
    assert b"private" not in everything_shared()
    [found] = as_json("report", evals)["cases"]
    assert (found["id"], found["passes"]) == ("private?", 2)


@needs_git
def test_worktrees_share_one_store(monkeypatch):
    git("init", "-q", "-b", "main")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    git("worktree", "add", "-q", "fix")
    add(daily(a="PP"))
    monkeypatch.chdir("fix")
    assert len(stored()) == 2


def test_no_path_outside_the_repository_is_stored():
    write("test_a.py", "")
    rows = case("a", "P", file="/home/alice/shop/test_a.py")
    rows += case("b", "P", file="C:\\Users\\alice\\gone.py")
    rows += case("c[/Users/alice/data.json]", "P") + case("d[/api/home/feed/1]", "P")
    add(rows)
    assert b"alice" not in everything_shared()
    assert b'"test_a.py"' in everything_shared()
    assert b"/api/home/feed/1" in everything_shared()


def test_a_failure_that_is_infrastructure_is_stored_as_an_error():
    write("quarantine.toml", '[policy]\ninfrastructure = ["HTTP 503"]\n')
    add(case("a", "F", message="HTTP 503") + case("b", "F", message="HTTP 404"))
    exported = map(json.loads, run("history", "export").stdout.splitlines())
    assert [each["outcome"] for each in exported] == ["error", "fail"]


def test_a_large_build_is_split_into_uploads(monkeypatch):
    monkeypatch.setattr(packing, "MOST_TRIALS", 4)
    for _ in range(2):
        add(build(1, a="PPPPPPPP", b="FF"))
    assert [(each["trials"], each["failures"]) for each in stored()] == [(10, 2)]
    assert everything_shared().count(b'"version"') == 3


def test_bad_input_stores_nothing():
    write("a.xml", REPORT.format("a"))
    assert (
        "cut.xml" in run("history", "add", "a.xml", write("cut.xml", "<testsuite>"), code=2).stderr
    )
    assert "--each" in run("history", "add", "a.xml", "--each", "--build", "1", code=2).stderr
    assert stored() == []


def test_a_store_that_is_damaged_or_newer_is_named_and_the_gate_still_rules():
    add(daily(a="PP"))
    path = RunStore(Repo.around(Path.cwd())).history_path
    db = sqlite3.connect(path)
    db.execute("PRAGMA user_version = 2")
    db.close()
    for said in "Upgrade flaketui", "Move it away":
        assert said in run("history", "list", code=2).stderr
        assert said in run("gate", records(trials(a="P"))).stderr
        path.write_bytes(b"not a database" * 100)


@needs_git
def test_weeks_of_reports_are_not_one_build_and_not_of_today_s_commit():
    git("init")
    git("commit", "--allow-empty", "--message", "Today")
    for day in (10, 20):
        suite = f'<testsuite timestamp="2026-12-{day}T03:00:00"><testcase name="a"/></testsuite>'
        write(f"old/{day}.xml", suite)
    assert "Add --each" in run("history", "add", "old", code=2).stderr
    assert stored() == []
    run("history", "add", "old", "--each")
    assert [each["commit"] for each in stored()] == [None, None]
