"""The gate, for those who call it from their own Python."""

import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from flaketui.gate.exits import EXIT_CODES
from flaketui.gate.ruling import Colour
from flaketui.invocation import open_workspace
from flaketui.model.errors import FlaketuiError
from flaketui.readers.formats.record_fields import record_from
from flaketui.reports.formats.as_json import as_json
from flaketui.reports.formats.as_text import ruling_as_text
from flaketui.reports.view.report import Report
from flaketui.workspace import GateOptions

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Ruling:
    """The public view of the gate's ruling, which stays the same from release to release.

    It is true only when green, so `assert ruling, ruling` is a gate. The gate's own
    `gate.ruling.Ruling`, which it wraps, is private.
    """

    _report: Report = field(repr=False)

    @property
    def colour(self) -> Colour:
        return self._report.ruling.colour

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.colour]

    @cached_property
    def report(self) -> dict[str, Any]:
        """What `flaketui gate --json` writes."""
        report: dict[str, Any] = json.loads("".join(as_json(self._report)))
        return report

    def __bool__(self) -> bool:
        return self.colour == "green"

    def __str__(self) -> str:
        return click.unstyle(ruling_as_text(self._report))

    def __repr__(self) -> str:
        return f"<flaketui.Ruling {self.colour}>"


def rule_on(
    *paths: AnyPath | Iterable[AnyPath],
    trials: Iterable[Mapping[str, Any]] | None = None,
    quarantine: AnyPath | None = None,
    baseline: AnyPath | None = None,
    history: AnyPath | Iterable[AnyPath] = (),
    profile: str | None = None,
    partial: bool = False,
    pooled: bool = False,
    runner_exit: int | Iterable[int] = 0,
) -> Ruling:
    """Rule on these paths and trial records as `flaketui gate` does.

    Raises `FlaketuiError` where the command would exit 2.
    """
    options = GateOptions(
        quarantine=None if quarantine is None else Path(quarantine),
        baseline=None if baseline is None else Path(baseline),
        history=tuple(_listed(history)),
        profile=profile,
        partial=partial,
        pooled=pooled,
        runner_exits=(runner_exit,) if isinstance(runner_exit, int) else tuple(runner_exit),
    )
    with tempfile.TemporaryDirectory(prefix="flaketui-") as scratch:
        given = _saved(trials or (), Path(scratch, "trials.jsonl"))
        workspace = open_workspace(
            [*(path for each in paths for path in _listed(each)), *given], options
        )
    return Ruling(Report.of(workspace, gated=True))


def _listed(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    each = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in each]


def _saved(trials: Iterable[Mapping[str, Any]], path: Path) -> list[str]:
    """Check the trials and write them to `path`. Return it in a list, or no path if none came."""
    with path.open("w", encoding="utf-8") as stream:
        for number, trial in enumerate(trials, 1):
            line = json.dumps(dict(trial) if isinstance(trial, Mapping) else trial, default=str)
            try:
                record_from(json.loads(line), is_first=False)
            except FlaketuiError as error:
                raise FlaketuiError(error.problem, error.fix, place=f"trial {number}") from None
            stream.write(line + "\n")
    return [str(path)] if path.stat().st_size else []
