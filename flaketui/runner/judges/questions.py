"""What to ask a judge about a stored output, or about a row of labels."""

import fnmatch
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.explaining.judging import JUDGE, StoredOutput, distinct_outputs, is_judged
from flaketui.fileio.hashing import digest
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.text import one_line
from flaketui.model.words import count, some_of
from flaketui.runner.judges.labels import LabelledOutput
from flaketui.runner.judges.rejudging import Question
from flaketui.runner.suite.exchange import ChatMessage
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.rubric import JudgeCheck, judge_table
from flaketui.runner.suite.templates import fill


@dataclass
class StoredOutputs:
    """The distinct outputs of the cases that have a judge check."""

    suite: Suite | None
    outputs: list[StoredOutput] = field(default_factory=list)
    failed_anyway: dict[object, int] = field(default_factory=dict)  # trials, by the case's key
    edited: set[str] = field(default_factory=set)  # the cases that have changed since
    warnings: list[str] = field(default_factory=list)

    def require_suite(self) -> Suite:
        if self.suite is None:
            raise FlaketuiError("the rubrics of these results are unknown", "Give --suite.")
        return self.suite

    def question(self, stored: StoredOutput) -> Question | None:
        """Return what to ask the judge about an output, if the suite has its rubric."""
        return _from_case(self.suite, stored.case.key.id, stored.output)

    def questions(self, outputs: Iterable[StoredOutput]) -> list[Question]:
        return list(filter(None, map(self.question, outputs)))

    def rows(self) -> list[LabelledOutput]:
        """Return a row to label for each output, shuffled so that the first are a fair sample."""
        rows = []
        for stored in sorted(self.outputs, key=lambda each: digest(output_id(each))):
            row = LabelledOutput(output_id(stored), stored.case.key.id, output=stored.output)
            if question := self.question(stored):
                check, prompt = question.check, _as_text(question.conversation)
                row = replace(row, prompt=prompt, rubric=check.rubric, threshold=check.threshold)
            if stored.verdicts and row.case not in self.edited:
                row = replace(row, judge=stored.verdicts[0][1])
            rows.append(row)
        return rows


def output_id(stored: StoredOutput) -> str:
    """Name an output by its case and a hash of its text."""
    return f"{stored.case.key.label}#{digest(stored.output)[:8]}"


def stored_outputs(
    cases: Iterable[CaseVerdict], suite: Suite | None, patterns: Sequence[str]
) -> StoredOutputs:
    """Collect the outputs of the matching cases that have a rubric in the suite.

    Without a suite, take the cases that were judged or, if none was, all of them.
    """
    chosen = [case for case in cases if not patterns or _matches(case.key.id, patterns)]
    if patterns and not chosen:
        raise FlaketuiError(f"no case matches {some_of(patterns)}", "Check --case.")
    stored, judged = StoredOutputs(suite), list(filter(is_judged, chosen))
    if suite:
        chosen = [case for case in chosen if _from_case(suite, case.key.id, "")]
        if gone := [case.key.label for case in judged if not _from_case(suite, case.key.id, "")]:
            stored.warnings.append(f"Left out, with no rubric in the suite: {some_of(gone)}.")
        stored.edited = {
            case.key.id for case in chosen if case.hash not in (None, suite.cases[case.key.id].hash)
        }
        if stored.edited:
            stored.warnings.append(
                f"{count(len(stored.edited), 'case was', 'cases were')} edited since these "
                f"outputs, and today's prompt and rubric apply: {some_of(sorted(stored.edited))}."
            )
    elif judged:
        chosen = judged
    for case in chosen:
        outputs, stored.failed_anyway[case.key] = distinct_outputs(case)
        stored.outputs += outputs
    if not stored.outputs:
        lack = f" of a case with a judge check in {suite.path.name}" if suite else ""
        fix = "Give results that `flaketui run` wrote for a suite with a judge."
        raise FlaketuiError(f"these results hold no output{lack}", fix)
    return stored


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return name in patterns or any(fnmatch.fnmatchcase(name, each) for each in patterns)


def question_of(row: LabelledOutput, suite: Suite) -> Question:
    """Prefer the suite's rubric to the row's, so that an edit can be tried on old labels."""
    output, shared = row.output or "", suite.settings.checks.get(JUDGE)
    asked = (ChatMessage("user", row.prompt),) if row.prompt else ()
    if question := _from_case(suite, row.case or row.id, output):
        is_same = row.prompt in (None, _as_text(question.conversation))
        return question if is_same else question._replace(conversation=asked)
    table = judge_table(shared) if shared else {}
    if row.threshold is not None:
        table = table | {"threshold": row.threshold}
    if row.rubric:
        return Question(JudgeCheck.parse(table | {"rubric": row.rubric}), asked, output)
    if "rubric" not in table:
        fix = 'Give it a "rubric", or a "case" that has a judge check in the suite.'
        raise FlaketuiError("there is no rubric to judge it by", fix)
    return Question(JudgeCheck.parse(fill(table, suite.settings.vars)), asked, output)


def unknown_case_warnings(rows: Iterable[LabelledOutput], suite: Suite) -> list[str]:
    """Warn about rows whose case the suite lacks, since they get another rubric."""
    unknown = [row for row in rows if row.case and not _from_case(suite, row.case, "")]
    if not unknown or not suite.cases:
        return []
    names = list(dict.fromkeys(str(row.case) for row in unknown))
    rubrics = sorted(
        {"its own rubric" if row.rubric else "the suite-wide rubric" for row in unknown}
    )
    hint = did_you_mean(names[0], suite.cases.keys() - {names[0]}, "")
    warning = (
        f"{suite.path.name} has no judged case {some_of(names)}, so {count(len(unknown), 'row')} "
        f"got {' or '.join(rubrics)}. {one_line(hint, 200)}"
    )
    return [warning.rstrip()]


def _from_case(suite: Suite | None, name: str, output: str) -> Question | None:
    case = suite.cases.get(name) if suite else None
    if case and isinstance(check := case.checks.get(JUDGE), JudgeCheck):
        return Question(check, case.request.messages, output)
    return None


def _as_text(conversation: Sequence[ChatMessage]) -> str:
    if len(conversation) == 1:
        return conversation[0].content
    return "\n".join(f"{each.role}: {each.content}" for each in conversation)
