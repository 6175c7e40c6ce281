"""What `why` is about to do and what it found, in words for the command line and the console."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from flaketui.analysis.stats.tally import Tally
from flaketui.experiments.why.explanation import Explanation, without_seeds
from flaketui.experiments.why.investigation import MOST_CALLS, Investigation
from flaketui.model.text import one_line
from flaketui.model.words import count, interval, some_of
from flaketui.reports.formats.as_json import encoded
from flaketui.runner.conditions import Conditions

_STOPS = {
    "budget": "The time ran out before every experiment was made.",
    "calls": f"It stopped at its limit of {MOST_CALLS} trials.",
    "cancelled": "It was cancelled before every experiment was made.",
}


def announcement(investigation: Investigation) -> list[str]:
    """Say what will be run."""
    runners, base = investigation.runners, investigation.base
    if not runners:
        return ["No failed test makes this build red. To explain another case, name it."]
    what = some_of([runner.key.label for runner in runners])
    through = some_of(list(dict.fromkeys(runner.name for runner in runners)))
    where = f", here and in a temporary checkout of {base[:7]}" if base else ""
    lines = [f"Running {what} through {through} for up to {investigation.budget:g} s{where}."]
    paid = sum(runner.is_paid for runner in runners)
    if paid < len(runners):
        lines.append("Other tests may run too, in other orders, on two workers and under CPU load.")
    if paid:
        calls = count(paid * MOST_CALLS, "call")
        lines.append(f"That is at most {calls}, apart from an agent's turns and any judge's calls.")
    return lines


def progress(found: Explanation) -> str:
    """Say what is being done now."""
    if found.stage == "searching" and found.running:
        return f"Run {found.runs + 1}: {_label(found.running, found)}"
    if found.stage == "reproducing":
        return "Checking a line that reproduces it"
    return "Waiting for its turn" if found.stage == "waiting" else "Preparing"


def findings(found: Explanation) -> list[str]:
    """Return the blame, the trigger and any limits, a sentence or two each."""
    return list(filter(None, [blame(found), *trigger_and_limits(found)]))


def trigger_and_limits(found: Explanation) -> list[str]:
    """Say what triggers the failure, and then whatever limits that conclusion."""
    lines = [_trigger(found)]
    if found.trouble and found.tally(found.alone).measured and not found.passing:
        lines.append(f"Some runs ended in another way: {found.trouble}")
    if found.failing and found.failing.in_a_copy:
        lines.append("In your tree it fails alone too, until you undo what was left on disk.")
    if found.left_in_tree:
        lines.append(
            f"{some_of(found.left_in_tree)} appeared during the experiments, and may have "
            "affected later runs."
        )
    if found.stopped:
        lines.append(_STOPS[found.stopped])
    return [one_line(line, 1000) for line in lines if line]


def blame(found: Explanation) -> str:
    """Say whose the failure is, or nothing while that is open."""
    base, there = (found.base or "")[:7], found.at_base
    if found.is_new:
        return f"It is new in your change: {base} does not have it."
    if found.blame == "this_change":
        how = "fails less often" if there.failures else "passes"
        return f"Your change did this. It {how} at {base}."
    if found.blame == "base":
        return f"It fails in the same way at {base}, without your change."
    if found.base is None and found.runs:
        return (
            "Whether your change did this is not known: there is no earlier commit to compare with."
        )
    if found.needs_the_tree:
        return (
            f"Whether your change did this is not known. Neither {base} nor a clean copy of your "
            "change fails in this way, so look for a file that git does not track."
        )
    if found.base_trouble:
        return (
            f"Whether your change did this is not known. At {base}: "
            f"{one_line(found.base_trouble, 600)}"
        )
    if there.passes and found.stage == "done":
        return (
            f"Whether your change did this is not known: it did not fail at {base}, but that may "
            "be luck."
        )
    return ""


def _trigger(found: Explanation) -> str:
    failing, passing, runs = found.failing, found.passing, found.when_failing
    if failing and passing:
        return _counterfactual(found, failing, passing)
    if found.trigger == "always":
        return f"It fails alone, every time ({count(runs.failures, 'run')})."
    if found.trigger == "chance":
        low, high = runs.interval
        rate = f"{runs.failures} of {runs.measured} runs ({interval(1 - high, 1 - low)})"
        return f"It failed in {rate}, and no condition that was tried changed that."
    if found.trigger == "not_reproduced" and found.tally(found.alone).passes:
        bound = math.ceil(found.rate_bound * 100)
        return (
            f"It did not fail here. Alone, it fails under {bound}% of the time, with 95% "
            "confidence."
        )
    if found.trouble:
        return f"It could not be run as it was in the results: {found.trouble}"
    if not found.runs:
        return ""
    if found.suspect and found.suspect.before[1:] and not found.suspect.workers:
        names = some_of([_name(test, found) for test in found.suspect.before])
        return f"No trigger is confirmed yet. The suspects are: {names}."
    if found.suspect:
        return f"No trigger is confirmed yet. The suspect is: {_label(found.suspect, found)}."
    return "No trigger is confirmed yet." if found.stage == "done" else ""


def _counterfactual(found: Explanation, failing: Conditions, passing: Conditions) -> str:
    only = "mostly" if found.tally(passing).failures else "only"
    names = [_name(test, found) for test in found.culprits]
    culprits = " and ".join(names) if len(names) == 2 else some_of(names, 5)
    left = some_of(list(map(_state, found.state)), 5)
    if found.trigger == "repeat":
        first = f" The first leaves {left} changed." if left else ""
        where = "" if failing.in_a_copy else " in one process"
        return f"It fails {only} on a second run{where}.{first}"
    if found.trigger == "polluter":
        verb = "leave" if names[1:] else "leaves"
        state = f", which {verb} {left} changed" if left else ""
        return f"It fails {only} after {culprits}{state}."
    if found.trigger == "needs_setup":
        verb = "change" if len(names) > 1 else "changes"
        state = f", which {verb} {left}" if left else ""
        return f"It fails unless it runs after {culprits}{state}."
    if found.trigger == "load":
        return f"It fails more often {'among workers' if failing.workers else 'under CPU load'}."
    setting = str(found.trigger)
    bad, good = (_value(each, setting) for each in (failing, passing))
    name = setting.replace("_", " ")
    return f"It depends on the {name}: it fails with {bad}, and passes with {good}."


def _value(conditions: Conditions, setting: str) -> str:
    value = getattr(conditions, setting)
    return "the local one" if value is None else str(value)


def _state(name: str) -> str:
    if name == "cwd":
        return "the current folder"
    return name if "." in name else f"${name}"


def _name(test: str, found: Explanation) -> str:
    """Return a test's id, or only its name if it is beside the case."""
    home, _, name = test.partition("::")
    return one_line(name if found.key.id.startswith(f"{home}::") else test)


