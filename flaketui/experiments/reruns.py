"""Working out how to run more trials of a case, from sources that the user controls."""

import os
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.explaining.causes import MAX_RERUN_TRIALS
from flaketui.analysis.stats.intervals import failures_to_breach
from flaketui.experiments.code_edits import CodeEdits
from flaketui.experiments.engine import run_strategies
from flaketui.experiments.jobs import Job, provider_for
from flaketui.experiments.strategies import fixed
from flaketui.experiments.suite_run import SuiteRun
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.results import CaseTrials
from flaketui.model.run import Run
from flaketui.model.trial import Trial
from flaketui.runner.commands.chosen_tests import (
    PytestExecutor,
    RerunExecutor,
    command_for,
    find_pytest,
    pytest_folder,
)
from flaketui.runner.executor import Batch, Executor, Listener
from flaketui.runner.suite.loading import Suite, load_suite
from flaketui.runner.suite.selection import Selection
from flaketui.store.runs import USUAL_RUNS, Recipe, RunStore, new_run_name
from flaketui.store.settings import (
    REPO_SETTINGS,
    RerunCommand,
    read_repo_recipe,
    read_rerun_command,
)
from flaketui.workspace import Workspace

_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


class SuiteSource(NamedTuple):
    """A suite that has a case, and how it is run."""

    recipe: Recipe
    suite: Suite


@dataclass(frozen=True)
class Rerun:
    """More trials of some cases, ready to be started."""

    source: str  # what gives the trials
    keys: list[CaseKey]
    trials: Callable[[], AsyncGenerator[Trial, None]]
    run: Run | None  # None if they are not of the case's variant, and so say nothing of it
    suite: Suite | None = None

    @property
    def may_cost(self) -> bool:
        return self.suite is not None


def trials_to_settle(cases: Iterable[CaseVerdict], ruling: Ruling) -> int:
    """Return the most trials that a case needs to tell a drop from chance, or test its floor."""
    needs = [0]
    for case in cases:
        cause, entry = ruling.cause(case), ruling.policy.entry_for(case.key)
        needs.append((cause and cause.trials_to_tell) or 0)
        if entry and not case.build.passes and not ruling.blames(case.key):
            needs.append(failures_to_breach(entry.floor) or 0)
    return max(need for need in needs if need <= MAX_RERUN_TRIALS)


