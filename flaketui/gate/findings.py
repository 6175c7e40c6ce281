"""What the gate found, and what it needs to know besides the trials."""

from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from flaketui.gate.catalogue import Level, RuleId
from flaketui.gate.commands import Commands
from flaketui.model.case_key import CaseKey
from flaketui.model.history import MainHistory
from flaketui.model.run import Folder

LOOSENED = (RuleId.LOOSER_POLICY, RuleId.LOOSER_QUARANTINE, RuleId.LOOSER_BASELINE)
# On a whole build, these show that some of its results are missing or are not its own.
GAPS = (
    RuleId.NO_TRIALS,
    RuleId.NO_REPORT,
    RuleId.UNREADABLE,
    RuleId.UNREAD_RESULTS,
    RuleId.INCOMPLETE,
    RuleId.STOPPED_EARLY,
    RuleId.REPLAYED,
    RuleId.MISSING_SHARD,
    RuleId.RUNNER_EXIT,
)


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that a rule found. `detail` is for people: logic looks only at the rule."""

    rule: RuleId
    detail: str
    case: CaseKey | None = None  # None when it is about the whole build
    look: str | None = None  # the command that shows it in the console
    file: Path | None = None  # the policy or the baseline, when it is about one of them
    lowered_to: Level | None = None  # for a rule whose findings are not always red
    referral: str = ""  # the end of `detail` that names an entry's owner, and a command for them

    @classmethod
    def of(
        cls, rule: RuleId, case: CaseKey | None = None, look: str | None = None, /, **facts: object
    ) -> "Finding":
        """Make a finding by filling the rule's wording with these facts."""
        return cls(rule, rule.wording.format_map(facts), case, look)

    @property
    def level(self) -> Level:
        return self.lowered_to or self.rule.level

    def at(self, level: Level) -> "Finding":
        """Return the finding at a lower level than its rule's."""
        return replace(self, lowered_to=level)

    def referring(self, referral: str) -> "Finding":
        """Return the finding with these last words."""
        return replace(self, detail=f"{self.detail} {referral}", referral=referral)

    @property
    def fact(self) -> str:
        """The detail without its referral, for a screen that shows the entry and has keys."""
        return self.detail.removesuffix(self.referral).rstrip()

    @property
    def summary(self) -> str:
        """The detail, after the name of its case."""
        return f"{self.case.label}: {self.detail}" if self.case else self.detail

    @property
    def message(self) -> str:
        """The summary, and the command that shows it."""
        return f"{self.summary} To look: {self.look}" if self.look else self.summary


@dataclass(frozen=True)
class Circumstances:
    """What the gate is told about a build, besides its trials."""

    today: date
    empty_paths: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    folders: tuple[Folder, ...] = ()
    head: str | None = None  # the commit that is checked out
    main: MainHistory = field(default_factory=MainHistory)
    runner_exits: tuple[int, ...] = ()
    ci_attempt: int = 1
    partial: bool = False
    commands: Commands = field(default_factory=Commands)
    # Left out of the cache's comparison: these change with every edit, and no rule reads them.
    loosened: tuple[Finding, ...] = field(default=(), compare=False)
