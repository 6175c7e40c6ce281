"""Keeping a run within `--max-cost`."""

import math

from flaketui.model.errors import FlaketuiError
from flaketui.model.trial import Trial

_ADD_PRICES = "Add [{table}] to the suite, with the input and output price of a million tokens."
RETURN_THE_COST = 'A function can return "cost" in its dict, or "input_tokens" and "output_tokens".'


class BudgetSpent(Exception):
    """Trials remain, and another might cost more than is left."""


def unknown_cost(why: str, fix: str) -> FlaketuiError:
    return FlaketuiError(f"--max-cost cannot be enforced, since {why}", fix)


def unpriced(provider: str, table: str) -> FlaketuiError:
    return unknown_cost(f"{provider} has no prices", _ADD_PRICES.format(table=table))


class Budget:
    """What a run may spend on the product and its judge, and what it has spent."""

    def __init__(self, limit: float | None = None) -> None:
        self.limit = limit or math.inf
        self.is_limited = limit is not None
        self.spent = 0.0
        self.refusal: FlaketuiError | None = None  # set once a cost is unknown
        self._dearest: dict[bool, float] = {}  # by whether the trial's answer was reused

    def affordable(self, wanted: int, *, is_reused: bool) -> int:
        """Return how many of so many trials may be in flight, if each costs as much as any has.

        Until one has shown the price, they go one at a time.
        """
        if not self.is_limited:
            return wanted
        left, dearest = self.limit - self.spent, self._dearest.get(is_reused)
        if self.refusal or left <= self.limit * 1e-9:
            return 0
        if dearest is None:
            return 1
        return int(min(wanted, left / dearest + 1e-9)) if dearest else wanted

    def pay(self, trial: Trial) -> None:
        """Count what this run spent on a trial."""
        cost = 0.0 if trial.reused else trial.cost
        if cost is None and trial.output is not None:
            if None in (trial.input_tokens, trial.output_tokens):
                self.refusal = unknown_cost("an answer came without its usage", RETURN_THE_COST)
            else:
                self.refusal = unpriced("the suite", "prices")
        elif trial.judge and trial.judge_cost is None:
            fix = f"{_ADD_PRICES.format(table='judge.prices')} {RETURN_THE_COST}"
            self.refusal = unknown_cost("the judge's cost is not known", fix)
        paid = (cost or 0) + (trial.judge_cost or 0)
        self.spent += paid
        if cost is not None:
            self._dearest[trial.reused] = max(paid, self._dearest.get(trial.reused, 0))
