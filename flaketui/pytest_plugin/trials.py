"""From pytest's reports, one for each phase, to trials, one for each attempt."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import msgspec
import pytest

from flaketui.model.text import encodable
from flaketui.model.trial import Outcome, Trial
from flaketui.pytest_plugin.notes import Note, note_on
from flaketui.readers.formats.junit.suite import CRASHED
from flaketui.readers.parsing.failures import as_fields, joined, parse_failure
from flaketui.runner.commands.pytest_only import case_id
from flaketui.store.git.repo import Repo

AnyReport = pytest.TestReport | pytest.CollectReport
Place = tuple[str, tuple[str, int | None, str]]  # a test's node id and location

_PHASES = ("setup", "call", "teardown")
_NO_EVIDENCE = "Failed and was retried; the retry plugin kept no message."


class Gatherer:
    """Collects the reports of each attempt, and gives its trial when the attempt ends."""

    def __init__(self, config: pytest.Config, repo: Repo) -> None:
        self.places: dict[str, Place] = {}  # of each case that ran
        self._config = config
        self._running: dict[object, list[pytest.TestReport]] = {}  # by xdist worker
        self._being_retried: set[str] = set()  # by a plugin that does not number its attempts
        self._file = cache(lambda path: repo.relative(config.rootpath / path))
        self._hash_seed = os.environ.get("PYTHONHASHSEED", "")  # before any test can change it

    def take(self, report: pytest.TestReport) -> Iterator[Trial]:
        """Yield the trials that this report completes."""
        worker = getattr(report, "node", None)
        if report.when not in _PHASES:  # its process died
            self._running.pop(worker, None)
            yield self.outside_a_test(report, CRASHED)
            return
        # Some retry plugins report no teardown. Others report subtests before their test's setup.
        if report.when == "setup" and _phases(self._running.get(worker, [])):
            yield self._trial(self._running.pop(worker))
        note, reports = note_on(report), self._running.setdefault(worker, [])
        if report.failed and note.get("is_wider_teardown"):
            yield self.outside_a_test(report, " (teardown of a wider fixture)")
        else:
            reports.append(report)
        if hidden := note.get("hidden_failure"):
            fields = as_fields(parse_failure(encodable(hidden)))
            yield msgspec.structs.replace(self._trial(reports), outcome="fail", **fields)
            self._being_retried.add(note["case"])
        if report.when == "teardown":
            yield self._trial(self._running.pop(worker))

    def interrupted_failures(self) -> list[Trial]:
        """Return the attempts that never ended, if they had failed by then."""
        return [self._trial(each) for each in self._running.values() if any(map(_has_failed, each))]

    def outside_a_test(self, report: AnyReport, suffix: str = "") -> Trial:
        """Return a trial with an id of its own, which keeps it out of the test's history."""
        return Trial(
            encodable(case_id(self._config, report.nodeid) + suffix),
            "fail" if report.failed else "skip",
            file=self._file(report.fspath),
            not_a_test=report.failed,
            **_failure_fields([report] if report.failed else []),
        )

    def _trial(self, reports: list[pytest.TestReport]) -> Trial:
        first, phases = reports[0], _phases(reports)
        note = next(filter(None, map(note_on, reversed(reports))), Note())
        case = note.get("case") or case_id(self._config, first.nodeid)
        is_retry = any(getattr(each, "rerun", 0) for each in reports) or case in self._being_retried
        self._being_retried.discard(case)
        failures = [each for each in reports if _has_failed(each)]
        fields = note.get("recorded", {}) | _failure_fields(failures)
        self.places[encodable(case)] = first.nodeid, first.location
        outcome: Outcome = "pass"
        if failures:
            outcome = "fail"
        elif skipped := [each for each in phases if each.skipped]:
            outcome = "skip"
            fields["tolerated"] = hasattr(skipped[0], "wasxfail")
        elif not any(each.when == "call" for each in phases):
            outcome = "fail"
            fields["trace"] = _NO_EVIDENCE
            self._being_retried.add(case)
        fields |= {
            "case": encodable(case),
            "outcome": outcome,
            "origin": "retry" if is_retry else "planned",
            "duration": round(sum(each.duration for each in phases), 6),
            "file": self._file(first.fspath),
            "worker": getattr(first, "worker_id", None),
        }
        return msgspec.convert(fields | (self._seeds() if failures else {}), Trial)

    def _seeds(self) -> dict[str, int]:
        """Python does not tell a hash seed that it chose itself, so only a given one is known."""
        seeds = {
            "hash_seed": int(self._hash_seed) if self._hash_seed.isdecimal() else None,
            "random_seed": self._config.getoption("randomly_seed", None),
        }
        return {name: seed for name, seed in seeds.items() if isinstance(seed, int)}


def _has_failed(report: AnyReport) -> bool:
    """Retry plugins give a failure an outcome of their own, such as "rerun"."""
    return report.outcome not in ("passed", "skipped")


def _phases(reports: list[pytest.TestReport]) -> list[pytest.TestReport]:
    """Return the reports that are not those of subtests."""
    return [each for each in reports if not hasattr(each, "context")]


def _failure_fields(reports: Sequence[AnyReport]) -> dict[str, Any]:
    """Parse the same texts as pytest's JUnit report holds, so that both give one failure."""
    failures = []
    for report in reports:
        crash = getattr(report.longrepr, "reprcrash", None)
        summary = crash.message if crash else ""
        failures.append(parse_failure(encodable(report.longreprtext), encodable(summary)))
    return as_fields(joined(failures)) if failures else {}