def _label(conditions: Conditions, found: Explanation) -> str:
    """Say how a run differs from that of the case alone."""
    before, alone, parts = conditions.before, found.alone, []
    if conditions.at_base:
        parts.append(f"at {(found.base or '')[:7]}")
    if conditions.in_a_copy:
        parts.append("in a clean copy")
    if before == (found.key.id,):
        parts.append("run twice")
    elif conditions.workers:
        parts.append(f"on {conditions.workers} workers with {count(len(before), 'test')}")
    elif before and not conditions.at_base:  # The base may lack some of those tests.
        name = one_line(before[0].rpartition("::")[2], 60)
        parts.append(f"after {count(len(before), 'test') if before[1:] else name}")
    for setting in ("hash_seed", "random_seed", "time_zone"):
        value = getattr(conditions, setting)
        if value is not None and (value != getattr(alone, setting) or found.trigger == setting):
            parts.append(f"{setting.replace('_', ' ')} {value}")
    if conditions.load:
        parts.append("under load")
    return ", ".join(parts) or "alone"


def experiment_rows(found: Explanation) -> list[tuple[str, Tally]]:
    """Return the runs that the answer rests on, and then the others, by what they varied."""
    rows: dict[str, list[Tally]] = {}
    others: dict[str, list[Tally]] = {}
    for conditions, tally in found.experiments.items():
        is_decisive = conditions in (found.alone, found.failing, found.passing)
        is_for_blame = found.failing == msgspec.structs.replace(conditions, in_a_copy=False)
        is_a_probe = conditions.before and not (conditions.at_base or is_for_blame)
        if is_decisive or not (conditions.is_in_the_tree or is_a_probe):
            rows.setdefault(_label(conditions, found), []).append(tally)
        else:
            others.setdefault(_kind(conditions, found), []).append(tally)
    for label, tallies in others.items():
        rows.setdefault(label, []).extend(tallies)
    return [(label, Tally.total(tallies)) for label, tallies in rows.items()]


def _kind(conditions: Conditions, found: Explanation) -> str:
    if conditions.load or conditions.workers or conditions.before == (found.key.id,):
        return _label(conditions, found)
    if conditions.before:
        return "in other orders"
    is_seeded = without_seeds(conditions) == without_seeds(found.alone)
    return "with other seeds" if is_seeded else "in other time zones"


def counts(tally: Tally) -> str:
    other = f", {tally.errors} ended otherwise" if tally.errors else ""
    return f"{tally.fraction} passed{other}"


def as_text(found: Explanation) -> str:
    return "".join(f"\n{line}" for line in _lines(found)) + "\n"


def _lines(found: Explanation) -> Iterator[str]:
    yield found.key.label
    yield from (f"  {line}" for line in findings(found))
    rows = experiment_rows(found)
    width = max((len(label) for label, _ in rows), default=0)
    yield from (f"    {label:{width}}  {counts(tally)}" for label, tally in rows)
    if found.reproduce:
        yield f"  Reproduce: {found.reproduce}"


def as_json(explanations: Sequence[Explanation]) -> str:
    return encoded({"investigations": list(map(_fields, explanations))})


def _fields(found: Explanation) -> dict[str, Any]:
    experiments = [
        {
            "conditions": msgspec.to_builtins(conditions),
            "passes": tally.passes,
            "failures": tally.failures,
            "other": tally.errors,
        }
        for conditions, tally in found.experiments.items()
    ]
    return {
        "id": found.key.id,
        "variant": found.key.variant,
        "suite": found.key.suite or None,
        "blame": found.blame,
        "base": found.base,
        "trigger": found.trigger,
        "culprits": found.culprits,
        "state": found.state,
        "reproduce": found.reproduce,
        "max_failure_rate": found.rate_bound if found.trigger == "not_reproduced" else None,
        "summary": " ".join(findings(found)),
        "stopped": found.stopped,
        "seconds": round(found.seconds, 1),
        "experiments": experiments,
    }
