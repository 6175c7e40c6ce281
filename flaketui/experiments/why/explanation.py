"""What an investigation starts from, and what it has found."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from flaketui.analysis.stats.tally import Tally
from flaketui.model.case_key import CaseKey
from flaketui.runner.conditions import Conditions

Blame = Literal["this_change", "base", "unknown"]
Trigger = Literal[
    "always",
    "polluter",
    "needs_setup",
    "repeat",
    "hash_seed",
    "random_seed",
    "time_zone",
    "load",
    "chance",
    "not_reproduced",
]
# A run that fails with another problem than the reported one, or cannot be made, is "other".
Result = Literal["pass", "fail", "other"]
Order = tuple[str, ...]


@dataclass(frozen=True)
class Leads:
    """What the red build and the test runner tell before any experiment."""

    case: str
    alone: Conditions  # the case by itself, under the seeds and the time zone of its failure
    ran_earlier: Order = ()
    ran_earlier_is_slow: bool = False
    same_file: Order = ()  # these two are as written, and include the case
    every_test: Order = ()  # empty unless the runner is pytest
    has_workers: bool = False
    has_base: bool = False
    has_copy: bool = False  # a copy of the change, whose files are restored after each run
    is_paid: bool = False


@dataclass
class Explanation:
    """What is known of one failure. It is filled in as experiments end, and true at any time."""

    key: CaseKey
    blame: Blame = "unknown"
    trigger: Trigger | None = None  # None if the experiments ended too soon to name one
    culprits: Order = ()
    state: tuple[str, ...] = ()  # module.NAME, an environment variable's name, "cwd" or ./FILE
    reproduce: str | None = None
    # A tally's errors are the runs whose result was "other".
    experiments: dict[Conditions, Tally] = field(default_factory=dict)

    alone: Conditions = field(default_factory=Conditions)
    failing: Conditions | None = None  # what brings the failure about
    passing: Conditions | None = None  # the counterfactual: the same, but for the trigger
    suspect: Conditions | None = None  # what is being looked into, and not yet shown
    base: str | None = None  # the commit
    is_new: bool = False  # the base has no such case
    needs_the_tree: bool = False  # it failed neither at the base nor in a copy of the change
    left_in_tree: tuple[str, ...] = ()  # untracked files that appeared during the experiments
    base_trouble: str | None = None  # why the base tells nothing
    trouble: str | None = None  # what the latest "other" result here said
    stage: Literal["waiting", "preparing", "searching", "reproducing", "done"] = "waiting"
    running: Conditions | None = None  # the latest run of the search
    stopped: Literal["budget", "calls", "cancelled"] | None = None
    seconds: float = 0.0

    @property
    def runs(self) -> int:
        return Tally.total(self.experiments.values()).attempted

    @property
    def at_base(self) -> Tally:
        return Tally.total(tally for each, tally in self.experiments.items() if each.at_base)

    def tally(self, conditions: Conditions) -> Tally:
        return self.experiments.get(conditions, Tally())

    def over_all_seeds(self) -> dict[Conditions, Tally]:
        """Return the experiments in the user's tree, joined where only their seeds differ."""
        joined: dict[Conditions, Tally] = {}
        for conditions, tally in self.experiments.items():
            if conditions.is_in_the_tree:
                key = without_seeds(conditions)
                joined[key] = Tally.total((joined.get(key, Tally()), tally))
        return joined

    @property
    def when_failing(self) -> Tally:
        """The runs under the conditions that bring the failure about."""
        if self.failing is None:
            return Tally()
        return self.tally(self.failing) if self.passing else self.over_all_seeds()[self.failing]

    @property
    def rate_bound(self) -> float:
        """The most that the case may fail alone, at 95%. Each seed counts once."""
        alone = without_seeds(self.alone)
        seeds = {
            each.hash_seed
            for each, tally in self.experiments.items()
            if without_seeds(each) == alone and tally.passes
        }
        return 1 - Tally(passes=len(seeds)).interval[0]


def with_result(tally: Tally, result: Result) -> Tally:
    one = {"pass": Tally(passes=1), "fail": Tally(failures=1), "other": Tally(errors=1)}[result]
    return Tally.total((tally, one))


def without_seeds(conditions: Conditions) -> Conditions:
    return replace(conditions, hash_seed=None, random_seed=None)
