"""The gate's strategies, driven by the engine against a scripted executor."""

import pytest

from flaketui.experiments.engine import run_strategies
from flaketui.experiments.strategies import GATE_STRATEGIES
from flaketui.model.trial import Trial
from tests.support import OUTCOMES, case, entry, rule, workspace, write


class Scripted:
    """Gives the next letter of the script for each trial, and the last one for ever."""

    def __init__(self, script):
        self.script, self.given = script, ""

    async def run(self, batch):
        for _ in range(batch.size if self.script else 0):
            self.given += self.script[min(len(self.given), len(self.script) - 1)]
            yield Trial("a", OUTCOMES[self.given[-1]], origin=batch.origin)


@pytest.mark.parametrize(
    ("policy", "planned", "script", "retries", "colour"),
    [
        (entry("a", 0.39), "F", "FFP", 3, "green"),
        (entry("a", 0.39), "FP", "F", 0, "green"),
        (entry("a", 0.39), "F", "F", 9, "red"),
        (entry("a", 0.01), "F", "F", 49, "undecided"),
        (entry("a", 0.39), "F", "E", 49, "undecided"),
        (entry("a", 0), "F", "F", 0, "green"),
        (entry("a") + rule("r", ["a"], "invariant"), "F", "P", 0, "red"),
        (rule("r", ["a"], 0.9), "F", "P", 10, "green"),
        (rule("r", ["a"], 0.9), "F", "FP", 10, "red"),
        (rule("r", ["a"], 0.9), "FP", "P", 0, "red"),
        (rule("r", ["a"], 0.9), "F", "", 0, "red"),
        ("", "F", "P", 0, "red"),
    ],
)
async def test_the_trials_that_the_gate_adds(policy, planned, script, retries, colour):
    write("quarantine.toml", policy)
    rows, executor = case("a", planned), Scripted(script)
    async for trial in run_strategies(GATE_STRATEGIES, executor, lambda: workspace(rows).ruling):
        rows.append({"case": trial.case, "outcome": trial.outcome, "origin": trial.origin})
    assert (len(executor.given), workspace(rows).ruling.colour) == (retries, colour)
