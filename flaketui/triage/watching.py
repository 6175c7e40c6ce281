"""A planned run whose trials make up the build as they come."""

from collections.abc import AsyncGenerator
from pathlib import Path

from flaketui.experiments.jobs import Job
from flaketui.experiments.suite_run import SuiteRun
from flaketui.model.run import Run
from flaketui.model.text import short_path
from flaketui.model.trial import Trial
from flaketui.runner import advice
from flaketui.runner.suite.loading import load_suite
from flaketui.triage.staging import Triage


class Watched:
    """A job that the console runs and shows."""

    def __init__(self, job: Job, triage: Triage) -> None:
        suite = load_suite(Path(job.recipe.suite))
        self._suite_run = SuiteRun(job, suite)
        selection = self._suite_run.selection
        self.job = job
        self.calls = len(selection.cases) * job.runs
        self.provider = self._suite_run.provider
        self.advice = list(advice.before_run(self.provider, suite.settings))
        self.run = Run(
            job.results,
            suite=suite.name,
            name=job.name,
            shard=selection.shard,
            selection=selection.described,
        )
        self._suite_name = suite.name
        self._triage = triage

    def begin(self) -> int:
        """Return the run's index. Until `end`, the build is incomplete, and so never green."""
        workspace = self._triage.workspace
        workspace.paths, workspace.title = (short_path(self.job.results),), self._suite_name
        self.run.incomplete = "The run has not finished."
        return workspace.loaded.results.start_run(self.run)

    def trials(self) -> AsyncGenerator[Trial, None]:
        return self._suite_run.trials()

    def end(self) -> bool:
        """Return whether the run is complete, as one that reached its highest cost is not."""
        if self._suite_run.is_finished:
            self.run.incomplete = None
        return self._suite_run.is_finished
