"""What the `flaketui judge` commands share: finding outputs and rubrics, and asking a judge."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flaketui.analysis.verdicts import Verdicts
from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import Policy
from flaketui.model.words import count
from flaketui.readers.paths import Loaded
from flaketui.runner import advice
from flaketui.runner.executor import Listener
from flaketui.runner.judges.questions import StoredOutputs, stored_outputs
from flaketui.runner.judges.rejudging import Bench, Question
from flaketui.runner.suite.loading import Suite, load_suite
from flaketui.runner.suite.rubric import Judgement
from flaketui.store.git.repo import Repo
from flaketui.store.runs import RunStore
from flaketui.store.settings import read_repo_recipe


@dataclass
class JudgeStudy:
    """One command's study of a judge, which collects its warnings.

    Attributes:
        suite_file: The suite that the user named, if any.
        read: Reads the results at some paths.
        protect: Is given each input file before any call, to refuse a report that overwrites it.
        listener: Shows the user how the calls go.
        has_too_many_errors: Whether a judge gave no verdict on too much of what it was asked.
    """

    repo: Repo
    suite_file: Path | None
    read: Callable[[Sequence[str]], Loaded]
    protect: Callable[[Iterable[Path]], None]
    listener: Listener
    warnings: list[str] = field(default_factory=list)
    has_too_many_errors: bool = False

    def outputs(self, paths: Sequence[str], patterns: Sequence[str]) -> StoredOutputs:
        """Return the outputs in these results, or else in the latest stored run."""
        paths = paths or [str(path) for path in self.latest_run()]
        if not paths:
            raise FlaketuiError("this project has no stored run", "Give a PATH with results.")
        loaded = self.read(paths)
        if loaded.unreadable:
            raise loaded.unreadable[0]
        self.protect(loaded.files)
        stored = stored_outputs(Verdicts(loaded.results), self.suite_of(loaded.files), patterns)
        self.warnings += [*loaded.warnings, *stored.warnings]
        return stored

    def latest_run(self) -> list[Path]:
        """Return the results file of the latest stored run, if there is one."""
        return RunStore(self.repo).results()[:1]

    def suite_of(self, results: Iterable[Path]) -> Suite | None:
        """Load the suite that the user named, that wrote these results here, or of the project.

        It is never one that a results file names, since that file may come from anywhere.
        """
        path = self.suite_file
        if path is None:
            files = set(map(os.path.realpath, results))
            recipes = RunStore(self.repo).recipes()
            known = (each for each in recipes if each.results in files and not each.is_of_tests)
            recipe = next(known, None) or read_repo_recipe(self.repo)
            if recipe is None:
                return None
            path = Path(recipe.suite)
        suite = load_suite(path.absolute())
        self.protect(suite.files)
        return suite

    def note_left_out(self, number: int, noun: str, why: str) -> None:
        if number:
            self.warnings.append(f"Left out {count(number, noun)} {why}.")

    def ask(
        self, bench: Bench, questions: Sequence[Question], times: int = 1
    ) -> list[list[Judgement]]:
        """Ask each question so many times, and return for each the judgements that came."""
        calls, name = len(questions) * times, bench.name
        outputs = count(len(questions), "output")
        self.listener.say(f"Asking {name} about {outputs}: {count(calls, 'call')}.")
        answers = bench.ask(questions, times)
        self.warnings += advice.on_judge(name)
        if errors := bench.troubles:
            self.warnings.append(
                f"{name} gave no verdict in {len(errors):,} of {count(calls, 'call')}, which are "
                f"left out. The first: {errors[0]}"
            )
            self.has_too_many_errors |= len(errors) / calls > Policy().max_error_rate
        return answers
