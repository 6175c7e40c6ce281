"""The step summary and the annotations that GitHub Actions shows beside a build."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flaketui.analysis.grouping.frames import Frame
from flaketui.fileio.redaction import hide_known
from flaketui.gate.findings import LOOSENED, Finding
from flaketui.gate.ruling import Ruling
from flaketui.model.text import encodable, one_line
from flaketui.model.words import count
from flaketui.reports.formats.as_markdown import as_markdown
from flaketui.reports.formats.github_log import defused, in_actions, send
from flaketui.reports.layout import in_turns
from flaketui.reports.view.problem_report import FindingGroup, remark_on_main
from flaketui.reports.view.report import Report
from flaketui.store.git.repo import Repo

SUMMARY_BYTES = 1 << 20  # GitHub drops a step's whole summary when it is larger
_MAX_OF_A_KIND = 10  # it shows no more annotations of one kind for a step
_KINDS = {"red": "error", "undecided": "warning", "note": "notice"}
_CUT = b"\n**The rest does not fit in a step summary.** `--out FILE --all` writes all of it.\n"


def publish(report: Report) -> None:
    """Write the step summary and annotations. This does nothing outside GitHub Actions."""
    if _is_wanted():
        add_to_summary(as_markdown(report))
        send(list(_annotations(report, Repo.around(Path.cwd()))))


def add_to_summary(markdown: str) -> None:
    """Append to the step summary. A failure to write it is only a warning."""
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not (path and in_actions()):
        return
    try:
        with open(path, "ab") as summary:
            used = summary.tell()  # by earlier commands of this step
            data = encodable("\n\n" * bool(used) + hide_known(markdown)).encode()
            summary.write(_fitted(data, SUMMARY_BYTES - used))
    except OSError as error:
        problem = f"Cannot write the step summary to {path} ({error.strerror or error})."
        send([_command("warning", problem, title="flaketui")])


def _is_wanted() -> bool:
    return in_actions() and os.environ.get("GITHUB_STEP_SUMMARY") != ""


def _fitted(data: bytes, room: int) -> bytes:
    """Cut the summary between lines, so that no escape or code span is left open."""
    if len(data) <= room:
        return data
    if room < len(_CUT):
        return b""
    return data[: data.rfind(b"\n", 0, room - len(_CUT)) + 1] + _CUT


class _Annotation(NamedTuple):
    """One finding, or all the findings of one problem."""

    finding: Finding
    message: str
    frame: Frame | None = None
    findings: int = 1


def _annotations(report: Report, repo: Repo) -> Iterator[str]:
    groups = [group for level in report.findings for group in level.groups]
    numbered = [
        (number, annotation)
        for number, group in enumerate(groups)
        for annotation in _of_group(group, report.ruling)
    ]
    every = [annotation for _, annotation in in_turns(numbered, key=lambda each: each[0])]
    for kind in _KINDS.values():
        own = [annotation for annotation in every if _kind(annotation.finding) == kind]
        shown = own if len(own) <= _MAX_OF_A_KIND else own[: _MAX_OF_A_KIND - 1]
        for finding, message, frame, _ in shown:
            title = f"flaketui: {finding.level} ({finding.rule})"
            if frame and frame.line and (file := repo.source_of("", frame.file)):
                yield _command(kind, message, title=title, file=file, line=str(frame.line))
            else:
                yield _command(kind, message, title=title, file=_file(finding, report.ruling, repo))
        if rest := sum(annotation.findings for annotation in own[len(shown) :]):
            text = f"And {count(rest, 'more finding')}: see the step's summary."
            yield _command(kind, text, title="flaketui")


def _of_group(group: FindingGroup, ruling: Ruling) -> list[_Annotation]:
    if group.problem is None:
        return [_Annotation(finding, _message(finding, ruling)) for finding in group.findings]
    first = group.findings[0]
    message = f"{group.problem.title} ({group.extent}). {_message(first, ruling)}"
    return [_Annotation(first, message, group.problem.frame, len(group.findings))]


def _message(finding: Finding, ruling: Ruling) -> str:
    """Put what the default branch knows before the command, which has to end the line."""
    if status := remark_on_main(finding, ruling):
        finding = replace(finding, detail=f"{finding.detail} {status}")
    return finding.message


def _kind(finding: Finding) -> str:
    """Return the annotation's kind. Whatever loosens the gate is a warning, to be seen."""
    return "warning" if finding.rule in LOOSENED else _KINDS[finding.level]


def _file(finding: Finding, ruling: Ruling, repo: Repo) -> str | None:
    if finding.file:
        return repo.relative(finding.file)
    # Notes would mark the same untouched files in every pull request.
    if finding.level == "note" or finding.case is None:
        return None
    trials = ruling.verdicts.results.cases.get(finding.case)
    return repo.source_of(finding.case.id, trials.file if trials else None)


def _command(kind: str, message: str, **properties: str | None) -> str:
    text = ",".join(
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{kind} {text}::{_escaped(defused(message))}"


def _escaped(text: str) -> str:
    return one_line(text, 4000).replace("%", "%25")  # the runner keeps 4,096 characters
