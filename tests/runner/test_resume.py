import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.runner.model_server import hangs, refuses, says
from tests.runner.suites import RUN, a_case, saved, suite
from tests.support import git, needs_git, write

posix_only = pytest.mark.skipif(os.name == "nt", reason="signals and limits are POSIX's")


def started(*arguments, **options):
    command = [sys.executable, "-P", "-m", "flaketui", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def trials_of_each(name="r.jsonl"):
    return Counter(trial["case"] for trial in saved(name))


def test_killed_again_and_again_it_repeats_only_the_calls_in_flight(flaketui, server):
    suite(*"abc", runs=10, concurrency=4)
    for answered in (0, 7, 11):
        in_all = len(server.seen) + answered + 4
        server.plays(*[says()] * answered, hangs)
        with started(*RUN, "--resume") as process:
            try:
                server.wait_for_requests(in_all)
                refusal = flaketui(*RUN, "--resume").stderr
            finally:
                process.kill()
        assert "another run is writing it" in refusal
        assert flaketui("gate", "r.jsonl").exit_code == 3
    server.plays(says())
    assert "18 already saved, 12 calls" in flaketui(*RUN, "--resume").stderr
    assert trials_of_each() == dict.fromkeys("abc", 10)
    assert (len(server.seen), flaketui("gate", "r.jsonl").exit_code) == (30 + 3 * 4, 0)


def test_cut_at_any_point_it_ends_with_exactly_n_trials(flaketui):
    write("bot.py", "def answer(prompt): return 'yes é'")
    suite("a", "b", provider="bot:answer", runs=2)
    flaketui(*RUN)
    whole = Path("r.jsonl").read_bytes()
    ends = [at + 1 for at, byte in enumerate(whole) if byte == ord("\n")]
    for cut in {
        0,
        5,
        whole.index("é".encode()) + 1,
        *(end - back for end in ends for back in (0, 1, 40)),
    }:
        write("r.jsonl", whole[:cut])
        kept = max(0, whole.count(b"\n", 0, cut) - 1)
        assert f"{4 - kept} call" in flaketui(*RUN, "--resume").stderr
        assert trials_of_each() == {"a": 2, "b": 2}
        assert not kept or Path("r.jsonl").read_bytes().startswith(whole[: ends[kept]])


@posix_only
def test_ctrl_c_reports_what_it_has_and_is_undecided(server):
    suite(runs=5, concurrency=1)
    server.plays(says(), says(), hangs)
    with started(*RUN, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        server.wait_for_requests(3)
        process.send_signal(signal.SIGINT)
        report, said = process.communicate(timeout=60)
    assert (process.returncode, b"2/2" in report) == (3, True)
    assert b"--resume" in said
    assert b"Traceback" not in said


@posix_only
def test_a_full_disk_stops_the_calls_and_loses_nothing(flaketui, server):
    import resource

    suite(runs=100, concurrency=1)
    with started(
        *RUN,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    ) as process:
        _, said = process.communicate(timeout=60)
    assert (process.returncode, b"r.jsonl: cannot write it" in said) == (2, True)
    assert flaketui("gate", "r.jsonl").exit_code == 3
    assert flaketui(*RUN, "--resume").exit_code == 0
    assert (trials_of_each(), len(server.seen)) == ({"a": 100}, 101)


def test_a_stored_run_is_resumed_without_naming_it(flaketui, server):
    suite(runs=5, concurrency=1)
    server.plays(says(), says(), refuses(402), says())
    assert flaketui("run", "suite.json").exit_code == 2
    result = flaketui("run", "suite.json", "--resume")
    assert (result.exit_code, "5/5" in result.stdout, len(server.seen)) == (0, True, 6)


@pytest.mark.parametrize(
    ("change", "options", "said"),
    [
        (lambda: suite("a", a_case("b", equals="no"), watch="data"), [], "cases have changed"),
        (lambda: suite("a", "b", watch="data", system="Hi"), [], "settings"),
        (lambda: write("data/new.txt", ""), [], "watched file"),
        (lambda: None, ["--provider", "openai/large"], "the provider"),
        (lambda: None, ["--runs", "3"], "Add --runs 1"),
        (lambda: None, ["--case", "a"], "started with every case"),
        (lambda: write("r.jsonl", "my notes"), [], "not a results file"),
    ],
)
def test_resume_refuses_what_has_changed(flaketui, change, options, said):
    write("data/old.txt", "")
    suite("a", "b", watch="data")
    flaketui(*RUN)
    change()
    before = Path("r.jsonl").read_bytes()
    result = flaketui(*RUN, "--resume", *options)
    assert (result.exit_code, Path("r.jsonl").read_bytes()) == (2, before)
    assert said in result.stderr


@needs_git
def test_resume_does_not_credit_a_commit_with_another_s_trials(flaketui):
    suite()
    git("init", "--quiet")
    git("commit", "--allow-empty", "-m", "one")
    flaketui(*RUN)
    git("commit", "--allow-empty", "-m", "two")
    assert "its trials are of commit" in flaketui(*RUN, "--resume").stderr


def test_resume_refuses_changed_code_but_not_a_log_that_the_run_wrote(flaketui):
    write("bot.py", "from logic import answer")
    write("logic.py", "def answer(prompt):\n open('calls.log', 'a').write('x')\n return 'yes'")
    suite(provider="bot:answer")
    flaketui(*RUN)
    assert flaketui(*RUN, "--resume").exit_code == 0
    write("logic.py", "def answer(prompt): return 'no'")
    assert flaketui(*RUN, "--resume").exit_code == 2
