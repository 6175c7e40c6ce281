import json
import os
import shlex
import shutil
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import platformdirs
import pytest

from flaketui.readers.paths import load
from tests.readers.samples import junit, outcomes, zipped
from tests.remote.server import TOKEN, fake_github, forget_github
from tests.support import git, needs_git, write
from tests.terminal import needs_tmux, terminal

GREEN = {"conclusion": "success"}
TRUNK = {"head_branch": "trunk"}
LOG = zipped({"build.log": "no compiler"})


def reports(**cases):
    return zipped({"junit.xml": junit('timestamp="2020-01-01T00:00:00.5"', **cases)})


def days_ago(days):
    """GitHub's artifacts expire by the real clock."""
    return f"{datetime.now(UTC) - timedelta(days):%Y-%m-%dT%H:%M:%SZ}"


@pytest.fixture(autouse=True)
def github(monkeypatch):
    forget_github(monkeypatch, os.environ)
    with fake_github() as server:
        monkeypatch.setenv("GITHUB_API_URL", server.api)
        monkeypatch.setenv("GH_TOKEN", TOKEN)
        monkeypatch.setenv("GH_REPO", "acme/shop")
        monkeypatch.setattr("flaketui.remote.github.BACKOFF_SECONDS", 0)
        yield server


@pytest.fixture
def pull(flaketui):
    def into_out(*arguments, exit_code=0):
        result = flaketui("pull", *arguments, "--into", "out")
        assert result.exit_code == exit_code, result.stderr
        assert TOKEN not in result.output
        return result.stderr

    return into_out


@needs_git
def test_the_latest_failed_run_of_this_branch_with_a_report_is_pulled(github, pull, monkeypatch):
    monkeypatch.delenv("GH_REPO")
    git("init", "--initial-branch", "feature")
    git("remote", "add", "origin", "git@github.com:acme/shop.git")
    github.add_run(1, {"junit": reports(old="F")})
    github.add_run(2, {"junit": reports(a="F"), "site": zipped({"index.html": "hi"})}, head_sha="c")
    github.add_run(3, {}, name="Lint", workflow_id=2, head_sha="c")
    github.add_run(4, {"junit": reports(other="F")}, **TRUNK)
    pull()
    loaded = load(["out"])
    assert (outcomes(loaded), loaded.warnings) == ({"s::a": "F"}, [])


def test_matrix_jobs_become_variants_and_the_folder_keeps_the_run_s_facts(github, pull):
    names = {"junit-mac-1": "aP", "junit-mac-2": "bP", "junit-pc-1": "aF", "junit-pc-2": "bP"}
    github.add_run(7, {name: reports(**{case: mark}) for name, (case, mark) in names.items()})
    pull("https://github.com/acme/shop/actions/runs/7/job/9?pr=1")
    shutil.move("out", "moved")
    for path in ("moved", "moved/build/*.zip", shutil.make_archive("all", "zip", "moved")):
        loaded = load([path])
        expected = {"s::a (mac)": "P", "s::b (mac)": "P", "s::a (pc)": "F", "s::b (pc)": "P"}
        assert outcomes(loaded) == expected
        facts = {(run.name, run.commit[-2:], run.time.day) for run in loaded.results.runs}
        assert facts == {("CI 7", "a7", 7)}


def test_history_is_the_earlier_runs_of_that_workflow_on_the_default_branch(github, pull):
    for number in (1, 2, 3, 12):
        github.add_run(number, {"junit": reports(a="P")}, **TRUNK, **GREEN)
    github.add_run(4, {"junit": None}, **TRUNK)
    for number, odd in enumerate(
        [{"workflow_id": 2}, {"event": "pull_request"}, {"conclusion": "cancelled"}], 5
    ):
        github.add_run(number, {"junit": reports(a="F")}, **TRUNK, **odd)
    github.add_run(9, {"junit": reports(a="F")}, **TRUNK)
    assert '2 runs of "trunk". 1 more had no report left' in pull("9", "--history", "3")
    history = load(["out/history"])
    assert [(run.commit[-1], run.time.day) for run in history.results.runs] == [("2", 2), ("3", 3)]
    assert (outcomes(history), outcomes(load(["out/build"]))) == ({"s::a": "PP"}, {"s::a": "F"})


def test_a_run_that_the_search_index_lacks_is_still_the_latest(github, pull):
    github.add_run(1, {"junit": reports(old="F")})
    github.add_run(2, {"junit": reports(a="P")}, **TRUNK, **GREEN)
    github.add_run(3, {"junit": reports(new="F")})
    github.unindexed = {2, 3}
    pull("--branch", "feature", "--history", "1")
    assert outcomes(load(["out"])) == {"s::new": "F", "s::a": "P"}


