"""`flaketui run -- COMMAND`, with a small runner whose every run is scripted."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import entry, records, rule, saved_outcomes, write

# Its nth run is the nth word of the script: a letter for each test, or a way to go wrong.
RUNNER = """
import os, pathlib, subprocess, sys, time
report, *script = sys.argv[1:]
with open("turns", "a") as turns:
    turns.write("x")
word = script[min(os.path.getsize("turns"), len(script)) - 1]
print(os.environ.get("SAYS", "::last words"))
if word in ("hang", "leak"):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    pathlib.Path("pid.tmp").write_text(str(child.pid))
    os.rename("pid.tmp", "pid")
    time.sleep(600 * (word == "hang"))
if word == "silent":
    sys.exit(0)
letters, _, code = word.partition(":")
tests = "".join(
    f'<testcase classname="t" name="{name}">{"<failure/>" * (letter == "F")}</testcase>'
    for name, letter in zip("abc", letters)
)
report = pathlib.Path(os.environ.get("TO", report))
report.parent.mkdir(parents=True, exist_ok=True)
report.write_text("<testsuite>" + tests + "</testsuite>" * (word != "cut"))
sys.exit(int(code or "F" in letters))
"""
posix_only = pytest.mark.skipif(os.name == "nt", reason="it looks at POSIX processes")


def words(*script, to="{report}"):
    write("runner.py", RUNNER)
    return sys.executable, "-S", "runner.py", to, *script


@pytest.fixture
def run(flaketui):
    def with_script(script, *options, to="{report}", variables=()):
        runs = f"--runs={len(script.split())}"
        command = (*variables, *words(*script.split(), to=to))
        return flaketui("run", runs, "--results=results.jsonl", *options, "--", *command)

    return with_script


@pytest.mark.parametrize(
    ("script", "options", "code"),
    [("PP PP", [], 0), ("PF PP", [], 0), ("PF PP", ["--fail-on-flaky"], 1), ("PF PF", [], 1)],
)
def test_each_run_is_a_trial_of_each_test(run, script, options, code):
    assert run(script, *options).exit_code == code
    assert saved_outcomes() == {"t::a": "PP", "t::b": script[1] + script[4]}


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        ("silent", "exited 0 and left no fresh report at {report}"),
        ("cut", "cannot be read: report.xml"),
        (":0", "holds no test"),
        ("PP:2", "not in failure_exit_codes"),
        ("PP:1", "no failure in its report explains that"),
    ],
)
def test_a_run_that_goes_wrong_is_never_a_pass(run, flaketui, trouble, said):
    done = run(f"PP {trouble} PP")
    assert (done.exit_code, flaketui("gate", "results.jsonl").exit_code) == (3, 3)
    assert said in done.stderr
    assert "  | ::last words" in done.stderr
    assert saved_outcomes()["(the test command)"] == "E"


@pytest.mark.parametrize(("script", "code"), [("P", 0), ("P P", 3)])
def test_a_cached_result_is_not_taken_for_several_trials(run, script, code):
    assert run(script, variables=["SAYS=ok  \texample.com/shop\t(cached)"]).exit_code == code


def test_a_run_that_lacks_a_test_is_undecided(run):
    done = run("PP P")
    assert (done.exit_code, "lacks tests that the first one had: t::b" in done.stderr) == (3, True)


def test_a_command_that_never_reports_is_given_up(run):
    assert (run("silent " * 10).exit_code, Path("turns").read_text()) == (3, "xxx")


@pytest.mark.parametrize(
    ("to", "options"),
    [("target/surefire-reports/TEST-t.xml", []), ("odd [place]/r.xml", ["--report=odd [place]"])],
)
def test_only_a_fresh_report_counts_where_the_runner_chooses_the_place(run, to, options):
    stale = '<testsuite><testcase classname="t" name="stale"/></testsuite>'
    write(str(Path(to).with_name("TEST-old.xml")), stale)
    assert run("P silent F", *options, to=to).exit_code == 3
    assert saved_outcomes() == {"t::a": "PF", "(the test command)": "E"}


@pytest.mark.parametrize("to", ["{report}", "{report}/inside.xml", "{report}.junit"])
def test_the_place_can_be_given_in_a_variable_which_is_not_shown(run, to):
    done = run("P", to="unused", variables=[f"TO={to}", "KEY=hush"])
    assert (done.exit_code, "hush" in done.output) == (0, False)


def test_the_gate_runs_it_again_to_settle_a_floor_and_sees_what_else_fails(run):
    write("quarantine.toml", entry("t::a", floor=0.5))
    done = run("FP FF PP PP", "--gate", "--runs=1")
    assert (done.exit_code, saved_outcomes()) == (1, {"t::a": "Ffp", "t::b": "Pfp"})


def test_a_rate_rule_gets_ten_more_runs_after_one_failure(run):
    write("quarantine.toml", rule("r", ["t::a"], 0.5))
    done = run("F P", "--gate", "--runs=1")
    assert (done.exit_code, saved_outcomes()) == (0, {"t::a": "F" + "p" * 10})


def test_retries_end_when_the_command_breaks(run):
    write("quarantine.toml", entry("t::a", floor=0.1))
    assert (run("F F:2", "--gate", "--runs=1").exit_code, Path("turns").read_text()) == (3, "xx")


def test_stopping_at_an_excused_failure_is_undecided(flaketui, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    write("pytest.ini", "[pytest]\naddopts = -xq\n")
    write("test_it.py", "def test_a(): assert 0\ndef test_b(): assert 0, 'a real bug'\n")
    write("quarantine.toml", entry("test_it::test_a", floor=0))
    command = sys.executable, "-m", "pytest", "--junitxml={report}"
    done = flaketui("run", "--runs=1", "--gate", "--json=-", "--", *command)
    rules = [finding["rule"] for finding in json.loads(done.stdout)["gate"]["findings"]]
    assert (done.exit_code, "stopped_early" in rules) == (3, True)


def test_every_field_of_a_trial_survives(flaketui):
    trial = {"case": "a", "outcome": "pass", "suite": "s", "output_tokens": 5, "cost": 0.5}
    trial |= {"scores": {"tone": 0.25}, "input": {"q": 1}, "context": ["doc"], "output": "yes"}
    copy = "import shutil, sys; shutil.copy(*sys.argv[1:])"
    command = sys.executable, "-c", copy, records([trial], "one.jsonl"), "{report}"
    flaketui("run", "--runs=1", "--results=r.jsonl", "--", *command)
    assert json.loads(Path("r.jsonl").read_text().splitlines()[1]) == trial


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
    return state.stdout.strip()[:1] in ("", "Z")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_timeout_is_an_error(run):
    done = run("hang", "--timeout=0.2")
    assert (done.exit_code, "timed out after 0.2 s" in done.stderr) == (3, True)


@posix_only
def test_what_a_run_leaves_running_is_ended(run):
    assert run("leak").exit_code == 0
    eventually(lambda: has_ended(Path("pid").read_text()))


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_being_stopped_ends_the_whole_group_and_is_not_green(flaketui, name):
    command = [sys.executable, "-m", "flaketui", "run", "--results=r.jsonl", "--"]
    with subprocess.Popen(
        [*command, *words("P", "hang")],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        eventually(Path("pid").exists)
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == 3
    eventually(lambda: has_ended(Path("pid").read_text()))
    assert flaketui("gate", "r.jsonl").exit_code == 3


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "give either a SUITE, or --"),
        (["--"], "give either a SUITE, or --"),
        (["suite.toml", "--", "pytest"], "give either a SUITE, or --"),
        (["go", "test"], "put -- before a test command"),
        (["--", "not-installed-anywhere"], "not-installed-anywhere: no such program"),
        (["--", "pytest -x"], "without quotes around the whole"),
        (["--shard=1/2", "--", "pytest"], "--shard is only for a suite"),
        (["suite.toml", "--report=x"], "--report is only for a test command"),
        (["suite.toml", "--results=out/"], "Name a file"),
        (["suite.toml", "--base=main"], "Add --gate"),
        (["--results=runner.py", "--", sys.executable], "this already exists"),
    ],
)
def test_what_is_unusable_is_refused(flaketui, arguments, said):
    words()
    done = flaketui("run", *arguments)
    assert (done.exit_code, said in done.stderr) == (2, True), done.stderr
