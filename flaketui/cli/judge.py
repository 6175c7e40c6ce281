"""`flaketui judge`: its commands import the runner late, so that `--help` starts quickly."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options
from flaketui.cli.output import Destinations, print_text, tell, warn, write_report
from flaketui.cli.progress import Progress
from flaketui.cli.reading import read_paths, reading_options
from flaketui.gate.exits import EXIT_CODES
from flaketui.model.errors import FlaketuiError
from flaketui.model.words import count
from flaketui.reports.commands import judge_agreement, judge_noise
from flaketui.runner.providers.registry import FORMS
from flaketui.store.git.repo import Repo

if TYPE_CHECKING:
    from flaketui.runner.judges.study import JudgeStudy

_paths = click.argument("paths", nargs=-1, metavar="[PATH]...")
_suite = click.option(
    "--suite",
    type=options.FILE,
    help="The suite with the rubrics and the judge.  [default: the run's, or flaketui.toml's]",
)
_judge = click.option(
    "--judge", metavar="NAME", help=f"The judge to use in place of the suite's: {FORMS}."
)


@click.group("judge")
def command() -> None:
    """Measure how far an LLM judge can be trusted.

    These commands never call your provider. Without a PATH, they take the latest run's outputs.
    They exit 0 whatever they find, or 3 if over a tenth of the judge's calls gave no verdict.
    """


@command.command()
@click.argument("file", type=options.FILE)
@_suite
@_judge
@options.json_file
def calibrate(file: Path, suite: Path | None, judge: str | None, json_file: str | None) -> None:
    """Show how well the judge agrees with your labels.

    FILE is JSON Lines or CSV with rows of {id, human, judge}. A row with an output and no verdict
    is judged now; with --suite or --judge, every row is.
    """
    from flaketui.runner.judges import measures

    study = _study(suite, json_file)
    pairs, name = measures.calibrate(study, file, judge)
    _warn_or_exit(study, has_verdicts=bool(pairs))
    as_json = judge_agreement.calibration_as_json(pairs, name, study.warnings)
    _deliver(study, json_file, judge_agreement.calibration_as_text(pairs, name), as_json)


@command.command()
@_paths
@_suite
@click.option(
    "--judge",
    "judges",
    multiple=True,
    metavar="NAME",
    help=f"A judge to compare, given once or twice: {FORMS}.",
)
@options.case_patterns
@options.json_file
@reading_options
def compare(
    paths: tuple[str, ...],
    suite: Path | None,
    judges: tuple[str, ...],
    patterns: tuple[str, ...],
    json_file: str | None,
) -> None:
    """Show where two judges differ on the same outputs.

    The stored verdicts are compared with those of the suite's judge, or of --judge. If you give
    --judge twice, both judge the outputs now.
    """
    from flaketui.runner.judges import measures

    if len(judges) > 2:
        raise FlaketuiError("--judge is given more than twice", "Compare two at a time.")
    study = _study(suite, json_file)
    pairs, first, second = measures.compare(study, study.outputs(paths, patterns), judges)
    _warn_or_exit(study, has_verdicts=bool(pairs))
    as_json = judge_agreement.comparison_as_json(pairs, first, second, study.warnings)
    _deliver(study, json_file, judge_agreement.comparison_as_text(pairs, first, second), as_json)


@command.command()
@_paths
@_suite
@_judge
@click.option(
    "--runs",
    type=click.IntRange(min=2),
    default=5,
    show_default=True,
    metavar="N",
    help="The number of times that each distinct output is judged.",
)
@options.case_patterns
@options.json_file
@reading_options
def noise(
    paths: tuple[str, ...],
    suite: Path | None,
    judge: str | None,
    runs: int,
    patterns: tuple[str, ...],
    json_file: str | None,
) -> None:
    """Show how much of each case's flakiness is the judge's."""
    from flaketui.runner.judges import measures

    study = _study(suite, json_file)
    cases, name = measures.noise(study, study.outputs(paths, patterns), judge, runs)
    _warn_or_exit(study, has_verdicts=bool(cases))
    as_json = judge_noise.as_json(cases, name, study.warnings)
    _deliver(study, json_file, judge_noise.as_text(cases, name, runs), as_json)


@command.command()
@_paths
@click.option(
    "--out",
    type=options.FILE,
    required=True,
    help="The new file to write: .csv, .tsv, .jsonl or .json.",
)
@_suite
@options.case_patterns
@reading_options
def export(
    paths: tuple[str, ...], out: Path, suite: Path | None, patterns: tuple[str, ...]
) -> None:
    """Write each distinct output as a row, ready to be labelled."""
    from flaketui.runner.judges.labels import write_labels

    study = _study(suite, None)
    rows = study.outputs(paths, patterns).rows()
    write_labels(out, rows)
    _warn_or_exit(study)
    tell(
        f'Wrote {count(len(rows), "output")}. Hide the last column, "judge", put pass or fail '
        f'under "human", then: {shlex.join(["flaketui", "judge", "calibrate", str(out)])}'
    )


def _study(suite: Path | None, json_file: str | None) -> "JudgeStudy":
    from flaketui.runner.judges.study import JudgeStudy

    repo, protect = Repo.around(Path.cwd()), Destinations(json_file, None).protect
    return JudgeStudy(repo, suite, read_paths, protect, Progress("call"))


def _warn_or_exit(study: "JudgeStudy", *, has_verdicts: bool = True) -> None:
    """Print the warnings. Without verdicts there is nothing to report, so exit undecided."""
    warn(study.warnings)
    if not has_verdicts:
        sys.exit(EXIT_CODES["undecided"])


def _deliver(study: "JudgeStudy", json_file: str | None, text: str, as_json: str) -> None:
    if json_file != "-":
        print_text(text)
    if json_file is not None:
        write_report(json_file, as_json)
    if study.has_too_many_errors:
        sys.exit(EXIT_CODES["undecided"])