def test_history_is_found_beyond_the_end_of_a_filtered_list(github, pull, monkeypatch):
    github.search_limit = 3
    monkeypatch.setattr("flaketui.remote.github._MAX_SEARCH_RESULTS", 3)
    for number in range(1, 20):
        workflow = 1 if number < 7 or number > 10 else 2
        github.add_run(number, {"junit": reports(a="P")}, **TRUNK, **GREEN, workflow_id=workflow)
    pull("11", "--history", "5")
    assert sorted(os.listdir("out/history")) == ["2", "3", "4", "5", "6"]


@needs_git
@pytest.mark.parametrize(("origin", "pulled"), [("acme/shop", "s::ours"), ("Me/shop", "s::mine")])
def test_a_stranger_s_branch_of_the_same_name_is_not_pulled(github, pull, origin, pulled):
    git("init", "--initial-branch", "feature")
    git("remote", "add", "origin", f"git@github.com:{origin}.git")
    github.add_run(1, {"junit": reports(ours="F")})
    forks = {"mine": {"full_name": "me/shop"}, "theirs": {"full_name": "x/shop"}, "deleted": None}
    for number, (name, fork) in enumerate(forks.items(), 2):
        artifacts = {"junit": reports(**{name: "F"})}
        github.add_run(number, artifacts, event="pull_request", head_repository=fork)
    pull()
    assert outcomes(load(["out"])) == {pulled: "F"}


def job(name, upload="success", **facts):
    steps = [{"name": "Test", "conclusion": "success"}, {"name": "Keep", "conclusion": upload}]
    return {"name": name, "conclusion": "success", "steps": steps} | facts


@pytest.mark.parametrize(
    ("other_job", "exit_code"),
    [
        (job("test (pc, 3.12)"), 3),
        (job("test (pc, 3.12)", "skipped", conclusion="failure"), 3),
        (job("test (pc, 3.12)", "skipped"), 0),
        (job("test (pc, 3.12)", conclusion="skipped"), 0),
        (job("lint (pc, 3.12)"), 0),
    ],
)
def test_a_matrix_job_whose_report_is_not_listed_is_a_gap(
    github, pull, flaketui, other_job, exit_code
):
    github.add_run(1, {"junit-mac-3.12": reports(a="P")}, **GREEN)
    github.jobs[1] = [job("test (mac, 3.12)"), other_job]
    assert ("job test (pc, 3.12)" in pull("1")) == (exit_code == 3)
    assert flaketui("gate", "out").exit_code == exit_code


@pytest.mark.parametrize(("days_kept", "exit_code"), [(3, 3), (30, 0)])
def test_a_newer_run_shows_which_artifacts_have_expired(
    github, pull, flaketui, days_kept, exit_code
):
    github.add_run(1, {"unit": reports(a="P")}, **GREEN, created_at=days_ago(10))
    github.add_run(2, {"unit": LOG, "e2e": LOG}, **GREEN, created_at=days_ago(0))
    for artifact, days in zip(github.artifacts[2], (90, days_kept), strict=True):
        artifact |= {"created_at": days_ago(0), "expires_at": days_ago(-days)}
    assert ("e2e expired" in pull("1")) == (exit_code == 3)
    assert flaketui("gate", "out").exit_code == exit_code


def test_an_old_run_without_artifacts_is_not_told_to_add_an_upload_step(github, pull):
    github.add_run(1, {}, created_at=days_ago(100))
    said = pull("1", exit_code=2)
    assert ("retention-days" in said, "upload-artifact" in said) == (True, False)


def test_downloads_are_cached_and_never_carry_the_token(github, pull):
    github.add_run(1, {"junit": reports(a="F")})
    pull("1")
    github.artifacts[1][0]["expired"] = True
    pull("1")
    assert [headers["Authorization"] for headers in github.blob_headers] == [None]
    assert outcomes(load(["out"])) == {"s::a": "F"}


def test_the_cache_drops_runs_that_have_not_been_pulled_for_a_month(github, pull):
    for number in (1, 2, 3):
        github.add_run(number, {"junit": reports(a="F")})
    pull("1")
    pull("2")
    [old] = platformdirs.user_cache_path("flaketui").glob("pulls/*/1")
    os.utime(old, (0, 0))
    pull("3")
    assert sorted(os.listdir(old.parent)) == ["2", "3"]


def test_a_re_run_adds_retries_and_loses_no_failure_that_was_pulled(github, pull):
    github.add_run(1, {"junit": reports(a="F")})
    pull("1")
    github.runs[0] |= {"run_attempt": 2} | GREEN
    github.artifacts[1].clear()
    github.add_artifact(1, "junit", reports(a="P"))
    assert "Pull before you re-run" in pull("1")
    [trials] = load(["out"]).results.cases.values()
    assert (trials.outcomes, trials.origins) == (b"FP", b"pr")


