import json
import os
import shutil
import sys

import pytest

from tests.remote.server import fake_github, forget_github
from tests.runner.model_server import KEY, says, serving
from tests.scaffold.actions import Actions
from tests.support import entry, git, needs_git, write

pytestmark = [
    needs_git,
    pytest.mark.skipif(
        sys.platform != "linux" or not shutil.which("bash"), reason="the workflows run on Linux"
    ),
]

slow = pytest.mark.skipif(not os.environ.get("FLAKETUI_SLOW"), reason="FLAKETUI_SLOW is not set")

GOOD = json.dumps({"days": "30 days", "delivery": "3 to 5"})


@pytest.fixture
def github(monkeypatch):
    forget_github(monkeypatch, os.environ)
    git("init", "-q", "-b", "trunk")
    with fake_github() as server:
        yield server


@pytest.fixture
def model(monkeypatch):
    with serving() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        server.plays(says(GOOD))
        yield server


def commit():
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", "Change")


TESTS = """
import os, pathlib, sys
seen = pathlib.Path(os.environ["RUNNER_TEMP"], "seen")
fails = os.environ["TROUBLE"] == "collapse" or not seen.exists()
seen.touch()
cases = f'<testcase name="a"/><testcase name="q">{"<failure/>" * fails}</testcase>'
pathlib.Path(sys.argv[1]).write_text(f'<testsuite name="s">{cases}</testsuite>')
sys.exit(fails or os.environ["TROUBLE"] == "low coverage")
"""


@pytest.mark.parametrize(
    ("trouble", "failed"), [("noise", []), ("collapse", ["Gate"]), ("low coverage", ["Gate"])]
)
def test_any_command_s_quarantined_tests_are_retried(
    flaketui, github, tmp_path, monkeypatch, trouble, failed
):
    monkeypatch.setenv("TROUBLE", trouble)
    write("tests.py", TESTS)
    write("quarantine.toml", entry("s::q", floor=0.8))
    flaketui("init", "--", "python", "-S", "tests.py", "{report}")
    commit()
    actions = Actions(github, tmp_path)
    actions.start(1, "push")
    job = actions.play("tests")
    assert job.failed == failed, job.log


def test_a_quarantined_pytest_failure_hides_no_other_reason_to_fail(flaketui, github, tmp_path):
    write("test_it.py", "def test_a():\n    pass\ndef test_q():\n    assert False\n")
    write("quarantine.toml", entry("test_it::test_q", floor=0))
    flaketui("init")
    actions = Actions(github, tmp_path)
    fails_the_run = "def pytest_unconfigure():\n    raise SystemExit(1)\n"
    for run, (conftest, failed) in enumerate([("", []), (fails_the_run, ["Gate"])], 1):
        write("conftest.py", conftest)
        commit()
        actions.start(run, "push")
        job = actions.play("tests")
        assert job.failed == failed, job.log


def test_the_default_branch_writes_the_history_and_a_pull_request_reads_it(
    flaketui, github, tmp_path
):
    report = """<testsuite name='s'><testcase name='a'/></testsuite>"""
    flaketui("init", "--", "sh", "-c", f'echo "{report}" > "$0"', "{report}")
    commit()
    commit()
    actions = Actions(github, tmp_path)
    jobs = actions.workflow["jobs"]
    writers = [name for name in jobs if "write" in jobs[name].get("permissions", {}).values()]
    assert (writers, actions.workflow["permissions"]["contents"]) == (["history"], "read")
    actions.start(1, "push")
    for name in "tests", "history":
        job = actions.play(name)
        assert job.failed == [], job.log
    actions.start(2, "pull_request", "feature")
    job = actions.play("tests")
    assert "1 stored build of trunk" in job.summary, job.log
    assert actions.play("history") is None


def test_a_re_run_clears_an_attempt_that_crashed(flaketui, github, tmp_path):
    report = """<testsuite name='s'><testcase name='a'/></testsuite>"""
    script = f'[ "$GITHUB_RUN_ATTEMPT" = 1 ] && exit 137; echo "{report}" > "$0"'
    flaketui("init", "--", "sh", "-c", script, "{report}")
    commit()
    actions = Actions(github, tmp_path)
    for failed in ["Gate"], []:
        actions.start(1, "push")
        job = actions.play("tests")
        assert job.failed == failed, job.log


@pytest.mark.parametrize("host", ["github.com", "git.example.com"])
def test_a_re_run_does_not_forget_a_red_test(flaketui, github, tmp_path, host):
    git("remote", "add", "origin", f"https://{host}/acme/shop")  # init reads it; nothing calls it
    write(
        "tests/test_cart.py",
        "import os\ndef test_sum():\n    assert os.environ['GITHUB_RUN_ATTEMPT'] != '1'\n",
    )
    flaketui("init")
    commit()
    commit()
    actions = Actions(github, tmp_path)
    actions.start(1, "pull_request", "feature")
    first = actions.play("tests")
    assert first.failed == ["Gate"], first.log
    assert first.summary.count("## RED") == 1
    assert "file=tests/test_cart.py" in first.log

    github.artifacts[1].clear()  # as re-running all jobs can
    actions.start(1, "pull_request")
    second = actions.play("tests")
    assert second.failed == ["Gate"], second.log
    assert "flaky, passed 1/2" in second.log
    assert actions.play("review") is None


@slow
def test_a_pull_request_reuses_trials_and_shows_what_it_loosens(flaketui, github, model, tmp_path):
    flaketui("init")
    commit()
    with open("quarantine.toml", "a") as policy:
        policy.write("[policy.rules.lax]\ncases = ['returns']\nmin_pass_rate = 0.1\n")
    commit()
    actions = Actions(github, tmp_path, OPENAI_API_KEY=KEY)
    for run, trials, calls in ((1, 8, 24), (2, 8, 24), (2, 16, 48)):
        actions.start(run, "pull_request", "feature")
        job = actions.play("pull-request")
        assert job.failed == [], job.log
        assert f"3 cases × {trials} trials" in job.summary
        assert "Looser than at HEAD^" in job.summary
        assert len(model.seen) == calls


@slow
def test_the_night_gates_all_shards_and_the_week_proposes_a_baseline(
    flaketui, github, model, tmp_path
):
    flaketui("init")
    write("evals/labels.jsonl", '{"id": "a", "human": true, "judge": true}')
    with open("quarantine.toml", "a") as policy:
        policy.write(entry("delivery", added="2020-01-01", expires="2020-01-31"))
    commit()
    model.plays(says(json.dumps({"days": "30 days"})))
    actions = Actions(github, tmp_path, OPENAI_API_KEY=KEY)
    actions.start(1, "workflow_dispatch")
    assert [actions.play("nightly", shard).failed for shard in (1, 2)] == [[], []]
    gate = actions.play("nightly-gate")
    assert gate.failed == ["Gate"], gate.log
    assert "4 cases × 30 trials: 1 broken" in gate.log
    stored = actions.play("history")
    assert stored.failed == [], stored.log
    weekly = actions.play("weekly")
    assert "1 build from" in weekly.summary
    assert weekly.failed == ["Audit the quarantine"], weekly.log
    assert sorted(os.listdir(weekly.work / "flaketui-review")) == [
        *("audit.json", "audit.md", "flaketui-baseline.json", "health.md", "judge.json")
    ]
