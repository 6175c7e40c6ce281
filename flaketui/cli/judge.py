import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options
from flaketui.cli.output import tell, write_report
from flaketui.cli.reading import reading_options
from flaketui.gate.exits import EXIT_CODES
from flaketui.model.errors import FlaketuiError
from flaketui.model.words import count
from flaketui.reports import judge_agreement, judge_noise

if TYPE_CHECKING:
    from flaketui.cli.judge_work import Work

_NAMES = "module:function, openai/MODEL, anthropic/MODEL or a URL"
_paths = click.argument("paths", nargs=-1, metavar="[PATH]...")
_suite = click.option(
    "--suite",
    type=options.FILE,
    help="The rubrics and the judge.  [default: the stored run's, or flaketui.toml's]",
)
_judge = click.option("--judge", metavar="NAME", help=f"In place of the suite's: {_NAMES}.")
_cases = click.option(
    "--case", "patterns", multiple=True, metavar="GLOB", help="Only these ids. Repeatable."
)
_json = click.option(
    "--json", "json_file", metavar="FILE", help="Write the report as JSON; - is standard output."
)


@click.group("judge")
def command() -> None:
    """Measure an LLM judge against labels, another judge and itself.

    The product is never called. Without a PATH, the outputs are the latest stored run's. These
    exit 0 whatever they find, and 3 if over a tenth of the judge's calls gave no verdict.
    """


@command.command()
@click.argument("file", type=options.FILE)
@_suite
@_judge
@_json
def calibrate(file: Path, suite: Path | None, judge: str | None, json_file: str | None) -> None:
    """Show how well the judge agrees with your labels.

    FILE is JSON Lines or CSV with rows of {id, human, judge}. A row with an output and no verdict
    is judged now; with --suite or --judge, every row is.
    """
    work = _work(suite, json_file)
    pairs, name = work.calibrate(file, judge)
    _deliver(
        work,
        bool(pairs),
        lambda: judge_agreement.calibration_as_text(pairs, name),
        lambda: judge_agreement.calibration_as_json(pairs, name, work.warnings),
    )


@command.command()
@_paths
@_suite
@click.option("--judge", "judges", multiple=True, metavar="NAME", help=f"Once or twice: {_NAMES}.")
@_cases
@_json
@reading_options
def compare(
    paths: tuple[str, ...],
    suite: Path | None,
    judges: tuple[str, ...],
    patterns: tuple[str, ...],
    json_file: str | None,
) -> None:
    """Show where two judges differ on the same outputs.

    The stored verdicts are held against the suite's judge, or against --judge. Given --judge twice,
    both judge the outputs now.
    """
    if len(judges) > 2:
        raise FlaketuiError("--judge is given more than twice", "Compare two at a time.")
    work = _work(suite, json_file)
    pairs, first, second = work.compare(work.stored(paths, patterns), judges)
    _deliver(
        work,
        bool(pairs),
        lambda: judge_agreement.comparison_as_text(pairs, first, second),
        lambda: judge_agreement.comparison_as_json(pairs, first, second, work.warnings),
    )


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
    help="Times that each distinct output is judged.",
)
@_cases
@_json
@reading_options
def noise(
    paths: tuple[str, ...],
    suite: Path | None,
    judge: str | None,
    runs: int,
    patterns: tuple[str, ...],
    json_file: str | None,
) -> None:
    """Split each case's flakiness between the judge and the product."""
    work = _work(suite, json_file)
    cases, name = work.noise(work.stored(paths, patterns), judge, runs)
    _deliver(
        work,
        bool(cases),
        lambda: judge_noise.as_text(cases, name, runs),
        lambda: judge_noise.as_json(cases, name, work.warnings),
    )


@command.command()
@_paths
@click.option(
    "--out", type=options.FILE, required=True, help="A new file: .csv, .tsv, .jsonl or .json."
)
@_suite
@_cases
@reading_options
def export(
    paths: tuple[str, ...], out: Path, suite: Path | None, patterns: tuple[str, ...]
) -> None:
    """Write each distinct output as a row, ready to be labelled."""
    from flaketui.runner.judges.labels import write_labels

    work = _work(suite, None)
    rows = work.stored(paths, patterns).rows()
    write_labels(out, rows)
    for warning in work.warnings:
        tell(f"Warning: {warning}")
    tell(
        f'Wrote {count(len(rows), "output")}. Hide the last column, "judge", put pass or fail '
        f'under "human", then: {shlex.join(["flaketui", "judge", "calibrate", str(out)])}'
    )


def _work(suite: Path | None, json_file: str | None) -> "Work":
    from flaketui.cli.judge_work import Work

    return Work(suite, json_file)


def _deliver(
    work: "Work", has_verdicts: bool, as_text: Callable[[], str], as_json: Callable[[], str]
) -> None:
    for warning in work.warnings:
        tell(f"Warning: {warning}")
    if has_verdicts and work.json_file != "-":
        click.echo(as_text(), nl=False, color=False if os.environ.get("NO_COLOR") else None)
    if has_verdicts and work.json_file is not None:
        write_report(work.json_file, as_json())
    if work.is_spoiled or not has_verdicts:
        sys.exit(EXIT_CODES["undecided"])
