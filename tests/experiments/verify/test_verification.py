"""`verify`, with real processes and repositories."""

import asyncio
import json
from pathlib import Path

import pytest

from flaketui.analysis.stats.tally import Tally
from flaketui.experiments.reruns import Reruns
from flaketui.experiments.verify.old_code import commits_before_the_fix
from flaketui.experiments.verify.verification import Verification, variants_to_verify
from flaketui.experiments.why import search
from flaketui.experiments.why.explanation import Explanation
from flaketui.experiments.why.remembered import remember
from flaketui.invocation import open_workspace
from flaketui.model.case_key import CaseKey
from flaketui.model.run import Run
from flaketui.runner.conditions import Conditions
from flaketui.store.git.repo import Repo
from flaketui.store.runs import Recipe, RunStore
from flaketui.workspace import GateOptions
from tests.support import case, entry, git, needs_git, records, run_pytest, write

pytestmark = needs_git

# A runner that starts in a few milliseconds. It fails if check.sh does.
RERUN = '[rerun]\ncommand = ["sh", "run.sh", "{report}"]'
RUN_SH = """
. ./check.sh || failure='<failure type="Late" message="too late"/>'
echo "<testsuite name='s'><testcase classname='s' name='a'>$failure</testcase></testsuite>" > "$1"
"""
IN_INDIA = '[ "$TZ" != Asia/Kolkata ]'


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(search, "_SEEDS", 2)
    monkeypatch.setattr(search, "_RUNS_UNDER_LOAD", 0)


def commit():
    git("add", ".")
    git("commit", "-qm", "Change")
    return git("rev-parse", "HEAD").strip()


def project(*versions, outcomes="F", earlier=()):
    """Commit each version of the check but the last, which is the working tree's."""
    write("flaketui.toml", RERUN)
    write("run.sh", RUN_SH)
    write("quarantine.toml", entry("s::a"))
    for check in versions[:-1]:
        git("init", "-q", "-b", "main")
        write("check.sh", check)
        commit()
    write("check.sh", versions[-1])
    records([*earlier, *case("s::a", outcomes, failure_type="Late", message="too late")])


def verified(flaketui, *arguments, case="s::a", results=("--from", "results.jsonl")):
    result = flaketui("verify", case, *results, *arguments, "--json", "-")
    assert result.exit_code != 2, result.stderr
    return result.exit_code, json.loads(result.stdout)["verifications"][0]


def as_if_run_here():
    recipe = Recipe("tests", "", ".", str(Path("results.jsonl").resolve()), is_of_tests=True)
    RunStore(Repo.around(Path.cwd())).remember_tests("run", recipe)


def is_quarantined():
    return "s::a" in Path("quarantine.toml").read_text()


def remembered(key, failing, signature=""):
    found = Explanation(key, failing=failing, passing=Conditions())
    found.experiments[failing] = Tally(0, 20)
    remember(Repo.around(Path.cwd()), found, signature)


def test_the_old_code_shows_the_conditions_and_only_release_removes_the_entry(flaketui):
    project(IN_INDIA, "true")
    code, found = verified(flaketui)
    assert (code, found["before"]["source"], is_quarantined()) == (0, "old_code", True)
    assert found["stages"][1]["conditions"]["time_zone"] == "Asia/Kolkata"
    code, found = verified(flaketui, "--release")
    assert (code, found["before"]["source"], is_quarantined()) == (0, "why", False)


@pytest.mark.parametrize("edit", [f"{IN_INDIA} # tidied", '[ "$TZ" != America/New_York ]'])
def test_a_test_that_passes_only_as_it_is_run_here_is_not_fixed(flaketui, edit):
    project(IN_INDIA, edit)
    code, found = verified(flaketui, "--release")
    assert (code, is_quarantined()) == (1, True)
    assert found["failed_under"]["time_zone"] in edit


@pytest.mark.parametrize(
    ("versions", "outcomes", "reason"),
    [
        (("true", "true # tidied"), "PF" * 10, "not_reproduced"),  # it fails only elsewhere
        (("true",), "F", "not_reproduced"),
        (("true",), "F" * 10, "not_reproduced"),
        (("true",), "PF" * 10, "not_reproduced"),  # likewise, with no old code to ask
        (("false", "true"), "PF" * 10, "not_reproduced"),  # that commit never passes
        (("true",), "PP", "never_failed"),
        (("false", "exit 9"), "F", "could_not_run"),
    ],
)
def test_passes_that_show_nothing_leave_it_undecided(flaketui, versions, outcomes, reason):
    project(*versions, outcomes=outcomes)
    code, found = verified(flaketui, "--release")
    assert (code, found["reason"], is_quarantined()) == (3, reason, True)


