import itertools
from pathlib import Path

import pytest

from tests.runner.model_server import refuses, says
from tests.runner.suites import a_case, saved, suite
from tests.support import write


@pytest.fixture
def reuse(flaketui, server):
    """Runs against a model that never gives the same answer twice."""
    answers, files = itertools.count(), itertools.count()
    server.plays(lambda handler: says(f"yes {next(answers)}")(handler))

    def run(*options):
        name = f"{next(files)}.jsonl"
        flaketui("run", "suite.json", "--reuse", "--results", name, *options)
        return saved(name)

    return run


def reused(trials):
    return sum(trial.get("reused", False) for trial in trials)


def test_no_answer_is_ever_two_trials_however_often_it_is_copied(reuse, server):
    suite()
    for runs, kept in ((3, 0), (2, 2), (5, 3), (1, 1), (8, 5)):
        trials = reuse("--runs", str(runs))
        assert (len({trial["output"] for trial in trials}), reused(trials)) == (runs, kept)
    Path("0.jsonl").unlink()
    assert len({trial["output"] for trial in reuse("--runs", "9")}) == len(server.seen) == 9


def test_resuming_does_not_reuse_an_answer_again(reuse, flaketui):
    suite(runs=3)
    reuse()
    reuse("--runs", "5")
    write("1.jsonl", b"".join(Path("1.jsonl").read_bytes().splitlines(keepends=True)[:3]))
    flaketui("run", "suite.json", "--runs", "5", "--results", "1.jsonl", "--reuse", "--resume")
    trials = saved("1.jsonl")
    assert (len({trial["output"] for trial in trials}), reused(trials)) == (5, 3)


def test_only_the_edited_case_is_run_again(reuse):
    suite("a", "b", runs=2)
    reuse()
    suite("a", a_case("b") | {"prompt": "other"}, runs=2, timeout=50, concurrency=2)
    assert [trial["case"] for trial in reuse() if not trial.get("reused")] == ["b", "b"]


@pytest.mark.parametrize(
    "change",
    [
        {"system": "Hi"},
        {"params": {"temperature": 0}},
        {"provider": "openai/large"},
        {"http": {"headers": {"X-Flavour": "b"}}},
    ],
)
def test_other_settings_reuse_nothing(reuse, change):
    suite()
    reuse()
    suite(**change)
    assert reused(reuse()) == 0


def test_a_watched_file_counts_and_a_new_key_does_not(reuse, monkeypatch, flaketui):
    suite(watch=["docs/**/*.md"])
    assert '"docs/**/*.md" matches no file' in flaketui("run", "suite.json").stderr
    write("docs/a/b.md", "one")
    reuse()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-another-key")
    assert reused(reuse()) == 1
    write("docs/a/b.md", "two")
    assert reused(reuse()) == 0


def test_failures_are_kept_and_errors_are_not(reuse, server, flaketui):
    suite(runs=2, concurrency=1)
    server.plays(says("no"), refuses(400), says())
    reuse()
    result = flaketui("run", "suite.json", "--reuse", "--results", "r.jsonl")
    assert [trial["outcome"] for trial in saved()] == ["fail", "pass"]
    assert "1 reused, 1 call" in result.stderr
    assert "Used 10 input" in result.stderr


@pytest.mark.parametrize("changed", ["logic.py", "prompt.txt"])
def test_a_change_behind_the_provider_ends_reuse_and_watch_narrows_that(reuse, changed):
    write("bot.py", "import logic\ndef answer(prompt): return logic.Y + open('prompt.txt').read()")
    write("logic.py", "Y = 'y'")
    write("prompt.txt", "es")
    suite(provider="bot:answer")
    assert (reused(reuse()), reused(reuse())) == (0, 1)
    write(changed, "Y = 'broken'")
    assert [trial["outcome"] for trial in reuse()] == ["fail"]

    suite(provider="bot:answer", watch=[changed])
    reuse()
    write("notes.txt", "")
    assert reused(reuse()) == 1
    write("bot.py", "def answer(prompt): return 'yes'")
    assert reused(reuse()) == 0


def test_code_beside_a_suite_outside_the_project_counts(flaketui):
    write("../evals/bot.py", "from logic import answer")
    Path(suite(provider="bot:answer")).rename("../evals/suite.json")
    for word, code in (("yes", 0), ("no", 1)):
        write("../evals/logic.py", f"def answer(prompt): return '{word}'")
        assert flaketui("run", "../evals/suite.json", "--reuse").exit_code == code


def test_nothing_is_reused_where_changes_cannot_be_seen(reuse, monkeypatch):
    monkeypatch.setattr("flaketui.runner.project_files._MOST_FILES_TO_WALK", 0)
    write("data/one", "")
    suite()
    assert (reused(reuse()), reused(reuse())) == (0, 0)
