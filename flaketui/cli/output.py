"""Where reports and messages go."""

import functools
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from flaketui.cli.options import Command
from flaketui.fileio.redaction import hide_known
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.text import one_line
from flaketui.workspace import Workspace

if TYPE_CHECKING:
    from flaketui.reports.view.report import Report


def tell(message: str) -> None:
    """Print to standard error, so that standard output holds the report alone."""
    click.echo(one_line(message, 2000), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(f"Warning: {warning}")


def print_text(text: str) -> None:
    """Print a report, in colour unless NO_COLOR is set or the output is no terminal."""
    click.echo(text, nl=False, color=False if os.environ.get("NO_COLOR") else None)


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def console_command(workspace: Workspace) -> str:
    """Return the command that opens these results in the console."""
    return workspace.ruling.circumstances.commands.console()


@dataclass(frozen=True)
class Destinations:
    """The files that the user wants reports in. "-" is standard output."""

    json_file: str | None
    markdown_file: str | None
    junit_file: str | None = None

    def __post_init__(self) -> None:
        for (one, file), (other, other_file) in combinations(self._files.items(), 2):
            if _place(file) == _place(other_file):
                raise FlaketuiError(f"{one} and {other} name the same place", "Give each its own.")

    @property
    def _files(self) -> dict[str, str]:
        """The files that were named, by their option."""
        named = {"--json": self.json_file, "--out": self.markdown_file, "--junit": self.junit_file}
        return {flag: file for flag, file in named.items() if file is not None}

    def protect(self, inputs: Iterable[Path]) -> None:
        """Refuse to write a report over any of these files."""
        places = set(map(_place, self._files.values()))
        for path in inputs:
            if os.path.realpath(path) in places:
                fix = "Name another file."
                raise FlaketuiError("the report would overwrite this", fix, file=path)

    def deliver(self, report: "Report", text: str) -> None:
        """Print the warnings and the text, and write the report to each file."""
        warn(report.warnings)
        if "-" not in self._files.values():
            print_text(text)
        # Each writer is imported only if it is wanted, to keep a small gate's start quick.
        if self.json_file is not None:
            from flaketui.reports.formats.as_json import as_json

            write_report(self.json_file, as_json(report))
        if self.markdown_file is not None:
            from flaketui.reports.formats.as_markdown import as_markdown

            write_report(self.markdown_file, as_markdown(report))
        if self.junit_file is not None:
            from flaketui.reports.formats.as_junit import as_junit

            write_report(self.junit_file, as_junit(report))


def _place(file: str) -> str:
    return file if file == "-" else os.path.realpath(file)


def report_files(command: Command) -> Command:
    """Add --json, --out and --junit. They reach the command as one argument, `destinations`."""

    @functools.wraps(command)
    def with_destinations(json: str | None, out: str | None, junit: str | None, **rest: Any) -> Any:
        return command(destinations=Destinations(json, out, junit), **rest)

    decorated: Command = with_destinations
    for flag, name in (("--junit", "JUnit XML"), ("--out", "Markdown"), ("--json", "JSON")):
        described = f"Write the report as {name}. Give - for standard output."
        decorated = click.option(flag, metavar="FILE", help=described)(decorated)
    return decorated


def write_report(file: str, text: str | Iterable[str]) -> None:
    """Write the text, or its pieces, without secrets. "-" is standard output."""
    pieces = (hide_known(piece).encode() for piece in ([text] if isinstance(text, str) else text))
    if file == "-":
        for piece in pieces:
            click.echo(piece, nl=False)
        return
    path = Path(file)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as stream:
            stream.writelines(pieces)
    except OSError as error:
        raise file_error(error, path, "write") from error
