"""What the gate found, and what it needs to know besides the trials."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

from flaketui.gate.commands import Commands
from flaketui.model.results import CaseKey

Level = Literal["red", "undecided", "note"]

LOOSENED = ("looser_policy", "looser_quarantine", "looser_baseline")


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    rule: str
    detail: str
    case: CaseKey | None = None  # None when it is about the whole build
    look: str | None = None  # the command that shows it in the console
    file: Path | None = None  # the policy or the baseline, when it is about one of them

    @property
    def summary(self) -> str:
        return f"{self.case.label}: {self.detail}" if self.case else self.detail

    @property
    def message(self) -> str:
        return f"{self.summary} To look: {self.look}" if self.look else self.summary


@dataclass(frozen=True)
class Circumstances:
    today: date
    empty_paths: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()
    runner_exits: tuple[int, ...] = ()
    ci_attempt: int = 1
    partial: bool = False
    commands: Commands = field(default_factory=Commands)
    # Not compared: these notes change with every edit, and no case is ruled by them.
    loosened: tuple[Finding, ...] = field(default=(), compare=False)
