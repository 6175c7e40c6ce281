"""Measuring a judge against the team's labels, against another judge, and against itself."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from flaketui.analysis.explaining.judging import Judged, JudgeNoise, Rejudged, StoredOutput
from flaketui.analysis.stats.agreement import VerdictPair
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError, located
from flaketui.model.text import short_path
from flaketui.model.words import some_of
from flaketui.runner.judges.labels import SHAPE, LabelledOutput, read_labels
from flaketui.runner.judges.questions import (
    StoredOutputs,
    output_id,
    question_of,
    unknown_case_warnings,
)
from flaketui.runner.judges.rejudging import bench
from flaketui.runner.judges.study import JudgeStudy
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.rubric import Judgement
from flaketui.runner.suite.settings import Settings


def calibrate(
    study: JudgeStudy, file: Path, judge: str | None
) -> tuple[list[VerdictPair], str | None]:
    """Pair each label with the judge's verdict, and name the judge if it gave them all now."""
    study.protect([file])
    rows, not_utf8 = read_labels(file)
    labelled = {place: row for place, row in rows if row.human is not None}
    if not labelled:
        raise FlaketuiError('no row has a label under "human"', SHAPE, file=file)
    study.note_left_out(len(rows) - len(labelled), "row", "without a label")
    judges_every_row = bool(judge or study.suite_file)
    pairs, to_judge = [], {}
    for place, row in labelled.items():
        if row.judge is not None and not judges_every_row:
            pairs.append(VerdictPair(row.id, bool(row.human), row.judge, row.output))
        elif row.output is not None:
            to_judge[place] = row
    needed = "an output" if judges_every_row else "a verdict or an output"
    study.note_left_out(len(labelled) - len(pairs) - len(to_judge), "row", f"without {needed}")
    if not to_judge and not pairs:
        raise FlaketuiError(f"no labelled row has {needed}", SHAPE, file=file)
    if not to_judge:
        return pairs, None
    if not_utf8:  # the judge would get other text than was labelled
        raise not_utf8
    answers = _judge_rows(study, file, to_judge, judge)
    name = None if pairs else _served(answers)
    for row, given in zip(to_judge.values(), answers, strict=True):
        pairs += [_pair(row.id, bool(row.human), row.output, each) for each in given]
    return pairs, name


def _judge_rows(
    study: JudgeStudy, file: Path, rows: dict[str, LabelledOutput], judge: str | None
) -> list[list[Judgement]]:
    """Judge rows of labels, which are given by their places in the file."""
    suite = study.suite_of(study.latest_run())
    if suite and not study.suite_file:
        named = short_path(suite.path)
        study.listener.say(f"The rubrics are those of {named}; --suite names another.")
    if suite is None and judge is None:
        fix = "Give --suite or --judge, to have it judged now."
        raise FlaketuiError("it has no verdict", fix, file=file, place=next(iter(rows)))
    suite = suite or Suite(file, Settings(), {})
    questions = []
    for place, row in rows.items():
        with located(file, place):
            questions.append(question_of(row, suite))
    study.warnings += unknown_case_warnings(rows.values(), suite)
    with bench(suite, judge, study.listener) as opened:
        return study.ask(opened, questions)


def compare(
    study: JudgeStudy, stored: StoredOutputs, judges: Sequence[str]
) -> tuple[list[VerdictPair], str, str]:
    """Pair two judges' verdicts, and name both. Unless two are given, the first is as stored."""
    suite = stored.require_suite()
    outputs = stored.outputs if len(judges) == 2 else _judged_by_one(study, stored.outputs)
    with contextlib.ExitStack() as stack:  # both open first, so that a typo costs no calls
        benches = [
            stack.enter_context(bench(suite, name, study.listener)) for name in judges or [""]
        ]
        answers = [study.ask(each, stored.questions(outputs)) for each in benches]
    seconds = answers[-1]
    if len(judges) == 2:
        firsts = [given[0].passed if given else None for given in answers[0]]
        first_name = _served(answers[0])
    else:
        firsts = [output.verdicts[0][1] for output in outputs]
        old_judge = outputs[0].verdicts[0][0]
        first_name = f"{old_judge or 'the judge'}, as stored"
        if not stored.edited and old_judge == _served(seconds):
            study.warnings.append(
                "The same judge gave the stored verdicts, so a flip is its noise. To see a "
                "change of judge, give results that the old one judged, or give --judge."
            )
    pairs = [
        _pair(output_id(output), first, output.output, second[0])
        for output, first, second in zip(outputs, firsts, seconds, strict=True)
        if first is not None and second
    ]
    return pairs, first_name, _served(seconds)


def _judged_by_one(study: JudgeStudy, outputs: list[StoredOutput]) -> list[StoredOutput]:
    """Return the outputs that have a stored verdict, all of which must be by the same judge."""
    names = sorted({name for output in outputs for name, _ in output.verdicts})
    if len(names) != 1:
        problem = f"several judges gave these verdicts: {some_of(names)}"
        fix = "Give --judge twice, to have both judge the outputs now."
        raise FlaketuiError(problem if names else "these results hold no verdicts", fix)
    judged = [output for output in outputs if output.verdicts]
    study.note_left_out(len(outputs) - len(judged), "output", "without a stored verdict")
    return judged


def noise(
    study: JudgeStudy, stored: StoredOutputs, judge: str | None, times: int
) -> tuple[list[Rejudged], str]:
    """Judge each output so many times, and return each case's noise with the judge's name."""
    outputs = [output for output in stored.outputs if output.trials]
    if not outputs:
        fix = "No verdict of the judge's could have changed an outcome."
        raise FlaketuiError("every one of these trials failed another check", fix)
    with bench(stored.require_suite(), judge, study.listener) as opened:
        answers = study.ask(opened, stored.questions(outputs), times)
    judged: dict[CaseKey, list[Judged]] = defaultdict(list)
    other_judges: dict[CaseKey, set[str]] = defaultdict(set)
    for output, given in zip(outputs, answers, strict=True):
        if not given:
            continue
        key, verdicts = output.case.key, [each.passed for each in given]
        for name, passed in output.verdicts:
            if name != given[0].judge:
                other_judges[key].add(name or "an unnamed one")
            elif key.id not in stored.edited:
                verdicts.append(passed)
        judged[key].append(Judged(output.trials, sum(verdicts), len(verdicts)))
    cases = {output.case.key: output.case for output in outputs}
    rejudged = []
    for key, each in judged.items():
        change = _describe_change(other_judges[key], is_edited=key.id in stored.edited)
        rejudged.append(Rejudged(cases[key], JudgeNoise(each, stored.failed_anyway[key]), change))
    return rejudged, _served(answers)


def _describe_change(other_judges: set[str], *, is_edited: bool) -> str | None:
    """Say why a case's stored verdicts were left out, if they were."""
    if not other_judges:
        return "The case or its rubric was edited since" if is_edited else None
    edited = ", and the case or its rubric was edited since" if is_edited else ""
    return f"The stored verdicts are by another judge, {some_of(sorted(other_judges))}{edited}"


def _pair(name: str, first: bool, output: str | None, second: Judgement) -> VerdictPair:
    return VerdictPair(name, first, second.passed, output, str(second))


def _served(answers: Iterable[Sequence[Judgement]]) -> str:
    """Name the models that gave these judgements."""
    return some_of(sorted({each.judge for given in answers for each in given}))
