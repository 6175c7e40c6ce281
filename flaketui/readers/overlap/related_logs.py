"""What only shows once all of a task's logs are read: its variants, and which logs are retries."""

from collections import defaultdict
from collections.abc import Hashable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from flaketui.model.results import Results
from flaketui.model.run import Run


class LoggedTrial(NamedTuple):
    """How a retry's log refers to one trial of the log that it continues."""

    case: str
    slot: Hashable  # the same for every attempt at one planned trial
    copy: Hashable  # the same only for copies of one attempt; None if that cannot be told
    is_spoiled: bool  # it gave no verdict, so a later attempt takes its place


@dataclass
class TaskLog:
    """One run of a task, as its reader describes it."""

    run: Run
    task: str
    task_id: str | None  # a retry keeps the id of the run that it continues
    settings: dict[str, str]  # by name, each as it should read in a variant
    # These settings make a variant whenever they differ. The others do so only within one sweep:
    # from run to run they are edits, such as a new prompt, and must not split a case's history.
    chosen: Set[str]
    samples: list[LoggedTrial]  # in the order of the trials
    variant: str = ""
    superseded: set[LoggedTrial] = field(default_factory=set)


def relate(logs: list[TaskLog], results: Results) -> None:
    """Make variants of the settings that differ, and drop the trials that a retry supersedes."""
    kept = {id(run) for run in results.runs}  # a zip that proves damaged is dropped whole
    logs = [log for log in logs if id(log.run) in kept]
    tasks = defaultdict(list)
    for log in logs:
        tasks[log.run.label, log.task].append(log)
    for related in tasks.values():
        differing = _differing_settings(related)
        attempts = defaultdict(list)
        for log in related:
            log.variant = " / ".join(filter(None, map(log.settings.get, differing)))
            if log.task_id:
                attempts[log.task_id, log.variant].append(log)
        for each in attempts.values():
            _mark_superseded(each)
    _regroup([log for log in logs if log.variant or log.superseded], results)


def _differing_settings(logs: list[TaskLog]) -> list[str]:
    sweeps = defaultdict(list)
    for log in logs:
        sweeps[log.run.own_name or log.run.name].append(log)
    chosen = {name for log in logs for name in log.chosen}
    differing = []
    for name in sorted({name for log in logs for name in log.settings}):
        groups = [logs] if name in chosen else [each for run, each in sweeps.items() if run]
        if any(len({log.settings.get(name) for log in group}) > 1 for group in groups):
            differing.append(name)
    return differing


def _mark_superseded(attempts: list[TaskLog]) -> None:
    """A retry holds copies of the finished samples, and runs the others again."""
    attempts.sort(key=lambda log: log.run.time.timestamp() if log.run.time else 0)
    copies: set[Hashable] = set()
    slots: set[Hashable] = set()
    for log in reversed(attempts):
        log.superseded = {
            each
            for each in log.samples
            if each.copy in copies or (each.is_spoiled and each.slot in slots)
        }
        if slots and slots.issuperset(each.slot for each in log.samples):
            log.run.incomplete = None  # the retry says for itself whether it finished
        copies |= {each.copy for each in log.samples if each.copy is not None}
        slots |= {each.slot for each in log.samples}


def _regroup(logs: list[TaskLog], results: Results) -> None:
    """Store the cases of these logs anew, under their variants and without superseded trials."""
    pending: dict[tuple[int, str], list[tuple[TaskLog, LoggedTrial]]] = defaultdict(list)
    for log in logs:
        for sample in reversed(log.samples):
            pending[id(log.run), sample.case].append((log, sample))
    ids = {case for _, case in pending}
    cases = [case for key, case in results.cases.items() if key.id in ids]
    for case in cases:
        results.remove(case)
    for case in cases:
        for position, index in enumerate(case.runs):
            run, trial = results.runs[index], case.trial(position)
            run.trials -= 1
            variant = trial.variant.removeprefix(run.label).removeprefix("/" if run.label else "")
            if own := pending.get((id(run), trial.case)):
                log, sample = own.pop()
                if sample in log.superseded:
                    continue
                variant = log.variant
            results.add(replace(trial, variant=variant), index)