def test_a_pull_replaces_the_last_one_and_nothing_else(github, pull):
    github.add_run(1, {"junit": reports(a="P")}, **TRUNK)
    github.add_run(2, {"junit": reports(b="F")})
    pull("2", "--history", "1")
    pull("1")
    assert outcomes(load(["out"])) == {"s::a": "P"}
    mine = Path(write("out/build/mine.txt", "keep"))
    assert "not pulled" in pull("2", exit_code=2)
    assert (mine.read_text(), outcomes(load(["out"]))) == ("keep", {"s::a": "P"})


def test_an_artifact_may_be_a_bare_file_and_its_name_leads_nowhere(github, pull):
    github.add_run(
        1, {"../../j.xml": junit(a="F").encode(), "build.log": b"hello", "x.xml": b"<a/>"}
    )
    pull("1")
    loaded = load(["out"])
    assert (outcomes(loaded), loaded.unreadable) == ({"s::a": "F"}, [])
    assert (os.listdir(), os.listdir("out")) == (["out"], ["build"])


@pytest.mark.parametrize(
    ("artifacts", "facts", "said"),
    [
        ({"mac": reports(a="P"), "pc": None}, GREEN, "pc expired"),
        ({"junit-mac": reports(a="P"), "junit-pc": LOG}, GREEN, "junit-pc holds no report"),
        ({"junit-1-of-2": reports(a="P")}, GREEN, "1 of the 2 shards"),
        ({"junit": reports(a="P")}, {"conclusion": "cancelled"}, "cancelled"),
        ({"junit": reports(a="P")}, {}, "none of these reports shows why"),
    ],
    ids=range(5),
)
def test_a_build_with_reports_missing_is_not_green(github, pull, flaketui, artifacts, facts, said):
    github.add_run(1, artifacts, **facts)
    assert said in pull("1")
    result = flaketui("gate", "out", "--json", "-")
    [finding] = json.loads(result.stdout)["gate"]["findings"]
    assert (result.exit_code, said in finding["message"]) == (3, True)


@pytest.mark.parametrize(
    "failed_early",
    [
        zipped({"junit.xml": '<testsuite name="s"><error message="no class"/></testsuite>'}),
        zipped({"junit.xml": "<testsuite>"}),
        LOG,
        None,
    ],
    ids=["unloaded", "damaged", "no report", "expired"],
)
def test_a_job_keeps_its_variant_when_another_shows_no_test(github, pull, failed_early):
    github.add_run(1, {"junit-linux": reports(a="P"), "junit-windows": failed_early})
    assert "cannot be told" not in pull("1")
    assert outcomes(load(["out"]))["s::a (linux)"] == "P"


def test_where_names_do_not_show_variants_it_says_so_and_history_does(github, pull):
    github.add_run(1, {"junit-red": reports(a="P"), "junit-blue": reports(a="P")}, **TRUNK)
    github.add_run(2, {"junit-red": reports(a="F"), "junit-blue": LOG, "coverage": LOG})
    said = pull("2")
    assert ("junit-blue shows no test" in said, "No report is in coverage." in said) == (True, True)
    assert "shows no test" not in pull("2", "--history", "1")
    assert outcomes(load(["out"])) == {"s::a (red)": "FP", "s::a (blue)": "P"}


@pytest.mark.parametrize(("name", "timed"), [("all-results", ""), ("everything", 'time="0.5"')])
def test_an_artifact_that_merges_the_others_is_no_variant(github, pull, name, timed):
    jobs = {
        job: junit(a=mark).replace("<testcase", f"<testcase {timed}")
        for job, mark in (("mac", "P"), ("pc", "F"), ("bsd", "P"))
    }
    merged = zipped({f"{job}/junit.xml": xml for job, xml in jobs.items()})
    github.add_run(
        1, {job: zipped({"junit.xml": xml}) for job, xml in jobs.items()} | {name: merged}
    )
    assert f"Left out {name}" in pull("1")
    assert outcomes(load(["out"])) == {"s::a (mac)": "P", "s::a (pc)": "F", "s::a (bsd)": "P"}


def test_the_gate_is_pointed_to_the_build_and_finds_it_in_the_whole_folder_too(
    github, pull, flaketui
):
    github.add_run(1, {"junit": reports(a="F")}, **TRUNK)
    github.add_run(2, {"junit": reports(a="P")}, **GREEN)
    hint = pull("2", "--history", "1").splitlines()[-1].removeprefix("To rule on it: ")
    apart, whole = flaketui(*shlex.split(hint)[1:]), flaketui("gate", "out")
    assert (apart.exit_code, whole.exit_code) == (0, 0)
    assert flaketui("gate", "out", "--pooled").exit_code == 1


