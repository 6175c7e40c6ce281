"""The demo: a scratch repository with a past, and a red build on a branch of it.

The commits and the dates of the builds are made up. Every result comes from running the samples.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import msgspec
from msgspec.structs import replace

from flaketui import invocation
from flaketui.experiments.jobs import Job
from flaketui.experiments.running import run_to_end, signals_as_interrupts
from flaketui.experiments.suite_run import SuiteRun
from flaketui.history.adding import AddOptions
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.trial import Trial
from flaketui.readers.paths import load
from flaketui.runner.records import read_trials
from flaketui.runner.suite.loading import load_suite
from flaketui.store.git.repo import Repo
from flaketui.store.policy_file import FILE_NAME
from flaketui.store.runs import OWN_STORE, USUAL_RUNS, Recipe, new_run_name
from flaketui.workspace import GateOptions, Workspace

RESULTS = "results"
FIRST_CASE = "tests.test_basket::test_total"

# What the console says under a case whose id starts like this. Braces hold an action's key.
TIPS = {
    FIRST_CASE: "Your branch's build is red, and this failure is new. Press {investigate} and "
    "watch real experiments find its cause. Then press {next_red} for the next red row.",
    "tests.test_tax": "These tests share one problem, and main has it too, so it is not yours. "
    "{right} unfolds the row and {left} folds it. Press {next_red} for the next red row.",
    "tests.test_delivery": "This test is flaky on main too. Press {health} to see what that costs. "
    "{quarantine} quarantines it, {write} writes that down, and {next_red} goes on.",
    "cancel_flow": "This eval never passes, so it needs a fix and not a quarantine. {edit} opens "
    "it in your editor, and {next_red} goes on.",
    "refund_json": "Here the model puts its JSON in a code fence. That is the end of the tour. "
    "{help} lists every key, and {quit} quits.",
    "cite_source": "Similar answers are grouped. {open} goes in to diff them, and {back} comes "
    "back. Press {rerun} for more trials and a narrower interval, or {next_red} to go on.",
    "": "This is a scratch repository, so try anything. {next_red} goes to the next red row, "
    "{help} lists every key, and {quit} quits.",
}

_HEALTHY_BUILDS, _BROKEN_BUILDS = 26, 3
_TODAY_S_BUILD = 230
_POLLUTER = "tests/test_autumn.py"
# These would tie the demo to the user's own repository, pytest settings or CI run.
_FOREIGN_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "VIRTUAL_ENV", "PYTEST_"),
    *("GITHUB_", "CI_", "BUILDKITE_", "CIRCLE_", "BUILD_TAG"),
)
_PYTEST_VARIABLES = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_PLUGINS": "flaketui.pytest_plugin",
}


def copy_samples(folder: Path) -> None:
    """Copy every sample suite to a folder that does not exist yet."""
    try:
        folder.mkdir(parents=True)
    except FileExistsError as error:
        raise FlaketuiError("it exists already", "Name a new folder.", file=folder) from error
    except OSError as error:
        raise file_error(error, folder, "write") from error
    _copy_sample("", folder)


def _copy_sample(name: str, folder: Path) -> None:
    package = Path(__file__).parent
    # A wheel has the samples inside the package, and a checkout has them beside it.
    home = package if (package / "sample_suites").is_dir() else package.parent
    litter = shutil.ignore_patterns("__pycache__", ".pytest_cache", ".courier-calls")
    shutil.copytree(home / "sample_suites" / name, folder, ignore=litter, dirs_exist_ok=True)


class Demo:
    """A shop with tests and a support bot with evals, in a scratch repository."""

    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="flaketui-demo-")).resolve() / "shop"
        self._repo = Repo(self.root, self.root)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Work in the repository. It is then deleted, unless the user wrote a policy there."""
        kept = {k: v for k, v in os.environ.items() if not k.startswith(_FOREIGN_VARIABLES)}
        try:
            (self.root / OWN_STORE).mkdir(parents=True)
            with (
                signals_as_interrupts(),
                mock.patch.dict(os.environ, kept | _PYTEST_VARIABLES, clear=True),
                contextlib.chdir(self.root),
            ):
                self._init_git()
                yield
        finally:
            if not (self.root / FILE_NAME).exists():
                shutil.rmtree(self.root.parent, ignore_errors=True)

    def build_main(self) -> None:
        """Store a month of builds of main, in which a commit lately broke the tax."""
        _copy_sample("shop", self.root)
        (self.root / _POLLUTER).unlink()
        self._commit("Add the shop")
        self._store_builds(_HEALTHY_BUILDS, days_ago=_HEALTHY_BUILDS + _BROKEN_BUILDS)
        tax = self.root / "shop" / "tax.py"
        tax.write_bytes(tax.read_bytes().replace(b'{"vat"', b'{"standard"'))
        self._commit("Rename the standard rate of tax")
        self._store_builds(_BROKEN_BUILDS, days_ago=_BROKEN_BUILDS)

    def build_branch(self) -> Workspace:
        """Run the tests and the evals on a branch that adds the support bot and a polluter."""
        self._repo.git("checkout", "--quiet", "-b", "autumn-sale")
        owners = (self.root / "CODEOWNERS").read_bytes()
        _copy_sample("shop/tests", self.root / "tests")
        _copy_sample("support_bot", self.root)
        (self.root / "CODEOWNERS").write_bytes(owners + (self.root / "CODEOWNERS").read_bytes())
        self._commit("Start the autumn sale")
        self._run_tests(USUAL_RUNS, Path(RESULTS, "tests.jsonl"))
        os.environ.setdefault("SIMULATED_MODEL_SEED", "4")  # so that the tips are true
        return self._run_evals("shop (demo)")

    def build_support_bot(self) -> Workspace:
        """Run the support bot's evals alone, in place of the two builds above."""
        _copy_sample("support_bot", self.root)
        return self._run_evals("support_bot (simulated)")

    def _init_git(self) -> None:
        git = self._repo.git
        git("init", "--quiet", "--template=", "--initial-branch=main")
        # The user's own hooks and signing key are not meant for these commits.
        git("config", "core.hooksPath", os.devnull)
        git("config", "commit.gpgSign", "false")
        for name, stand_in in (("user.name", "flaketui demo"), ("user.email", "demo@example.com")):
            git("config", name, git("config", name) or stand_in)

    def _commit(self, subject: str) -> None:
        self._repo.git("add", "--all")
        self._repo.git("commit", "--quiet", "--message", subject)

    def _store_builds(self, builds: int, days_ago: int) -> None:
        """Run each test that many times, and store each round as one day's build."""
        path = self.root.parent / f"main-{days_ago}.jsonl"
        self._run_tests(builds, path)
        commit, today = self._repo.commit(), datetime.now(UTC)
        rounds: Counter[str] = Counter()
        dated: list[Trial] = []
        for trial in read_trials(path):
            age = days_ago - rounds[trial.case]
            rounds[trial.case] += 1
            name, time = f"#{_TODAY_S_BUILD - age}", (today - timedelta(days=age)).isoformat()
            dated.append(replace(trial, run=name, time=time, commit=commit, branch="main"))
        path.write_bytes(msgspec.json.Encoder().encode_lines(dated))
        invocation.project_history().add(load([str(path)]).results, AddOptions())

    def _run_tests(self, runs: int, results: Path) -> None:
        options = ["--tb=short", f"--flaketui-runs={runs}", f"--flaketui-results={results}"]
        command = [sys.executable, "-m", "pytest", *options]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if not results.exists():
            said = (done.stderr or done.stdout).decode(errors="replace").strip()[-300:]
            raise FlaketuiError(f"pytest could not run the sample's tests ({said})")

    def _run_evals(self, title: str) -> Workspace:
        suite = self.root / "cases.json"
        recipe = Recipe(str(suite), "simulated_model:answer", str(self.root), concurrency=1)
        job = Job(new_run_name(), recipe, USUAL_RUNS, self.root / RESULTS / "evals.jsonl")
        run = SuiteRun(job, load_suite(suite))
        workspace, _ = run_to_end(
            run, lambda _: invocation.open_workspace([RESULTS], GateOptions()), gate=False
        )
        if not run.is_finished:
            raise KeyboardInterrupt
        workspace.title = title
        return workspace
