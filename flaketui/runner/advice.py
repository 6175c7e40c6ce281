"""Warnings before a run, and its totals afterwards."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from flaketui.model.text import one_line
from flaketui.model.trial import Trial
from flaketui.model.words import count, some_of
from flaketui.runner.suite.settings import Prices, Settings
from flaketui.runner.suite.tool_checks import find_typo

_MOVING_ALIAS = re.compile(r"(openai|anthropic)/.*[-:@/_]latest")
# Later generations of both vendors' models have no dates in their ids, and are pinned without.
_UNDATED_ALIAS = re.compile(
    r"openai/(gpt-([34]|5(\.[0-5])?(-|$))|o\d)|anthropic/claude-(3|[a-z]+-4(-[0-5])?$)"
)
_DATED = re.compile(r"\d{4}-?\d\d-?\d\d|-\d{4}(-|$)")


def before_run(provider: str, settings: Settings) -> Iterator[str]:
    """Yield warnings about settings that make a run's results less trustworthy."""
    if _MOVING_ALIAS.match(provider):
        yield (
            f"{provider} is an alias that moves, so results can change when nothing of yours "
            "has. Name a fixed version."
        )
    sent = {**settings.params, **(settings.http.request or {})}
    if sent.get("seed") is not None:
        yield "A fixed seed makes trials alike, which hides flakiness. Delete seed from the suite."


def on_judge(judge: str, provider: str | None = None) -> Iterator[str]:
    """Yield warnings about the choice of judge."""
    if _MOVING_ALIAS.match(judge) or (_UNDATED_ALIAS.match(judge) and not _DATED.search(judge)):
        yield (
            f"The judge {judge} is not pinned, so verdicts can change when the product has not. "
            "Name a fixed version."
        )
    if judge == provider:
        yield f"{judge} judges its own answers, and models favour their own. Name another judge."


def money(cost: float) -> str:
    decimals = 2 if cost >= 1 else 4
    return "under 0.0001" if 0 < cost < 0.0001 else f"{cost:,.{decimals}f}"


@dataclass
class Totals:
    """A run's totals. Tokens count only its new trials, and the rest counts all of them."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    judge_cost: float = 0.0
    uncounted: int = 0  # answers that came without their tokens
    truncated: int = 0
    models: Counter[str] = field(default_factory=Counter)
    judges: Counter[str] = field(default_factory=Counter)
    checked_tools: set[str] = field(default_factory=set)
    called_tools: set[str] = field(default_factory=set)

    def add(self, trial: Trial, *, is_new: bool) -> None:
        self.truncated += trial.truncated
        self.called_tools.update(trial.tools or ())
        if trial.model:
            self.models[trial.model] += 1
        if trial.judge:
            self.judges[trial.judge] += 1
        if is_new:
            self.judge_cost += trial.judge_cost or 0
        if is_new and not trial.reused:
            self.cost += trial.cost or 0
            self.input_tokens += trial.input_tokens or 0
            self.output_tokens += trial.output_tokens or 0
            lacks_tokens = None in (trial.input_tokens, trial.output_tokens)
            self.uncounted += lacks_tokens and trial.cost is None and trial.output is not None

    def spending(self, prices: Prices | None) -> str | None:
        """Say how many tokens the run used and what they cost, if that is known."""
        if self.input_tokens or self.output_tokens:
            summary = f"Used {self.input_tokens:,} input and {self.output_tokens:,} output tokens"
            if self.cost or prices:
                summary += f", which cost {money(self.cost)}"
                summary += " at the suite's prices" if prices else ""
        elif self.cost:
            summary = f"The answers cost {money(self.cost)}"
        else:
            return None
        if self.uncounted:
            summary += f", not counting {count(self.uncounted, 'answer')} that gave no usage"
        return f"{summary}."

    def judging(self) -> str | None:
        return f"Judging cost {money(self.judge_cost)}." if self.judge_cost else None

    def warnings(self) -> Iterator[str]:
        """Yield the warnings that only the finished run can show."""
        for role, seen in (("served model", self.models), ("judge", self.judges)):
            if len(seen) > 1:
                served = [f"{name} ({count(trials, 'trial')})" for name, trials in seen.items()]
                yield f"The {role} changed during the run: {some_of(served)}."
        if typo := find_typo(self.checked_tools, self.called_tools):
            name, meant = (one_line(each, 80) for each in typo)
            yield f'A check names the tool {name}, which no trial called. Did you mean "{meant}"?'
        if self.truncated:
            yield (
                f"{count(self.truncated, 'answer was', 'answers were')} cut short by a token "
                "limit. Raise it in the suite's params."
            )
