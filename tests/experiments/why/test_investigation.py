"""With real processes. The search's logic is tested without them, in test_search.py."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from flaketui.analysis.stats.tally import Tally
from flaketui.experiments.reruns import Reruns
from flaketui.experiments.why import lab, search
from flaketui.experiments.why.explanation import Explanation
from flaketui.experiments.why.investigation import Investigation, cases_to_explain
from flaketui.experiments.why.lab import differences
from flaketui.experiments.why.remembered import recall
from flaketui.experiments.why.reported import Reported, reported_failure
from flaketui.experiments.why.reproducing import line_for, reproducing_line
from flaketui.invocation import open_workspace
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Trial
from flaketui.reports.commands.why_text import as_text
from flaketui.runner.commands.rounds import TestCommand
from flaketui.runner.conditions import Conditions
from flaketui.runner.executor import Batch
from flaketui.store.git.base import base_commit
from flaketui.store.git.repo import Repo
from flaketui.workspace import GateOptions
from tests.experiments.why.projects import commit, shell_project
from tests.support import case, git, needs_git, run_pytest, workspace, write

pytestmark = needs_git

SUITE = """
provider = "bot:{}"
[[cases]]
id = "a"
prompt = "hi"
checks = {{ contains = "yes" }}
"""


def opened_on(results):
    opened = open_workspace([results], GateOptions())
    return opened, Reruns(opened), cases_to_explain(opened.ruling, ())


def explained(flaketui, *arguments):
    result = flaketui("why", *arguments, "--json", "-")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["investigations"], result.stderr


def test_a_polluter_is_found_from_plain_junit_and_the_repository_is_untouched(
    flaketui, monkeypatch
):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(search, "FALSE_CLAIM_RATE", 0.2)  # for half the runs
    monkeypatch.setenv("PYTHONPATH", str(Path("src").absolute()))
    git("init", "-q", "-b", "main")
    write("src/shop.py", "CACHE = {}\ndef warm(): pass")
    tests = "def test_warm(): shop.warm()\ndef test_total(): assert not shop.CACHE"
    write("test_cart.py", f"import shop\n{tests}")
    commit()
    write("src/shop.py", "CACHE = {}\ndef warm(): CACHE['hat'] = 1")
    run_pytest("--junitxml=report.xml", "--assert=rewrite", "-p", "no:cacheprovider")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    [found], said = explained(flaketui, "--from", "report.xml")

    assert (found["blame"], found["trigger"]) == ("this_change", "polluter")
    assert (found["culprits"], found["state"]) == (["test_cart::test_warm"], ["shop.CACHE"])
    assert found["reproduce"].endswith(" test_cart.py::test_warm test_cart.py::test_total")
    assert "through pytest for up to 300 s" in said
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
    again = recall(Repo.around(Path.cwd()), CaseKey("test_cart::test_total"))
    assert (again.conditions.before, again.passes) == (("test_cart::test_warm",), 0)


def test_another_runner_gets_the_base_and_the_environment(flaketui):
    results = shell_project('[ "$TZ" != Asia/Kolkata ]')
    [found], _ = explained(flaketui, "--from", results)
    assert (found["blame"], found["trigger"]) == ("this_change", "time_zone")
    assert found["reproduce"].startswith("TZ=Asia/Kolkata sh run.sh 'a b; touch ran' ")
    assert not Path("ran").exists()


def test_a_file_that_the_tests_leave_is_named_and_the_change_is_not_blamed(flaketui, monkeypatch):
    monkeypatch.setattr(search, "_SEEDS", 1)
    results = shell_project("touch made.log; [ ! -e stale.lock ]")
    write("stale.lock", "")
    result = flaketui("why", "--from", results)
    assert "a file that git does not track" in result.stdout
    assert "made.log appeared" in result.stdout


def test_a_case_that_nothing_can_run_does_not_stop_the_others():
    write("test_a.py", "")
    rows = [*case("test_a::test_a", "F", message="KeyError: 'hat'"), *case("gone::b", "F")]
    opened = workspace(rows)
    keys = [CaseKey("gone::b"), CaseKey("test_a::test_a")]
    investigation = Investigation(opened, Reruns(opened), keys)
    assert [runner.key for runner in investigation.runners] == keys[1:]
    assert "No known suite or pytest module" in investigation.explanations[0].trouble
    with pytest.raises(FlaketuiError, match="No known suite"):
        Investigation(opened, Reruns(opened), keys[:1])


async def test_the_budget_or_a_cancellation_ends_a_test_that_hangs():
    arguments = opened_on(shell_project("sleep 600"))
    hurried = Investigation(*arguments, budget=0.2)
    await hurried.run(lambda _: None)
    assert (hurried.explanations[0].stopped, hurried.explanations[0].trigger) == ("budget", None)

    cancelled = Investigation(*arguments)
    running = asyncio.Event()
    task = asyncio.create_task(cancelled.run(lambda found: found.running and running.set()))
    await running.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert cancelled.explanations[0].stopped == "cancelled"
    assert not cancelled._checkouts[False].root.exists()


@pytest.mark.parametrize(
    ("file", "text"),
    [("suite.toml", SUITE), ("flaketui.toml", '[run]\nsuite = "suite.toml"\nprovider = "bot:{}"')],
    ids=["named by the suite", "named by the repository"],
)
def test_a_suite_says_its_calls_first_and_the_base_has_its_own_provider(
    flaketui, monkeypatch, file, text
):
    monkeypatch.setattr(search, "_SEEDS", 1)
    monkeypatch.setattr(search, "TIME_ZONES", ())
    monkeypatch.setattr(search, "FALSE_CLAIM_RATE", 0.2)
    git("init", "-q", "-b", "main")
    write("suite.toml", SUITE.replace('provider = "bot:{}"', "").format())
    write(file, text.format("old"))
    write("bot.py", "def old(prompt): return 'yes'\ndef new(prompt): return 'no'")
    commit()
    write(file, text.format("new"))
    flaketui("run", "suite.toml", "--runs", "2")
    [found], said = explained(flaketui)
    assert "at most 100 calls" in said
    assert found["blame"] == "this_change"
    assert "run suite.toml --case=a --provider=bot:new" in found["reproduce"]
    assert "0/2" in flaketui("report").stdout


def test_the_base_is_the_merge_base_or_on_the_default_branch_the_last_change():
    git("init", "-q", "-b", "main")
    write("a.py", "1")
    repo = Repo.around(Path.cwd())
    assert base_commit(repo, None) is None
    first = commit()
    assert base_commit(repo, None) is None
    write("a.py", "2")
    second = commit()
    write("notes.txt", "")
    assert base_commit(repo, None) == first
    write("test_new.py", "")
    assert base_commit(repo, None) == second
    git("checkout", "-qb", "feature")
    git("stash", "-qu")
    assert base_commit(repo, None) == second
    git("stash", "pop", "-q")
    commit()
    write("a.py", "3")
    commit()
    assert base_commit(repo, None) == second
    git("branch", "trunk", first)
    assert base_commit(repo, "trunk") == first


def test_the_records_give_the_order_within_a_worker_and_the_seeds():
    seeds = {"hash_seed": 7, "random_seed": 9}
    rows = [
        *case("m::b", "P", worker="gw0"),
        *case("m::other", "P", worker="gw1"),
        *case("m::a", "P", worker="gw0"),
        *case("m::victim", "F", worker="gw0", message="KeyError: 'hat'", **seeds),
        *case("m::later", "P", worker="gw0"),
    ]
    reported = reported_failure(workspace(rows), CaseKey("m::victim"))
    assert reported.conditions == Conditions(before=("m::b", "m::a"), **seeds)
    same = Trial("m::victim", "fail", failure_type="KeyError", message="KeyError: 'hat'")
    other = Trial("m::victim", "fail", failure_type="OSError", message="OSError: no disk")
    assert (reported.result_of(same), reported.result_of(other)) == ("fail", "other")


async def test_an_order_that_hangs_is_ended(monkeypatch):
    class Hangs:
        async def run(self, batch):
            yield await asyncio.Future()

    monkeypatch.setattr(lab, "_LEAST_SECONDS_FOR_AN_ORDER", 0)
    executor = lab.Lab(Hangs(), None)
    executor.seconds_of_all = 0.001
    batch = Batch({"a": 1}, conditions=Conditions(before=("b",)))
    assert [trial.error_kind async for trial in executor.run(batch)] == ["timeout"]


async def test_a_search_that_is_cut_short_names_its_suspects_and_still_gives_a_line():
    [runner] = Investigation(*opened_on(shell_project("false"))).runners
    found = Explanation(runner.key, suspect=Conditions(before=("s::b", "s::c")))
    found.experiments[found.suspect] = Tally(failures=1)
    assert "The suspects are: b, c." in as_text(found)
    line = await reproducing_line(found, runner, Reported(None, Conditions()), Path.cwd())
    assert line.startswith("sh run.sh ")


def test_state_that_varies_anyway_or_is_only_borrowed_is_not_named():
    def state(cache, clock, **variables):
        shop = {"CACHE": cache, "STARTED": clock}
        return {"": variables, "shop": shop, "test_shop": {"CACHE": cache}}

    after = [state("full", "1", MODE="x"), state("full", "2", MODE="x")]
    assert differences(after, [state("", "3"), state("", "4")]) == ("MODE", "shop.CACHE")


def test_a_line_with_a_loop_load_and_a_folder_stops_at_the_first_failure():
    write("sub/t.sh", 'echo "$TZ" >> runs; [ "$(wc -l < runs)" -lt 3 ]')
    command = TestCommand(("sh", "t.sh"), Path.cwd() / "sub")
    line = line_for(command, Conditions(time_zone="UTC", load=True), 9, Path.cwd())
    # Output is captured, so this would not return if the load outlived the line.
    assert subprocess.run(["sh", "-c", line], capture_output=True, timeout=60).returncode == 1
    assert Path("sub/runs").read_text() == "UTC\n" * 3