def test_artifacts_can_be_chosen_and_a_huge_one_must_be(github, pull, flaketui):
    github.add_run(1, {"junit": reports(a="P"), "coverage": None}, **GREEN)
    github.artifacts[1][0]["size_in_bytes"] = 1 << 30
    pull("1", exit_code=2)
    pull("1", "--artifact", "j*")
    assert flaketui("gate", "out").exit_code == 0


def test_an_artifact_of_packages_leaves_the_build_green(github, pull, flaketui):
    github.add_run(1, {"junit": reports(a="P"), "dist": zipped({"shop.tar.gz": "x"})}, **GREEN)
    pull("1")
    assert flaketui("gate", "out").exit_code == 0


def test_a_damaged_report_is_pulled_so_that_the_gate_names_it(github, pull, flaketui):
    github.add_run(1, {"mac": reports(a="P"), "pc": zipped({"junit.xml": "<testsuite>"})})
    pull("1")
    result = flaketui("gate", "out")
    assert (result.exit_code, "pc.zip" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("artifacts", "arguments", "said"),
    [
        ({}, ["1"], "actions/upload-artifact"),
        ({"site": zipped({"a.html": ""})}, ["1"], "no test report in site"),
        ({"junit": None}, ["1"], "retention-days"),
        ({}, ["2"], "Check the repository and the run"),
        ({}, ["--branch", "calm"], "no failed run"),
        ({}, [], "no branch is checked out"),
        ({}, ["yesterday"], "is not a run"),
        ({}, ["1", "--repo", "acme/.."], "OWNER/NAME"),
    ],
    ids=range(8),
)
def test_when_there_is_nothing_to_pull_it_says_what_to_do(github, pull, artifacts, arguments, said):
    github.add_run(1, artifacts, created_at=days_ago(0))
    assert said in pull(*arguments, exit_code=2)
    assert os.listdir() == []


@pytest.mark.parametrize(("token", "said"), [("", "Set GH_TOKEN"), ("old", "wrong or has expired")])
def test_a_missing_or_stale_token_is_named(github, pull, monkeypatch, token, said):
    monkeypatch.setenv("GH_TOKEN", token)
    monkeypatch.setenv("PATH", "")
    assert said in pull("1", exit_code=2)


@pytest.mark.parametrize(
    "answer",
    [
        (429, {"Retry-After": 0}, {}),
        (403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1}, {}),
        (502, {}, b"Bad gateway"),
        (200, {"Content-Length": 99}, b"{"),
    ],
)
def test_a_short_limit_or_outage_is_waited_out(github, pull, answer):
    github.add_run(1, {"junit": reports(a="F")})
    github.scripted = [answer] * 2
    pull("1")
    assert len(set(github.asked[:3])) == 1


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (
            (403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 10**6}, {}),
            "Try again in",
        ),
        ((403, {}, {"message": "Resource not accessible"}), "actions: read"),
        ((500, {}, b""), "GitHub answered 500"),
        ((200, {}, b"<html>"), "does not answer as GitHub"),
        ((200, {}, {"id": "one"}), "does not answer as GitHub"),
    ],
)
def test_a_lasting_refusal_is_explained(github, pull, answer, said):
    github.scripted = [answer] * 9
    assert said in pull("1", exit_code=2)


def test_paging_never_takes_the_token_to_another_host(github, pull):
    elsewhere = {"Link": f'<{github.blob_host}/1>; rel="next"'}
    github.scripted = [(200, elsewhere, {"workflow_runs": []})] * 2
    assert "another host" in pull("--branch", "feature", exit_code=2)
    assert github.blob_headers == []


@pytest.mark.parametrize(
    ("served", "said"), [(reports(a="P"), "digest"), (None, "expired")], ids=range(2)
)
def test_a_download_that_is_wrong_or_gone_is_not_kept(github, pull, served, said):
    github.add_run(1, {"junit": reports(a="F")})
    right, github.blobs[1000] = github.blobs[1000], served
    assert said in pull("1", exit_code=2)
    github.blobs[1000] = right
    pull("1")
    assert outcomes(load(["out"])) == {"s::a": "F"}


def test_without_a_terminal_it_asks_for_a_folder_before_it_fetches(github, flaketui):
    result = flaketui("pull", "1")
    assert (result.exit_code, "--into" in result.stderr, github.asked) == (2, True, [])


@needs_tmux
def test_the_console_opens_on_the_pulled_run(github):
    github.add_run(1, {"junit-mac": reports(login="P"), "junit-pc": reports(login="F")})
    with terminal(sys.executable, "-P", "-m", "flaketui", "pull", "1") as screen:
        shown = screen.until("Broken (1)")
        assert ("CI 1" in shown, "login (pc)" in shown) == (True, True)
        screen.send("q")
        screen.until("exited with 0")
