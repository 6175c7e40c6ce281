"""What to ask a judge about a stored output, or about a row of labels."""

import fnmatch
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from flaketui.analysis.judging import JUDGE, Frozen, frozen_outputs, is_judged
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.text import one_line
from flaketui.model.words import count, some_of
from flaketui.runner.judges.labels import Row
from flaketui.runner.judges.rejudging import Question
from flaketui.runner.suite.documents import digest
from flaketui.runner.suite.exchange import Message
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.rubric import JudgeCheck, judge_table
from flaketui.runner.suite.templates import fill


@dataclass
class Stored:
    """The distinct outputs of the cases that a judge has a say in."""

    suite: Suite | None
    outputs: list[Frozen] = field(default_factory=list)
    failed_anyway: dict[object, int] = field(default_factory=dict)  # by the case's key
    edited: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def question(self, frozen: Frozen) -> Question | None:
        return _from_case(self.suite, frozen.case.key.id, frozen.output)

    def questions(self, outputs: Iterable[Frozen]) -> list[Question]:
        return list(filter(None, map(self.question, outputs)))

    def rows(self) -> list[Row]:
        """Shuffled, so that the first so many are a fair sample."""
        rows = []
        for frozen in sorted(self.outputs, key=lambda each: digest(name_of(each))):
            question, case = self.question(frozen), frozen.case.key.id
            is_current = frozen.verdicts and case not in self.edited
            rows.append(
                Row(
                    name_of(frozen),
                    case,
                    _as_text(question.conversation) if question else None,
                    question.check.rubric if question else None,
                    question.check.threshold if question else None,
                    frozen.output,
                    judge=frozen.verdicts[0][1] if is_current else None,
                )
            )
        return rows


def name_of(frozen: Frozen) -> str:
    key = frozen.case.key
    return f"{key.id}{f' ({key.variant})' if key.variant else ''}#{digest(frozen.output)[:8]}"


def stored_outputs(
    cases: Iterable[CaseVerdict], suite: Suite | None, patterns: Sequence[str]
) -> Stored:
    """Without a suite, those of the cases that were judged; failing that, of all."""
    chosen = [
        case
        for case in cases
        if not patterns
        or any(case.key.id == each or fnmatch.fnmatchcase(case.key.id, each) for each in patterns)
    ]
    if patterns and not chosen:
        raise FlaketuiError(f"no case matches {some_of(patterns)}", "Check --case.")
    stored, judged = Stored(suite), list(filter(is_judged, chosen))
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
    for case in chosen if suite else judged or chosen:
        outputs, stored.failed_anyway[case.key] = frozen_outputs(case)
        stored.outputs += outputs
    if not stored.outputs:
        lack = f" of a case with a judge check in {suite.path.name}" if suite else ""
        fix = "Give results that `flaketui run` wrote for a suite with a judge."
        raise FlaketuiError(f"these results hold no output{lack}", fix)
    return stored


def question_of(row: Row, suite: Suite) -> Question:
    """The suite's rubric comes first, so that an edit of it can be tried on old labels."""
    output, shared = row.output or "", suite.settings.checks.get(JUDGE)
    asked = (Message("user", row.prompt),) if row.prompt else ()
    if question := _from_case(suite, row.case or row.id, output):
        is_same = row.prompt in (None, _as_text(question.conversation))
        return question if is_same else question._replace(conversation=asked)
    table = judge_table(shared) if shared else {}
    table = table | ({} if row.threshold is None else {"threshold": row.threshold})
    if row.rubric:
        return Question(JudgeCheck.parse(table | {"rubric": row.rubric}), asked, output)
    if "rubric" not in table:
        fix = 'Give it a "rubric", or a "case" that has a judge check in the suite.'
        raise FlaketuiError("there is no rubric to judge it by", fix)
    return Question(JudgeCheck.parse(fill(table, suite.settings.vars)), asked, output)


def on_unknown_cases(rows: Sequence[Row], suite: Suite) -> list[str]:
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


def _as_text(conversation: Sequence[Message]) -> str:
    if len(conversation) == 1:
        return conversation[0].content
    return "\n".join(f"{each.role}: {each.content}" for each in conversation)
