"""Files that users have stored must open whole in every later release. Never edit the samples."""

import json
from datetime import date
from pathlib import Path

from flaketui.history.shared_ref import SharedRef
from flaketui.invocation import open_workspace
from flaketui.model.baseline import Accepted, MetricNoise, RunNoise
from flaketui.model.policy import Entry, Policy, Rule
from flaketui.model.trial import Design
from flaketui.store.git.repo import Repo
from flaketui.store.pulled import PulledArtifact, parse_pulled
from flaketui.store.runs import Recipe, RunStore
from flaketui.store.settings import (
    RerunCommand,
    read_repo_recipe,
    read_rerun_command,
    read_user_settings,
    user_settings_path,
)
from flaketui.tui.keys import Keymap
from flaketui.workspace import GateOptions
from tests.history.builds import go_to_machine, new_remote, run
from tests.support import ROOT, needs_git, write

SAMPLES = ROOT / "tests" / "formats"


def test_quarantine_version_2():
    policy = open_workspace([], GateOptions(SAMPLES / "quarantine-2.toml")).ruling.policy
    entry = policy.quarantine["tests.test_cart::test_total"]
    assert (entry.variants, entry.suite) == (("", "linux"), ("checkout",))
    assert entry.fails_with == ("TimeoutError", "No reply in #")


def test_quarantine_version_1():
    policy = open_workspace([], GateOptions(SAMPLES / "quarantine-1.toml", "pr")).ruling.policy
    entry = Entry(
        "cite_source",
        owner="@search-team",
        reason="Drops the citation when two documents tie",
        added=date(2026, 11, 1),
        renewed=date(2026, 12, 20),
        expires=date(2027, 1, 19),
        floor=0.39,
        passes=7,
        trials=10,
        variants=("linux",),
        issue="https://example.com/tickets/ties",
    )
    rules = (
        Rule("safety", ("safety/*",), ("not_contains",), invariant=True),
        Rule("style", ("style/*",), min_pass_rate=0.8),
    )
    assert policy == Policy(
        false_alarm_rate=0.01,
        slack=0.05,
        max_error_rate=0.3,
        max_quarantine_days=60,
        failure_exit_codes=(1,),
        infrastructure=("ECONNRESET",),
        expect=("linux",),
        set="smoke",
        runs=8,
        rules=rules,
        quarantine={"cite_source": entry},
    )


def test_trial_records_version_1():
    workspace = open_workspace([str(SAMPLES / "trials-1.jsonl")], GateOptions())
    [case], [run] = workspace.ruling.verdicts, workspace.loaded.results.runs
    assert (case.key, case.outcomes, case.trials.origins) == (
        ("cite_source", "linux", "support_bot"),
        b"PFEP",
        b"pppm",
    )
    assert (case.hash, case.trials.file, case.trials.durations[2]) == (
        "5b1f0c7a9d3e2f48",
        "cases.json",
        30,
    )
    failed = case.trials.trial(1)
    assert (failed.output, failed.message, failed.checks) == (
        "A month.",
        'contains: lacks "[doc-7]"',
        {"contains": False},
    )
    assert (run.suite, run.commit[:4], run.time.hour, run.incomplete) == (
        "support_bot",
        "0123",
        10,
        None,
    )


def test_baseline_version_1():
    baseline = open_workspace([], GateOptions(baseline=SAMPLES / "baseline-1.json")).ruling.baseline
    assert baseline.cases == {
        ("cite_source", "", ""): Accepted(
            27, 30, "5b1f0c7a9d3e2f48", "0123abcd", "model-1", "judge-1", "30 days [doc-7]."
        ),
        ("tone", "linux", ""): Accepted(0, 10, None, None, "model-2", "judge-1"),
    }
    assert baseline.digest == "9d23b7f79b76ab14"  # adaptive runs have stored it


def test_baseline_version_2():
    baseline = open_workspace([], GateOptions(baseline=SAMPLES / "baseline-2.json")).ruling.baseline
    cited, tone = baseline.cases.values()
    assert {name: list(values) for name, values in cited.metrics.items()} == {
        "duration": [0.81, 0.9, 2.125],
        "score": [0.25, 1, 1],
    }
    assert (cited.run_noise, cited.prompting.system) == (RunNoise(30, 0.21), "Be brief.")
    assert cited.metric_noise == (MetricNoise("duration", 30, 0.15),)
    assert tone == Accepted(10, 10, None, "0123abcd", "model-1")


