"""One run of `flaketui run -- COMMAND`: any test runner, several times over."""

import contextlib
import shlex
from collections import Counter
from collections.abc import AsyncGenerator, Callable
from pathlib import Path

from flaketui.experiments.engine import run_strategies
from flaketui.experiments.jobs import RunOptions
from flaketui.experiments.strategies import (
    GATE_STRATEGIES,
    fixed,
    floor_trials,
    is_wholly_invariant,
)
from flaketui.gate.ruling import Ruling
from flaketui.model.identity import canonical_id
from flaketui.model.trial import Trial
from flaketui.model.words import count, some_of
from flaketui.runner.commands.rounds import (
    THE_COMMAND,
    CommandExecutor,
    Round,
    TestCommand,
    command_error,
)
from flaketui.runner.executor import Batch, Listener
from flaketui.runner.process import find_program, split_variables
from flaketui.runner.records import new_header, open_test_records, plan_for_tests
from flaketui.store.runs import USUAL_RUNS
from flaketui.workspace import Workspace

_LINES_OF_OUTPUT = 12


class CommandRun:
    """The `Run` of a test command. Its first sound round tells which tests to expect."""

    def __init__(
        self, words: tuple[str, ...], options: RunOptions, workspace: Workspace, listener: Listener
    ) -> None:
        ruling, repo = workspace.ruling, workspace.repo
        policy, today = ruling.policy, ruling.circumstances.today
        find_program(words, repo.here)
        self._listener = listener
        self._runs = options.runs or policy.runs or USUAL_RUNS
        self._command = TestCommand(
            words,
            repo.here,
            options.report,
            options.timeout,
            policy.failure_exit_codes,
            is_repeated=self._runs > 1,
        )
        self._floors = floor_trials(policy, "", today) if options.gate else {}
        _, shown = split_variables(words)  # a variable may hold a key
        self._shown = shlex.join(shown)
        header = new_header(repo, Path(shown[0]).name)
        results = options.results and options.results.absolute()
        self._writer = open_test_records(repo, header, results, self._shown)
        self.path: Path | None = self._writer.path
        self._planned_rounds = 0
        self._policy = policy
        self._purpose = ""  # of the present batch
        self._new_cases: set[str] = set()  # while they are tried out
        self._each_round: Counter[str] = Counter()
        self._troubles: set[str] = set()
        self._warnings: dict[str, None] = {}

    async def trials(self, rule: Callable[[], Ruling] | None = None) -> AsyncGenerator[Trial, None]:
        strategies = [fixed(Batch({THE_COMMAND: self._runs})), *(GATE_STRATEGIES if rule else ())]
        executor = CommandExecutor(self._command, self._listener, self._on_round)

        def rule_on_file() -> Ruling:
            assert rule
            self._writer.start()
            return rule()

        trials = run_strategies(strategies, executor, rule_on_file, self._on_batch)
        self._listener.say(f"Running {count(self._runs, 'time')}, one after another: {self._shown}")
        async with contextlib.aclosing(trials):
            async for trial in trials:
                if self._counts(trial):
                    self._writer.save([trial])
                    yield trial
        self._close()

    def interrupted(self) -> None:
        self._listener.say("Interrupted. The runs that finished are saved.")
        self._writer.save([command_error("It was interrupted.")])
        self._close()

    def conclude(self, ruling: Ruling) -> list[str]:
        return list(self._warnings)

    def _close(self) -> None:
        with contextlib.closing(self._writer):
            self._writer.start()

    def _on_batch(self, batch: Batch) -> None:
        self._purpose = batch.purpose
        is_for_new_cases = batch.purpose and batch.origin == "planned"
        self._new_cases = set(map(canonical_id, batch.trials)) if is_for_new_cases else set()

    def _counts(self, trial: Trial) -> bool:
        """Say whether to keep a trial. A new test must not give old ones more chances to fail."""
        if not self._new_cases or trial.not_a_test or canonical_id(trial.case) in self._new_cases:
            return True
        return is_wholly_invariant(trial.case, self._policy)

    def _on_round(self, done: Round) -> None:
        self._warnings |= dict.fromkeys(done.warnings)
        if self._purpose:
            self._report(self._purpose, done)
            return
        self._planned_rounds += 1
        self._report(f"Run {self._planned_rounds}/{self._runs}", done)
        if not done.trouble:
            self._check_plan(_planned_trials(done.trials))

    def _check_plan(self, planned: Counter[str]) -> None:
        if not self._each_round:
            self._each_round = planned
            rounds_left = self._runs - self._planned_rounds + 1
            runs = {case: trials * rounds_left for case, trials in planned.items()}
            self._writer.start(plan_for_tests(runs, self._floors))
        elif lacking := self._each_round - planned:
            warning = (
                f"A run lacks tests that the first one had: {some_of(list(lacking))}. Give tests "
                "steady names, and do not stop at a failure."
            )
            self._warnings[warning] = None

    def _report(self, title: str, done: Round) -> None:
        parts = [f"{title} ({done.seconds:.1f} s):"]
        if outcomes := Counter(trial.outcome for trial in filter(self._counts, done.trials)):
            parts.append(f"{outcomes['pass']:,} passed, {outcomes['fail']:,} failed.")
        if done.trouble:
            parts.append(done.trouble)
        self._listener.say(" ".join(parts))
        if done.trouble and done.trouble not in self._troubles:
            self._troubles.add(done.trouble)
            for line in done.last_output.splitlines()[-_LINES_OF_OUTPUT:]:
                self._listener.say(f"  | {line}")


def _planned_trials(trials: list[Trial]) -> Counter[str]:
    """Return, for each case, the number of trials that every one of its variants has."""
    by_variant = Counter(
        (trial.case, trial.variant)
        for trial in trials
        if trial.origin == "planned" and not trial.not_a_test
    )
    # The smallest count of a case comes last, and so it is the one that stays.
    return Counter({case: number for (case, _), number in by_variant.most_common()})
