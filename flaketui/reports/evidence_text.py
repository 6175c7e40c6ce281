"""A trial's evidence in words, which the console and `flaketui show` share."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.diff.json_diff import JsonChange
from flaketui.analysis.diff.transcript_diff import TranscriptStep
from flaketui.analysis.explaining.contrast import WholeTrial, telling_trial
from flaketui.analysis.grouping.answers import SimilarAnswers, similar_answers
from flaketui.analysis.grouping.outputs import output_groups
from flaketui.gate.ruling import Ruling
from flaketui.model.text import one_line
from flaketui.model.transcript import expected_calls, messages_in, text_of
from flaketui.model.words import count, some_of


def asked_text(asked: Any) -> str:
    """Return a trial's input as text: a conversation or an object gets a line for each part."""
    if isinstance(asked, list) and all(isinstance(each, dict) and "role" in each for each in asked):
        return "\n".join(f"{each.role}: {each.content}" for each in messages_in(asked))
    if isinstance(asked, dict):
        return text_of("\n".join(f"{name}: {text_of(value)}" for name, value in asked.items()))
    return text_of(asked)


def expected_text(expected: Any, *, in_full: bool = False) -> str:
    """Return an expectation as text, such as `contains "30 days"`. Calls may be only named."""
    if calls := expected_calls(expected):
        times = Counter(call.name for call in calls)
        names = ", ".join(name if n == 1 else f"{name} ×{n}" for name, n in times.items())
        listed = "\n".join(map(str, calls)) if in_full else f"calls {names}"
        answer = expected.get("output") if isinstance(expected, dict) else None
        return text_of(f"{text_of(answer)}\n{listed}" if answer else listed)
    if isinstance(expected, dict):
        return text_of("; ".join(f"{name} {_as_json(value)}" for name, value in expected.items()))
    return text_of(expected)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else text_of(value)


def answers_of(case: CaseVerdict, ruling: Ruling) -> list[SimilarAnswers]:
    """Group a case's answers. If none passes, one that used to is among them."""
    accepted, trial = ruling.accepted(case), telling_trial(case)
    groups = output_groups(case, accepted.output if accepted else None)
    return similar_answers(groups, asked_text(trial and trial.input))


def transcript_text(steps: Sequence[TranscriptStep]) -> str:
    """Return a transcript as plain text, with each step after its number."""
    return "\n\n".join(f"{step.number}. {_step_text(step)}".rstrip() for step in steps)


def _step_text(step: TranscriptStep) -> str:
    if step.call:
        return f"{step.role} calls {step.call}"
    return f"{step.role} {step.tool}".strip() + f": {step.text}"


def change_text(change: JsonChange) -> str:
    """Describe one argument that is not as expected."""
    path = one_line(change.path, 200) or "the arguments"
    wanted, got = (one_line(side or "", 300) for side in (change.old, change.new))
    if change.new is None:
        return f"{path}: missing, expected {wanted}"
    return f"{path}: {got}, expected {wanted or 'none'}"


def calls_summary(trial: WholeTrial) -> str:
    """Say in a few words how a trial's calls differ from those that were expected."""
    missing = [each.expected.name for each in trial.mismatches if each.closest is None]
    wrong = [change.path or "arguments" for each in trial.mismatches for change in each.changes]
    parts = []
    if missing:
        called = set(trial.tools)
        if never := [name for name in dict.fromkeys(missing) if name not in called]:
            parts.append(f"never called {some_of(never, 2)}")
        for name, times in Counter(name for name in missing if name in called).items():
            parts.append(f"lacks {count(times, 'call')} of {one_line(name, 60)}")
    if wrong:
        names = dict.fromkeys(path.partition("[")[0].partition(".")[0] for path in wrong)
        parts.append(f"wrong {some_of(list(names))}")
    if trial.expected_calls and not parts:
        wanted = Counter(call.name for call in trial.expected_calls)
        extra = Counter(name for name in trial.tools if name in wanted) - wanted
        more = [f"{times} more of {one_line(name, 60)}" for name, times in extra.items()]
        return ", and ".join(["made every expected call", *more[:1]])
    return "; ".join(parts)