def test_settings_version_1():
    write(user_settings_path(), (SAMPLES / "settings-1.toml").read_bytes())
    write("flaketui.toml", (SAMPLES / "flaketui-1.toml").read_bytes())
    settings, recipe = read_user_settings(), read_repo_recipe(Repo.around(Path.cwd()))
    assert settings.theme == "flaketui-light"
    assert Keymap(settings).overrides == {"quarantine": "X", "write": "w,ctrl+s"}
    assert (Path(recipe.suite), recipe.provider) == (
        Path.cwd() / "evals" / "cases.json",
        "my_bot:answer",
    )


def test_pulled_run_version_1():
    pulled = parse_pulled((SAMPLES / "pull-1.json").read_bytes(), SAMPLES)
    assert (pulled.name, pulled.commit[:4], pulled.time.hour, pulled.incomplete) == (
        "CI 7",
        "0123",
        10,
        "an artifact has expired",
    )
    assert pulled.artifacts == {
        "11-junit-linux.zip": PulledArtifact(11, "junit-linux", "linux", retry=True)
    }


def test_an_adaptive_run_version_1():
    [run] = open_workspace([str(SAMPLES / "adaptive-1.jsonl")], GateOptions()).loaded.results.runs
    assert (run.design, run.incomplete) == (Design(3, 20, 0.3, "0123456789abcdef"), None)


def test_stored_run_version_1():
    store = RunStore(Repo.around(Path.cwd()))
    write(store.folder / "recipes" / "run.json", (SAMPLES / "recipe-1.json").read_bytes())
    assert store.recipes() == [
        Recipe("/repo/cases.json", "my_bot:answer", "/repo", "/repo/results.jsonl")
    ]


def test_test_runs_version_1():
    repo = Repo.around(Path.cwd())
    store = RunStore(repo)
    write(store.folder / "test-recipes/run.json", (SAMPLES / "recipe-1-tests.json").read_bytes())
    write("flaketui.toml", (SAMPLES / "flaketui-1-rerun.toml").read_bytes())
    assert store.recipes() == [Recipe("pytest", "", "/repo", "/repo/r.jsonl", is_of_tests=True)]
    words = ("node", "--test", "--test-name-pattern=^{name_regex}$")
    assert read_rerun_command(repo) == RerunCommand(words, repo.root, "junit.xml", 120)


def test_records_that_stop_before_a_floor_is_settled_version_1():
    loaded = open_workspace([str(SAMPLES / "trials-1-floors.jsonl")], GateOptions())
    assert loaded.ruling.verdicts.variants_of("test_a::test_q")[0].tally.fraction == "0/2"
    assert "before the floor of test_a::test_q was settled" in loaded.warnings[0]


def assert_holds_the_sample_build():
    build = {
        "run": "41",
        "time": "2026-12-01T03:17:00+00:00",
        "branch": "main",
        "commit": "0123abcd",
    }
    cited = build | {"case": "cite_source", "variant": "linux", "suite": "support", "hash": "5b1f"}
    cited |= {"file": "cases.json", "model": "model-1", "judge": "judge-1"}
    assert list(map(json.loads, run("history", "export").stdout.splitlines())) == [
        cited
        | {"outcome": "fail", "duration": 0.5, "checks": {"contains": False}, "score": 0.25}
        | {"scores": {"tone": 4}, "input_tokens": 120, "output_tokens": 9, "cost": 0.002},
        cited | {"outcome": "pass", "origin": "retry"},
        build
        | {"case": "test_total", "suite": "support", "outcome": "error", "error_kind": "timeout"}
        | {"failure_type": "TimeoutError", "message": "No reply in #"},
    ]


def test_history_store_version_1():
    write(
        RunStore(Repo.around(Path.cwd())).history_path, (SAMPLES / "history-1.sqlite").read_bytes()
    )
    assert_holds_the_sample_build()


@needs_git
def test_history_upload_version_1(tmp_path):
    ref = SharedRef(Repo.around(go_to_machine(Path.cwd(), new_remote(tmp_path))), "origin")
    sample = (SAMPLES / "upload-1.json.gz").read_bytes()
    ref.push(ref.commit(None, {f"2026-12/01/{'0' * 32}.json.gz": sample}))
    run("history", "sync")
    assert_holds_the_sample_build()
