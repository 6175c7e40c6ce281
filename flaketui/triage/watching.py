"""A planned run whose trials make up the build as they come."""

from collections.abc import AsyncGenerator
from pathlib import Path

from flaketui.model.results import Run
from flaketui.model.text import short_path
from flaketui.model.trial import Trial
from flaketui.runner import advice
from flaketui.runner.rerun import rerun
from flaketui.runner.session import Job
from flaketui.runner.suite.loading import load_suite
from flaketui.runner.suite.selection import select
from flaketui.triage.staging import Triage


class Watched:
    def __init__(self, job: Job, triage: Triage) -> None:
        suite = load_suite(Path(job.recipe.suite))
        selection = select(suite, job.choice)
        self.job = job
        self.calls = len(selection.cases) * job.runs
        self.provider = job.recipe.provider or suite.settings.provider or ""
        self.advice = list(advice.before_run(self.provider, suite.settings))
        self.run = Run(
            Path(job.results), name=job.name, shard=selection.shard, selection=selection.described
        )
        self._suite_name = suite.name
        self._triage = triage

    def begin(self) -> int:
        """The run's index. Until `end`, the build is incomplete, and so never green."""
        workspace = self._triage.workspace
        workspace.paths, workspace.title = (short_path(Path(self.job.results)),), self._suite_name
        self.run.incomplete = "The run has not finished."
        return workspace.loaded.results.start_run(self.run)

    def trials(self) -> AsyncGenerator[Trial, None]:
        return rerun(self.job)

    def end(self) -> None:
        self.run.incomplete = None