@pytest.mark.parametrize(
    ("outcomes", "earlier", "reason"),
    [
        ("PF" * 10, case("s::first", "P"), "not_reproduced"),  # it may be the order
        ("F" + "P" * 200, (), "too_rare"),
    ],
)
def test_a_run_of_this_machine_may_show_nothing_either(flaketui, outcomes, earlier, reason):
    project("true", outcomes=outcomes, earlier=earlier)
    as_if_run_here()
    code, found = verified(flaketui)
    assert (code, found["reason"]) == (3, reason)


def test_old_code_that_only_lacks_an_untracked_file_shows_no_fix(flaketui):
    project("[ -f data ]", "[ -f data ] # tidied")
    write("data", "")
    code, found = verified(flaketui)
    assert (code, found["reason"]) == (3, "needs_the_tree")


def test_with_nothing_to_go_by_it_still_looks_for_the_failure(flaketui):
    project(IN_INDIA)
    assert verified(flaketui)[0] == 1


@pytest.mark.parametrize(("failing_run", "code"), [(9, 1), (10, 0)])
def test_a_rate_in_the_results_sets_the_number_of_runs(flaketui, failing_run, code):
    project(f"echo >> runs; [ $(wc -l < runs) -ne {failing_run} ]", outcomes="PF" * 10)
    as_if_run_here()
    exit_code, found = verified(flaketui)
    assert exit_code == code
    assert ("in up to 29% of runs" in found["summary"]) == (code == 0)  # 0.71 ** 9 < 0.05
    assert Path("runs").read_text() == "\n" * 9


def test_what_reproduced_another_failure_is_not_used(flaketui):
    project(IN_INDIA)
    remembered(CaseKey("s::a"), Conditions(hash_seed=1), "of another failure")
    assert verified(flaketui)[0] == 1


def test_a_failure_since_the_last_reproduction_is_looked_into_anew(flaketui):
    project(IN_INDIA, f"{IN_INDIA} # tidied")
    remembered(CaseKey("s::a"), Conditions(hash_seed=1))
    records(case("s::a", "F", failure_type="Late", message="too late", time="2099-01-01T00:00:00Z"))
    assert verified(flaketui)[0] == 1


def test_an_entry_stays_while_it_names_a_variant_that_was_not_tested(flaketui):
    project("false", "true")
    write("quarantine.toml", "version = 2\n" + entry("s::a", more='variants = ["", "windows"]'))
    assert (verified(flaketui, "--release")[0], is_quarantined()) == (0, True)


def test_a_victim_is_run_after_its_polluter_which_must_still_exist(flaketui, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    tests = "C = []\ndef test_{}(): C.append(1)\ndef test_total(): assert not C"
    write("test_cart.py", tests.format("warm"))
    run_pytest("--junitxml=report.xml")
    key = CaseKey("test_cart::test_total")
    remembered(key, Conditions(before=("test_cart::test_warm",)))
    arguments = {"case": "test_cart.py::test_total", "results": ("--from", "report.xml")}
    assert verified(flaketui, **arguments)[0] == 1
    write("test_cart.py", tests.format("renamed"))
    code, found = verified(flaketui, **arguments)
    assert (code, found["reason"]) == (3, "test_is_gone")


def test_a_suite_says_its_calls_first_and_keeps_its_provider_in_one_process(flaketui, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    write("cases.json", json.dumps([{"id": "a", "prompt": "hi", "checks": {"contains": "yes"}}]))
    bot = "from itertools import cycle\nsays = cycle({})\ndef answer(prompt): return next(says)"
    write("bot.py", bot.format(["yes", "no"]))
    flaketui("run", "cases.json", "--provider", "bot:answer", "--runs", "20")
    assert verified(flaketui, case="a", results=())[0] == 1
    write("bot.py", bot.format(["yes"]))
    flaketui("run", "cases.json", "--provider", "bot:answer", "--runs", "20")
    result = flaketui("verify", "a")  # The failures are in the run before the latest.
    assert result.exit_code == 0, result.stdout
    assert "at most 9 calls" in result.stderr


async def test_a_cancellation_ends_the_test_and_claims_nothing():
    project("sleep 600", outcomes="PF")
    as_if_run_here()
    opened = open_workspace(["results.jsonl"], GateOptions())
    verification = Verification(opened, Reruns(opened), variants_to_verify(opened.ruling, "s::a"))
    running = asyncio.Event()
    task = asyncio.create_task(verification.run(lambda proof: proof.stages and running.set()))
    await running.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (verification.outcome, verification.proofs[0].doubt) == ("undecided", "cancelled")


def test_a_commit_that_results_name_is_run_only_if_head_is_built_on_it():
    project("1", "2")
    first, second = git("rev-parse", "HEAD").strip(), commit()
    git("checkout", "-qb", "strangers")
    write("check.sh", "3")
    strangers = commit()
    git("checkout", "-q", "main")
    repo = Repo.around(Path.cwd())
    assert commits_before_the_fix(repo, Run(commit=second)) == [second]
    assert commits_before_the_fix(repo, Run(commit=strangers)) == [first]
