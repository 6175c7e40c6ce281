"""Where reports and messages go."""

import functools
import importlib
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from flaketui.cli.options import Command
from flaketui.model.errors import FlaketuiError, file_error
from flaketui.model.text import one_line
from flaketui.workspace import Workspace

if TYPE_CHECKING:
    from flaketui.reports.report import Report


class _Format(NamedTuple):
    name: str
    field: str  # of Destinations
    writer: str  # a module in reports/, and its function

    def render(self, report: "Report") -> str:
        """Imported only now, since the console, which comes here too, needs none of them."""
        module = importlib.import_module(f"flaketui.reports.{self.writer}")
        return str(getattr(module, self.writer)(report))


_FORMATS = {
    "--json": _Format("JSON", "json_file", "as_json"),
    "--out": _Format("Markdown", "markdown_file", "as_markdown"),
    "--junit": _Format("JUnit XML", "junit_file", "as_junit"),
}


def tell(message: str) -> None:
    """To standard error, so that standard output holds the report alone."""
    click.echo(one_line(message, 2000), err=True)


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def console_command(workspace: Workspace) -> str:
    return workspace.ruling.circumstances.commands.console()


@dataclass(frozen=True)
class Destinations:
    json_file: str | None
    markdown_file: str | None
    junit_file: str | None = None

    def __post_init__(self) -> None:
        for (one, file), (other, other_file) in combinations(self._files.items(), 2):
            if _place(file) == _place(other_file):
                raise FlaketuiError(f"{one} and {other} name the same place", "Give each its own.")

    @property
    def _files(self) -> dict[str, str]:
        """By flag."""
        named = {"--json": self.json_file, "--out": self.markdown_file, "--junit": self.junit_file}
        return {flag: file for flag, file in named.items() if file is not None}

    def protect(self, inputs: Iterable[Path]) -> None:
        places = set(map(_place, self._files.values()))
        for path in inputs:
            if os.path.realpath(path) in places:
                raise FlaketuiError(
                    "the report would overwrite this", "Name another file.", file=path
                )

    def deliver(self, report: "Report", text: str) -> None:
        for warning in report.warnings:
            tell(f"Warning: {warning}")
        if "-" not in self._files.values():
            click.echo(text, nl=False, color=False if os.environ.get("NO_COLOR") else None)
        for flag, file in self._files.items():
            write_report(file, _FORMATS[flag].render(report))


def _place(file: str) -> str:
    return file if file == "-" else os.path.realpath(file)


def report_files(command: Command) -> Command:
    """They reach the command as one argument, `destinations`."""

    @functools.wraps(command)
    def with_destinations(**given: Any) -> Any:
        files = {each.field: given.pop(each.field) for each in _FORMATS.values()}
        return command(destinations=Destinations(**files), **given)

    decorated: Command = with_destinations
    for flag, each in reversed(_FORMATS.items()):
        described = f"Write the report as {each.name}; - is standard output."
        decorated = click.option(flag, each.field, metavar="FILE", help=described)(decorated)
    return decorated


def write_report(file: str, text: str) -> None:
    data = text.encode()
    if file == "-":
        click.echo(data, nl=False)
        return
    path = Path(file)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise file_error(error, path, "write") from error
