"""Says when a case's pass rate last changed, and which way."""

from datetime import UTC

from flaketui.analysis.case_verdict import CaseVerdict, CodeEdit
from flaketui.analysis.comparing.drops import (
    RERUN_SIGNIFICANCE,
)
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.stats.tally import Tally
from flaketui.model.run import Run
from flaketui.model.text import one_line
from flaketui.model.words import some_of


def has_fallen(case: CaseVerdict) -> bool:
    """Whether the pass rate is lower since the case's last change."""
    return bool(case.since and (case.tally.rate or 0) < (case.since.before.rate or 0))


def run_label(run: Run) -> str:
    """Name a run for people, by its name or file, its time and its commit."""
    parts = []
    # The names that flaketui gives its runs only repeat their time.
    is_named_by_time = run.time and (run.name or "").startswith(f"{run.time:%Y%m%dT}")
    if run.name and not is_named_by_time:
        parts.append(f"run {one_line(run.name, 40)}")
    elif run.source and not run.name:
        parts.append(one_line(run.source.name, 40))
    if run.time:
        parts.append(f"{run.time.astimezone(UTC):%Y-%m-%d %H:%M} UTC")
    if run.commit:
        parts.append(f"commit {one_line(run.commit[:8])}")
    return ", ".join(parts) or "this build"


def span_label(first: Run, last: Run) -> str:
    """Say when something began, given the earliest and the latest run in which it could have."""
    if first is last:
        return f"in {run_label(first)}"
    if first.commit and last.commit and first.commit != last.commit:
        return f"between commits {one_line(first.commit[:8])} and {one_line(last.commit[:8])}"
    return f"between {run_label(first)} and {run_label(last)}"


def describe_change(case: CaseVerdict) -> str:
    """Return a phrase such as "broken since run 12 (before: 9/9)", if the case has changed."""
    if case.edit:
        return _describe_edit(case.edit, case.tally)
    if case.since is None:
        return ""
    change = case.since
    if has_fallen(case):
        state = "worse" if case.tally.passes else "broken"
    else:
        state = "better" if case.tally.failures else "recovered"
    phrase = f"{state} since {run_label(change.run)} (before: {change.before.fraction})"
    if change.is_significant and len(set(change.commits or ())) > 1:
        return f"{phrase}; it began {span_label(*change.span)}"
    return phrase


def _describe_edit(edit: CodeEdit, after: Tally) -> str:
    files = some_of([file.rpartition("/")[2] for file in edit.files], 2)
    phrase = f"passed {after.passes:,} of {after.measured:,} since the edit to {files}"
    has_risen = edit.before.measured and (after.rate or 0) > (edit.before.rate or 0)
    may_be_chance = has_risen and p_of_drop(after, edit.before) > RERUN_SIGNIFICANCE
    doubt = ", so it may be chance" if may_be_chance else ""
    return f"{phrase} (before: {edit.before.fraction}{doubt})"