class Reruns:
    """Finds what can run a case again: a suite, the [rerun] command, or pytest."""

    def __init__(
        self, workspace: Workspace, given: Recipe | None = None, runs: int = USUAL_RUNS
    ) -> None:
        self._workspace = workspace
        self._given = given
        self._store = RunStore(workspace.repo)
        self._edits = CodeEdits(workspace.repo)
        self.runs = runs

    @cached_property
    def _given_recipe(self) -> Recipe | None:
        """A suite that was named without a provider gets the one that `flaketui run` would use."""
        given = self._given
        if given is None or given.provider:
            return given
        provider, folder = provider_for(load_suite(Path(given.suite)), None, self._workspace.repo)
        return msgspec.structs.replace(given, provider=provider, folder=folder)

    def whole_suite(self) -> Job | None:
        """Return a first run, for a console that has no results."""
        recipe = self._given_recipe or read_repo_recipe(self._workspace.repo)
        if recipe is None:
            return None
        name = new_run_name()
        path = self._store.results_path(name)
        return Job(name, msgspec.structs.replace(recipe, results=str(path)), self.runs, path)

    def can_run(self, keys: Sequence[CaseKey]) -> bool:
        try:
            return all(each.run for each in self.plan(keys, self.runs))
        except FlaketuiError:
            return False

    def note_edits(self, rerun: Rerun) -> None:
        """Mark a rerun that is about to start as a new sample, where the code has been edited."""
        if rerun.run:
            results = self._workspace.loaded.results
            cases = [results.cases[key] for key in rerun.keys]
            suite_files = rerun.suite.files if rerun.suite else ()
            rerun.run.edited = self._edits.before_rerun(cases, results.runs, suite_files)

    def plan(
        self, keys: Sequence[CaseKey], runs: int, listener: Listener | None = None
    ) -> list[Rerun]:
        """Return the reruns that give `runs` trials of each case. Nothing is run yet."""
        repo, sources = self._workspace.repo, self.sources(keys)
        of_suites: dict[tuple[Recipe, str], list[CaseKey]] = {}
        of_pytest: dict[tuple[Path, str, str], list[CaseKey]] = {}
        suites, reruns = {}, []
        for key, source in sources.items():
            if isinstance(source, SuiteSource):
                suites[source.recipe] = source.suite
                of_suites.setdefault((source.recipe, key.variant), []).append(key)
            elif isinstance(source, RerunCommand):
                reruns.append(_through_command(key, runs, source, listener))
            else:
                of_pytest.setdefault((source, key.variant, key.suite), []).append(key)
        for (recipe, _), cases in of_suites.items():
            reruns.append(self._through_suite(recipe, suites[recipe], cases, runs, listener))
        for (folder, variant, suite), cases in of_pytest.items():
            executor = PytestExecutor(find_pytest(repo, folder), folder, listener=listener)
            run = None if variant else Run(suite=suite, name=new_run_name())
            reruns.append(Rerun("pytest", cases, _manual_trials(executor, cases, runs), run))
        return reruns

    def sources(self, keys: Sequence[CaseKey]) -> dict[CaseKey, SuiteSource | RerunCommand | Path]:
        """Return what can run each case. A path is the folder in which pytest can."""
        remembered, template = self._store.recipes(), read_rerun_command(self._workspace.repo)
        suites: dict[str, Suite] = {}
        sources: dict[CaseKey, SuiteSource | RerunCommand | Path] = {}
        for key in keys:
            case = self._workspace.loaded.results.cases[key]
            if recipe := self._recipe_for(case, remembered, suites):
                sources[key] = SuiteSource(recipe, suites[recipe.suite])
            elif case.not_a_test:
                problem = f"{key.label} failed outside any test, so there is no test to run"
                raise FlaketuiError(problem, "Fix it, and run the tests again.")
            elif source := template or self._pytest_folder(case, remembered):
                sources[key] = source
            else:
                raise FlaketuiError(
                    f"No known suite or pytest module has {key.label}",
                    "For pytest, start flaketui in its rootdir, where that id begins. For another "
                    f"runner, give a [rerun] command in {REPO_SETTINGS}; for a suite, --suite. "
                    "An eval tool has to be run again by itself.",
                )
        return sources

    def _through_suite(
        self,
        recipe: Recipe,
        suite: Suite,
        cases: list[CaseKey],
        runs: int,
        listener: Listener | None,
    ) -> Rerun:
        name = new_run_name()
        path = self._store.rerun_path(name)
        described = "cases chosen in the console" if len(cases) < len(suite.cases) else None
        selection = Selection([suite.cases[key.id] for key in cases], described)
        job = Job(name, recipe, runs, path, "manual")
        trials = SuiteRun(job, suite, listener, selection).trials
        run = Run(path, cases[0].variant, suite.name, name)
        return Rerun(recipe.provider_label, cases, trials, run, suite)

    def _pytest_folder(self, case: CaseTrials, remembered: list[Recipe]) -> Path | None:
        """Return where pytest is to run. Packages share ids, so it never picks among several."""
        repo, sources = self._workspace.repo, self._sources(case)
        started_in = [Path(recipe.folder) for recipe in remembered if recipe.results in sources]
        folder = pytest_folder(case.key.id, [*started_in, repo.here, repo.root])
        if folder or started_in:
            return folder
        # An id starts at pytest's rootdir, which is the folder of its settings.
        patterns = (f":(glob)**/{name}" for name in _PYTEST_SETTINGS)
        files = (repo.git("ls-files", "-z", "--", *patterns) or "").split("\0")
        found = {pytest_folder(case.key.id, [(repo.root / file).parent]) for file in files if file}
        found.discard(None)
        return found.pop() if len(found) == 1 else None

    def _sources(self, case: CaseTrials) -> set[str]:
        runs = self._workspace.loaded.results.runs
        return {os.path.realpath(source) for run in set(case.runs) if (source := runs[run].source)}

    def _recipe_for(
        self, case: CaseTrials, remembered: list[Recipe], suites: dict[str, Suite]
    ) -> Recipe | None:
        """Return the first recipe whose suite has the case, unedited if any has it so.

        An edited case is run only by the suite that it came from. `suites` is a cache.
        """
        edited = None
        for recipe in self._candidates(case, remembered):
            if recipe.suite not in suites:
                suites[recipe.suite] = load_suite(Path(recipe.suite))
            found = suites[recipe.suite].cases.get(case.key.id)
            if found and self._workspace.ruling.verdicts[case.key].hash in (None, found.hash):
                return recipe
            if found and case.key.suite in ("", suites[recipe.suite].name):
                edited = edited or recipe
        return edited

    def _candidates(self, case: CaseTrials, remembered: list[Recipe]) -> Iterator[Recipe]:
        """Yield the recipes that may have made the case, the likeliest first."""
        if self._given_recipe:
            yield self._given_recipe
            return
        sources = self._sources(case)
        usable = [
            recipe
            for recipe in remembered
            if not recipe.is_of_tests and os.path.isfile(recipe.suite)
        ]
        yield from (recipe for recipe in usable if recipe.results in sources)
        if case.key.variant:
            return  # another run's provider may belong to another variant
        if from_repo := read_repo_recipe(self._workspace.repo):
            yield from_repo
        yield from usable


def _through_command(
    key: CaseKey, runs: int, template: RerunCommand, listener: Listener | None
) -> Rerun:
    command_for(key, template)  # to refuse an unsafe name before anything runs
    trials = _manual_trials(RerunExecutor(template, key.variant, listener=listener), [key], runs)
    is_told_variant = any(
        "{variant}" in word or "FLAKETUI_VARIANT" in word for word in template.words
    )
    run = Run(label=key.variant, suite=key.suite, name=new_run_name())
    source = f"the command in {REPO_SETTINGS}"
    return Rerun(source, [key], trials, run if is_told_variant or not key.variant else None)


def _manual_trials(
    executor: Executor, keys: list[CaseKey], runs: int
) -> Callable[[], AsyncGenerator[Trial, None]]:
    batch = Batch({key.id: runs for key in keys}, "manual")
    return partial(run_strategies, [fixed(batch)], executor)
