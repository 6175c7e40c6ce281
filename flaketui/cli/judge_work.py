"""The work behind `flaketui judge`, apart so that `--help` does not load the runner."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flaketui.analysis.judging import Frozen, Judged, Noise, Rejudged
from flaketui.analysis.stats.agreement import VerdictPair
from flaketui.analysis.verdicts import Verdicts
from flaketui.cli.output import Destinations, tell
from flaketui.cli.progress import progress
from flaketui.cli.reading import read_paths
from flaketui.model.errors import FlaketuiError
from flaketui.model.policy import Policy
from flaketui.model.results import CaseKey
from flaketui.model.text import short_path
from flaketui.model.trial import Trial
from flaketui.model.words import count, some_of
from flaketui.runner.judges.labels import SHAPE, read_labels
from flaketui.runner.judges.questions import (
    Stored,
    name_of,
    on_unknown_cases,
    question_of,
    stored_outputs,
)
from flaketui.runner.judges.rejudging import Bench, Question, bench
from flaketui.runner.suite.documents import located
from flaketui.runner.suite.exchange import NoVerdict
from flaketui.runner.suite.loading import Suite, load_suite
from flaketui.runner.suite.rubric import Judgement
from flaketui.runner.suite.settings import Settings
from flaketui.store.git.repo import Repo
from flaketui.store.runs import RunStore
from flaketui.store.settings import read_repo_recipe


@dataclass
class Work:
    suite_file: Path | None
    json_file: str | None = None
    warnings: list[str] = field(default_factory=list)
    is_spoiled: bool = False  # the judge gave no verdict on too much of what it was asked

    def calibrate(self, file: Path, judge: str | None) -> tuple[list[VerdictPair], str | None]:
        self._protect([file])
        rows, not_utf8 = read_labels(file)
        labelled = [(place, row) for place, row in rows if row.human is not None]
        if not labelled:
            raise FlaketuiError('no row has a label under "human"', SHAPE, file=file)
        self._left_out(len(rows) - len(labelled), "without a label")
        is_afresh = bool(judge or self.suite_file)
        kept = [] if is_afresh else [row for _, row in labelled if row.judge is not None]
        pairs = [VerdictPair(row.id, bool(row.human), bool(row.judge), row.output) for row in kept]
        waiting = [
            (place, row)
            for place, row in labelled
            if row.output is not None and (is_afresh or row.judge is None)
        ]
        lacking = "an output" if is_afresh else "a verdict or an output"
        self._left_out(len(labelled) - len(kept) - len(waiting), f"without {lacking}")
        if not waiting:
            if not pairs:
                raise FlaketuiError(f"no labelled row has {lacking}", SHAPE, file=file)
            return pairs, None
        if not_utf8:  # the judge would get other text than was labelled
            raise not_utf8
        latest = RunStore(Repo.around(Path.cwd())).latest_results()
        suite = self._suite([latest] if latest else ())
        if suite and not self.suite_file:
            tell(f"The rubrics are those of {short_path(suite.path)}; --suite names another.")
        suite = suite or (Suite(file, Settings(), {}) if judge else None)
        if suite is None:
            fix = "Give --suite or --judge, to have it judged now."
            raise FlaketuiError("it has no verdict", fix, file=file, place=waiting[0][0])
        questions = []
        for place, row in waiting:
            with located(file, place):
                questions.append(question_of(row, suite))
        self.warnings += on_unknown_cases([row for _, row in waiting], suite)
        with bench(suite, judge) as asked:
            answers = self._ask(asked, questions)
        for (_, row), given in zip(waiting, answers, strict=True):
            pairs += [_paired(row.id, bool(row.human), row.output, each) for each in given]
        return pairs, None if kept else _served(answers)

    def compare(self, stored: Stored, judges: Sequence[str]) -> tuple[list[VerdictPair], str, str]:
        suite, outputs = _required(stored.suite), stored.outputs
        if len(judges) < 2:
            outputs = self._of_one_judge(outputs)
        questions = stored.questions(outputs)
        with contextlib.ExitStack() as stack:  # both open first, so that a typo costs no calls
            benches = [stack.enter_context(bench(suite, name)) for name in judges or [""]]
            *earlier, later = [self._ask(each, questions) for each in benches]
        if earlier:
            firsts, name = (
                [[each.passed for each in given] for given in earlier[0]],
                _served(earlier[0]),
            )
        else:
            firsts = [[frozen.verdicts[0][1]] for frozen in outputs]
            old = outputs[0].verdicts[0][0]
            name = f"{old or 'the judge'}, as stored"
            if not stored.edited and {old} == {each.judge for given in later for each in given}:
                self.warnings.append(
                    "The same judge gave the stored verdicts, so a flip is its noise. To see a "
                    "change of judge, give results that the old one judged, or give --judge."
                )
        pairs = [
            _paired(name_of(frozen), first[0], frozen.output, second[0])
            for frozen, first, second in zip(outputs, firsts, later, strict=True)
            if first and second
        ]
        return pairs, name, _served(later)

    def noise(self, stored: Stored, judge: str | None, repeats: int) -> tuple[list[Rejudged], str]:
        outputs = [frozen for frozen in stored.outputs if frozen.trials]
        if not outputs:
            fix = "No verdict of the judge's could have changed an outcome."
            raise FlaketuiError("every one of these trials failed another check", fix)
        with bench(_required(stored.suite), judge) as asked:
            answers = self._ask(asked, stored.questions(outputs), repeats)
        judged: dict[CaseKey, list[Judged]] = {}
        others: dict[CaseKey, set[str]] = {}
        for frozen, given in zip(outputs, answers, strict=True):
            verdicts = [each.passed for each in given]
            names = {name for name, _ in frozen.verdicts if given and name != given[0].judge}
            others.setdefault(frozen.case.key, set()).update(names)
            if given and frozen.case.key.id not in stored.edited:
                verdicts += [passed for name, passed in frozen.verdicts if name == given[0].judge]
            if verdicts:
                output = Judged(frozen.trials, sum(verdicts), len(verdicts))
                judged.setdefault(frozen.case.key, []).append(output)
        cases = {frozen.case.key: frozen.case for frozen in outputs}
        found = [
            Rejudged(
                cases[key],
                Noise(each, stored.failed_anyway[key]),
                _change(others[key], is_edited=key.id in stored.edited),
            )
            for key, each in judged.items()
        ]
        return found, _served(answers)

    def stored(self, paths: Sequence[str], patterns: Sequence[str]) -> Stored:
        if not paths:
            latest = RunStore(Repo.around(Path.cwd())).latest_results()
            if latest is None:
                raise FlaketuiError("this repo has no stored run", "Give a PATH with results.")
            paths = [str(latest)]
        loaded = read_paths(paths)
        if loaded.unreadable:
            raise loaded.unreadable[0]
        self._protect(loaded.files)
        stored = stored_outputs(Verdicts(loaded.results), self._suite(loaded.files), patterns)
        self.warnings += [*loaded.warnings, *stored.warnings]
        return stored

    def _suite(self, results: Iterable[Path]) -> Suite | None:
        """Never one that a result file names, since that may come from anywhere."""
        repo, files = Repo.around(Path.cwd()), set(map(os.path.realpath, results))
        recipes = RunStore(repo).recipes()
        known = (each for each in recipes if each.results in files and not each.is_of_tests)
        recipe = None if self.suite_file else next(known, None) or read_repo_recipe(repo)
        path = self.suite_file or (Path(recipe.suite) if recipe else None)
        suite = load_suite(path.absolute()) if path else None
        self._protect(suite.files if suite else ())
        return suite

    def _protect(self, inputs: Iterable[Path]) -> None:
        Destinations(self.json_file, None).protect(inputs)

    def _of_one_judge(self, outputs: list[Frozen]) -> list[Frozen]:
        names = sorted({name for frozen in outputs for name, _ in frozen.verdicts})
        if len(names) != 1:
            problem = f"several judges gave these verdicts: {some_of(names)}"
            fix = "Give --judge twice, to have both judge the outputs now."
            raise FlaketuiError(problem if names else "these results hold no verdicts", fix)
        judged = [frozen for frozen in outputs if frozen.verdicts]
        self._left_out(len(outputs) - len(judged), "without a stored verdict", "output")
        return judged

    def _left_out(self, number: int, why: str, noun: str = "row") -> None:
        if number:
            self.warnings.append(f"Left out {count(number, noun)} {why}.")

    def _ask(
        self, asked: Bench, questions: Sequence[Question], times: int = 1
    ) -> list[list[Judgement]]:
        calls, name = len(questions) * times, asked.judge.name
        tell(f"Asking {name} about {count(len(questions), 'output')}: {count(calls, 'call')}.")
        with progress(calls, noun="call") as shown:
            answers = asked.ask(
                questions, times, lambda each: shown.on_trial(_as_trial(each)), shown.on_retry
            )
        if spending := asked.judge.spending():
            tell(spending)
        self.warnings += asked.advice
        if troubles := asked.troubles:
            self.warnings.append(
                f"{name} gave no verdict in {len(troubles):,} of {count(calls, 'call')}, which are "
                f"left out. The first: {troubles[0]}"
            )
            self.is_spoiled |= len(troubles) / calls > Policy().max_error_rate
        return answers


def _change(other_judges: set[str], *, is_edited: bool) -> str | None:
    changes = ["the case or its rubric was edited since"] if is_edited else []
    if other_judges:
        names = some_of(sorted(name or "an unnamed one" for name in other_judges))
        changes.insert(0, f"the stored verdicts are by another judge, {names}")
    said = ", and ".join(changes)
    return said[:1].upper() + said[1:] or None


def _required(suite: Suite | None) -> Suite:
    if suite is None:
        raise FlaketuiError("the rubrics of these results are unknown", "Give --suite.")
    return suite


def _as_trial(answer: Judgement | NoVerdict) -> Trial:
    if isinstance(answer, NoVerdict):
        return Trial("judge", "error", message=str(answer))
    return Trial("judge", "pass" if answer.passed else "fail")


def _paired(name: str, first: bool, output: str | None, second: Judgement) -> VerdictPair:
    return VerdictPair(name, first, second.passed, output, str(second))


def _served(answers: Iterable[Sequence[Judgement]]) -> str:
    return some_of(sorted({each.judge for given in answers for each in given}))
