"""Renders one case's evidence as Markdown. Users' text is escaped, or stands in a code block."""

import re
from collections.abc import Iterator

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.change_phrases import describe_change, run_label
from flaketui.analysis.diff.transcript_diff import parting_of
from flaketui.analysis.explaining.contrast import (
    WholeTrial,
    closest_pair,
    has_answers,
    whole_trials,
)
from flaketui.analysis.explaining.retrieval import document_diff
from flaketui.analysis.grouping.problems import Problem
from flaketui.model.results import OUTCOME_NAMES, PASS
from flaketui.model.text import abridged, clip, one_line, visible
from flaketui.model.transcript import Document
from flaketui.model.words import count, some_of
from flaketui.reports import phrases
from flaketui.reports.commands.evidence import CaseEvidence
from flaketui.reports.evidence_text import (
    asked_text,
    calls_summary,
    change_text,
    expected_text,
    transcript_text,
)
from flaketui.reports.formats.as_markdown import (
    changes_as_markdown,
    escaped,
    literal,
    markdown_table,
)
from flaketui.reports.view.change_report import change_rows

_LONGEST_BLOCK, _LONGEST_TRANSCRIPT, _LONGEST_STEP = 10_000, 60_000, 2_000
_MOST_PROBLEMS, _MOST_LISTED, _MOST_VARIANTS, _MOST_IN_FULL = 5, 20, 50, 3


def as_markdown(evidence: CaseEvidence) -> str:
    blocks = [f"# {literal(evidence.id)}", _facts(evidence), *_changes(evidence)]
    blocks += _question(evidence)
    variants = evidence.variants
    if len(variants) > 1:
        blocks += _variants(evidence)
    blocks += _problems(evidence)
    for case in variants[:_MOST_IN_FULL]:
        place = f" in {literal(_place(case, evidence))}" if len(variants) > 1 else ""
        trials = whole_trials(case)
        blocks += _contrast(trials, place)
        if has_answers(case):
            blocks += _answers(evidence, case, place)
        blocks += _in_full(trials, place)
    return "\n\n".join(blocks) + "\n"


def _block(text: str, limit: int = _LONGEST_BLOCK) -> str:
    """Return a code block whose fence nothing in the text can close."""
    shown = visible(abridged(text, limit).replace("\r\n", "\n")).strip("\n")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", shown)), default=0))
    return f"{fence}text\n{shown}\n{fence}"


def _left_out(total: int, listed: int, noun: str) -> list[str]:
    more = count(total - listed, f"more {noun}")
    return [f"And {more}; `--json` has them all."] if total > listed else []


def _parts_that_differ(evidence: CaseEvidence) -> list[str]:
    """Return what sets the cases with this id apart: "suite", "variant" or both."""
    keys = [case.key for case in evidence.variants]
    parts = [part for part in ("suite", "variant") if len({getattr(key, part) for key in keys}) > 1]
    return parts or ["variant"]


def _place(case: CaseVerdict, evidence: CaseEvidence) -> str:
    return ", ".join(_names(case, _parts_that_differ(evidence)))


def _names(case: CaseVerdict, parts: list[str]) -> list[str]:
    return [getattr(case.key, part) or f"(no {part})" for part in parts]


def _facts(evidence: CaseEvidence) -> str:
    ruling, case = evidence.ruling, evidence.variants[0]
    named = {"File": evidence.file, "Owner": evidence.owner, "Variant": case.key.variant}
    if len(evidence.variants) > 1:
        parts = _parts_that_differ(evidence)
        if "variant" in parts:
            del named["Variant"]
        named[f"Worst {' and '.join(parts)}"] = _place(case, evidence)
    facts = [f"{name}: {literal(value)}" for name, value in named.items() if value]
    sentences = [phrases.verdict_sentence(case.tally, is_approximate=case.since is not None)]
    if status := phrases.on_main(case, ruling):
        sentences.append(f"It is {status}.")
    if change := describe_change(case):
        sentences.append(f"{change[0].upper()}{change[1:]}.")
    if cause := ruling.cause(case):
        sentences.append(phrases.cause_heading(cause) + cause.explanation)
    if entry := ruling.policy.entry_for(case.key):
        sentences.append(f"Quarantine, until {entry.expires}: {entry.reason}")
    for finding in ruling.on_cases.get(case.key, ()):
        sentences.append(f"{finding.level.capitalize()}: {finding.detail}")
    return "\n".join(f"- {line}" for line in (*facts, *map(escaped, sentences)))


def _changes(evidence: CaseEvidence) -> Iterator[str]:
    """Say what changed in the build, unless the case does not fail in it."""
    if evidence.variants[0].build.failures:
        yield from changes_as_markdown(change_rows(evidence.ruling))


def _question(evidence: CaseEvidence) -> Iterator[str]:
    if evidence.trial is None:
        return
    if asked := asked_text(evidence.trial.input):
        yield from ("## Asked", _block(asked))
    if expected := expected_text(evidence.trial.expected, in_full=True):
        yield from ("## Expected", _block(expected))


def _variants(evidence: CaseEvidence) -> Iterator[str]:
    parts = _parts_that_differ(evidence)
    rows = [[*parts, "verdict", "passed", "95% interval"]]
    for case in evidence.variants[:_MOST_VARIANTS]:
        has_stopped = case.has_stopped_running
        verdict = f"{case.verdict}, not in the latest build" if has_stopped else case.verdict
        names = map(literal, _names(case, parts))
        rows.append([*names, verdict, case.tally.fraction, phrases.case_interval(case)])
    heading = " and ".join(f"{part}s" for part in parts).capitalize()
    yield from (f"## {heading}", markdown_table(rows))
    yield from _left_out(len(evidence.variants), _MOST_VARIANTS, parts[-1])


