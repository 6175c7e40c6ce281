"""Running a suite here and at another commit in turns, so that a provider's drift hits both."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from flaketui.experiments.jobs import Job, provider_for
from flaketui.experiments.running import lacking_evidence, signals_as_interrupts
from flaketui.experiments.suite_run import SuiteRun
from flaketui.experiments.turns import Turns
from flaketui.gate.catalogue import RuleId
from flaketui.gate.ruling import Ruling
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import one_line, short_path
from flaketui.model.trial import Trial
from flaketui.model.words import count, some_of
from flaketui.readers.files.labels import as_label
from flaketui.runner.checkout import Checkout
from flaketui.runner.executor import Listener
from flaketui.runner.suite.loading import Suite, load_suite
from flaketui.runner.suite.selection import Selection
from flaketui.runner.worker.parent import StoppedByUserCode
from flaketui.store.git.committed import commit_named
from flaketui.store.git.repo import Repo
from flaketui.store.runs import RunStore, new_run_name

HERE = "working tree"


class Against:
    """Two runs of one suite. The one at `ref` has that commit's suite, provider and code.

    `provider` is the one that the user named, which then answers both.
    """

    def __init__(
        self, job: Job, suite: Suite, repo: Repo, ref: str, provider: str | None, listener: Listener
    ) -> None:
        self.versions = [one_line(ref, 100), HERE]
        self._repo, self._provider, self._listener = repo, provider, listener
        self._checkout = Checkout(repo, commit_named(repo, ref, "--against"))
        self._here = SuiteRun(job, suite, _Labelled(HERE, listener))
        self._runs: list[SuiteRun] = []
        self._turns = Turns(self._start)
        self._has_started = False

    @property
    def paths(self) -> list[str]:
        """The two results files as LABEL=PATH, the other commit's first."""
        pairs = zip(self.versions, self._runs, strict=True)
        return [f"{as_label(name)}={short_path(run.job.results)}" for name, run in pairs]

    def is_whole(self, ruling: Ruling) -> bool:
        """Say whether both runs ended, with few enough errors for the comparison to stand."""
        is_finished = all(run.is_finished for run in self._runs)
        is_measured = all(case.verdict != "unmeasured" for case in ruling.verdicts)
        return is_finished and is_measured and not lacking_evidence(ruling)

    def run_to_end(self) -> None:
        """Run both. After Ctrl+C, the trials that have ended are saved."""
        try:
            with signals_as_interrupts(), self._checkout:
                self._runs = [self._run_at_ref(), self._here]
                asyncio.run(self._run_both())
        except (KeyboardInterrupt, StoppedByUserCode):
            if not self._has_started:
                raise
            self._listener.say("Interrupted. Only the trials that finished are compared.")

    def conclude(self, ruling: Ruling) -> list[str]:
        """Say what each run came to, and return the warnings for the comparison."""
        # The readers warn of a file that is incomplete.
        findings = (each for each in lacking_evidence(ruling) if each.rule is not RuleId.INCOMPLETE)
        warnings = [finding.summary for finding in findings]
        for name, run in zip(self.versions, self._runs, strict=True):
            run.listener = _Labelled(name, self._listener)
            warnings += [f"{name}: {warning}" for warning in run.conclude(ruling)]
        there, here = (run.suite.cases for run in self._runs)
        shared = (case.id for case in self._runs[0].selection.cases)
        if edited := [case for case in shared if there[case].expected != here[case].expected]:
            warnings.append(f"The two versions have different checks for {some_of(edited)}.")
        return warnings

    def _run_at_ref(self) -> SuiteRun:
        job, checkout, ref = self._here.job, self._checkout, self.versions[0]
        path = checkout.path(job.recipe.suite)
        if not path.is_file():
            fix = "Name a commit that has it."
            raise FlaketuiError(f"{ref} does not have this suite", fix, file=job.recipe.suite)
        with self._errors_at_ref():
            suite = load_suite(path)
            there = checkout.repo
            there.here.mkdir(parents=True, exist_ok=True)
            provider, folder = provider_for(suite, self._provider, there)
            chosen = self._here.selection
            cases = [suite.cases[case.id] for case in chosen.cases if case.id in suite.cases]
            if not cases:
                raise FlaketuiError("the suite has none of these cases", "Name a later commit.")
            # With no `results` in its recipe, it is never taken for the project's latest run.
            recipe = replace(
                job.recipe, suite=str(path), provider=provider, folder=folder, results=None
            )
            name = new_run_name()
            results = RunStore(self._repo).rerun_path(name)
            job = dataclasses.replace(job, name=name, recipe=recipe, results=results)
            listener = _Labelled(ref, self._listener)
            return SuiteRun(job, suite, listener, Selection(cases, chosen.described), checkout)

    async def _run_both(self) -> None:
        there, here = self._runs
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._drain_at_ref(there))
                group.create_task(self._drain(here))
        except BaseExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self._listener.calls_ended()
            self._require_own_code()

    async def _drain(self, run: SuiteRun, fatal: Collection[str] = ()) -> None:
        async with contextlib.aclosing(run.trials(through=self._turns.join)) as trials:
            async for trial in trials:
                if trial.failure_type in fatal:
                    fix = "A checkout lacks the files that git does not track: use absolute paths."
                    raise FlaketuiError(one_line(str(trial.failure), 300), fix)

    async def _drain_at_ref(self, run: SuiteRun) -> None:
        """What only a checkout lacks must not make the working tree look better."""
        with self._errors_at_ref():
            await self._drain(run, fatal=("FileNotFoundError", "ModuleNotFoundError"))

    def _start(self) -> None:
        for run in self._runs:
            run.listener = Listener()  # A single run's advice on how to resume does not apply.
        self._require_own_code()
        self._has_started = True
        total = sum(len(run.selection.cases) * run.job.runs for run in self._runs)
        commit = self._checkout.commit[:7]
        calls = count(total, "call")
        self._listener.say(
            f"The two versions take turns, with {commit} in a temporary checkout: {calls}."
        )
        self._listener.calls_started(total)

    def _require_own_code(self) -> None:
        if doubt := self._checkout.doubt:
            problem = f"the code of {self.versions[0]} cannot be run apart from yours ({doubt})"
            raise FlaketuiError(problem, "Run each version by itself, and use `flaketui compare`.")

    @contextlib.contextmanager
    def _errors_at_ref(self) -> Iterator[None]:
        """Name the commit, in place of a temporary folder that will be gone."""
        try:
            yield
        except FlaketuiError as error:
            said = str(error).replace(f"{self._checkout.root}/", "")
            raise FlaketuiError(f"At {self.versions[0]}: {said}") from error


class _Labelled(Listener):
    """Passes on one version's sentences under its name, and its trials to the shared count."""

    def __init__(self, name: str, listener: Listener) -> None:
        self._name, self._listener = name, listener

    def say(self, line: str) -> None:
        self._listener.say(f"{self._name}: {line}")

    def printed(self, text: str) -> None:
        self._listener.printed(text)

    def trial_ended(self, trial: Trial) -> None:
        self._listener.trial_ended(trial)

    def retrying(self, reason: str) -> None:
        self._listener.retrying(reason)