def _problems(evidence: CaseEvidence) -> Iterator[str]:
    if not any(each.has_message or each.example.trial().trace for each in evidence.problems):
        return
    yield "## Problems"
    for problem in evidence.problems[:_MOST_PROBLEMS]:
        yield from _problem(problem, evidence)
    yield from _left_out(len(evidence.problems), _MOST_PROBLEMS, "problem")


def _problem(problem: Problem, evidence: CaseEvidence) -> Iterator[str]:
    """Describe a problem by this case's own newest trial of it."""
    keys = [case.key for case in evidence.variants if case.key in problem.cases]
    example = problem.examples[keys[0]]
    times = count(
        sum(problem.cases[key] for key in keys), "error" if problem.is_error else "failure"
    )
    run = evidence.ruling.verdicts.results.runs[example.run]
    sentences = [f"{times}. The one below is from {run_label(run)}."]
    if others := [each for each in problem.ids if each != evidence.id]:
        sentences.append(f"It is also in {count(len(others), 'other case')}: {some_of(others)}.")
    trial = example.trial()
    message, trace = str(trial.failure or ""), trial.trace or ""
    is_in_trace = all(line.strip() in trace for line in clip(message, 5_000).splitlines())
    reasons = [f"{name}: {reason}" for name, reason in (trial.reasons or {}).items()]
    if said := "\n\n".join(filter(None, ["" if is_in_trace else message, *reasons, trace])):
        yield from (f"### {literal(problem.title)}", escaped(" ".join(sentences)), _block(said))
    else:
        yield f"{times} with no message."


def _answers(evidence: CaseEvidence, case: CaseVerdict, place: str) -> Iterator[str]:
    groups = evidence.answers(case)
    yield f"## Answers{place}"
    for group in groups[:_MOST_LISTED]:
        remarks = [f"**{OUTCOME_NAMES[group.outcome]} ×{group.count:,}**"]
        if source := group.representative.source:
            remarks.append(source)
        if len(group.outputs) > 1:
            remarks.append(f"in {len(group.outputs):,} similar answers")
        if failed := group.representative.example.failed_checks:
            remarks.append(f"failed {escaped(some_of(failed))}")
        if group.is_close_to_a_pass:
            remarks.append("close to a pass")
        yield from (", ".join(remarks), _block(group.representative.text, _LONGEST_STEP))
    yield from _left_out(len(groups), _MOST_LISTED, "kind")


def _contrast(trials: list[WholeTrial], place: str) -> Iterator[str]:
    """Set the failures against what was expected, and one of them against a pass."""
    passed, failed = closest_pair(trials)
    if failed and failed.expected_calls:
        yield f"## Tool calls against those expected{place}"
        failures = [(n, each) for n, each in enumerate(trials, 1) if each.outcome != PASS]
        for number, trial in failures[-_MOST_LISTED:]:
            yield f"Trial {number}: {escaped(calls_summary(trial) or 'it has no transcript')}"
            if trial.mismatches:
                yield _block("\n".join(_mismatches(trial)))
    if passed and failed and (differences := list(_differences(passed, failed))):
        yield from (f"## What differs between a pass and a failure{place}", *differences)


def _in_full(trials: list[WholeTrial], place: str) -> Iterator[str]:
    """Give the documents and the transcripts of that failure and that pass."""
    for trial in filter(None, reversed(closest_pair(trials))):
        name = f"trial {trials.index(trial) + 1} ({OUTCOME_NAMES[trial.outcome]}){place}"
        if trial.documents:
            yield from (f"## Documents of {name}", _documents(trial.documents))
        if trial.steps:
            steps = [step._replace(text=abridged(step.text, _LONGEST_STEP)) for step in trial.steps]
            yield f"## Transcript of {name}"
            yield _block(transcript_text(steps), _LONGEST_TRANSCRIPT)


def _mismatches(trial: WholeTrial) -> Iterator[str]:
    for each in trial.mismatches:
        yield str(each)
        yield from (f"  {change_text(change)}" for change in each.changes)


def _differences(passed: WholeTrial, failed: WholeTrial) -> Iterator[str]:
    if passed.steps and failed.steps and (parting := parting_of(passed.steps, failed.steps)):
        yield (
            "The transcripts first differ here. "
            f"{escaped(parting.describe('the pass', 'the failure'))}"
        )
        sides = {"pass": parting.old, "failure": parting.new}
        texts = (f"{name}: {transcript_text([step])}" for name, step in sides.items() if step)
        yield _block("\n".join(clip(text, _LONGEST_STEP) for text in texts))
    if passed.record.context is None or failed.record.context is None:
        return
    diff = document_diff(passed.documents, failed.documents)
    for name, documents in (("pass", diff.only_old), ("failure", diff.only_new)):
        if documents:
            yield from (f"Only the {name} retrieved:", _documents(documents))
    if diff.edited:
        yield f"Their texts differ: {escaped(some_of([new.id for _, new in diff.edited]))}."
    if diff.is_reordered:
        yield "The documents that both retrieved came in another order."


def _documents(documents: list[Document]) -> str:
    named = ("" if each.id == each.text else f"{one_line(each.id)}: " for each in documents)
    texts = (abridged(each.text, _LONGEST_STEP) for each in documents)
    return _block("\n\n".join(f"{name}{text}" for name, text in zip(named, texts, strict=True)))
