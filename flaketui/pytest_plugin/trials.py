"""From pytest's reports, one for each phase, to trials, one for each attempt."""

from collections.abc import Iterator
from functools import cache

import msgspec
import pytest

from flaketui.fileio.redaction import Secrets
from flaketui.model.text import encodable
from flaketui.model.trial import Outcome, Trial
from flaketui.pytest_plugin.failures import told_by
from flaketui.readers.formats.junit.suite import CRASHED
from flaketui.runner.commands.pytest_only import case_id
from flaketui.store.git.repo import Repo

_HIDDEN = "Failed and was retried; the retry plugin kept no message."

AnyReport = pytest.TestReport | pytest.CollectReport


def _has_failed(report: AnyReport) -> bool:
    """Retry plugins give a failure an outcome of their own, such as "rerun"."""
    return report.outcome not in ("passed", "skipped")


class Gatherer:
    def __init__(self, config: pytest.Config, repo: Repo) -> None:
        self._config = config
        self._open: dict[object, list[pytest.TestReport]] = {}  # by xdist worker
        self._hidden: set[str] = set()
        self._secrets = Secrets()
        self._file = cache(lambda path: repo.relative(config.rootpath / path))

    def take(self, report: pytest.TestReport) -> Iterator[Trial]:
        worker = getattr(report, "node", None)
        if report.when not in ("setup", "call", "teardown"):  # its process died
            self._open.pop(worker, None)
            yield self.outside_a_test(report, CRASHED)
            return
        if report.when == "setup" and worker in self._open:  # retried with no word of a teardown
            yield self._trial(self._open.pop(worker))
        told, phases = told_by(report), self._open.setdefault(worker, [])
        if report.failed and told.get("is_wider"):
            yield self.outside_a_test(report, " (teardown of a wider fixture)")
        else:
            phases.append(report)
        if hidden := told.get("hidden"):
            yield msgspec.structs.replace(
                self._trial(phases), outcome="fail", message=encodable(self._secrets.hide(hidden))
            )
            self._hidden.add(told["case"])
        if report.when == "teardown":
            yield self._trial(self._open.pop(worker))

    def cut_off(self) -> list[Trial]:
        """Attempts that an interrupt ended count only if they had failed by then."""
        return [self._trial(each) for each in self._open.values() if any(map(_has_failed, each))]

    def outside_a_test(self, report: AnyReport, ending: str = "") -> Trial:
        """Under an id of its own, or in a history it would keep the test from being excused."""
        return Trial(
            encodable(case_id(self._config, report.nodeid) + ending),
            "fail" if report.failed else "skip",
            message=self._message([report]) if report.failed else None,
            file=self._file(report.fspath),
            not_a_test=report.failed,
        )

    def _trial(self, reports: list[pytest.TestReport]) -> Trial:
        first = reports[0]
        told = next(filter(None, map(told_by, reversed(reports))), {})
        case = told.get("case") or case_id(self._config, first.nodeid)
        phases = [each for each in reports if not hasattr(each, "context")]  # not subtests
        is_retry = told.get("is_retry") or getattr(first, "rerun", 0) or case in self._hidden
        message = self._message(list(filter(_has_failed, reports)))
        outcome: Outcome = "pass"
        self._hidden.discard(case)
        if any(map(_has_failed, reports)):
            outcome = "fail"
        elif any(each.skipped for each in phases):
            outcome = "skip"
        elif not any(each.when == "call" for each in phases):
            outcome, message = "fail", _HIDDEN
            self._hidden.add(case)
        fields = told.get("recorded", {}) | {
            "case": encodable(case),
            "outcome": outcome,
            "origin": "retry" if is_retry else "planned",
            "message": message,
            "duration": round(sum(each.duration for each in phases), 6),
            "file": self._file(first.fspath),
        }
        if "output" in fields:
            fields["output"] = self._secrets.hide(fields["output"])
        return msgspec.convert(fields, Trial)

    def _message(self, failures: list[AnyReport]) -> str | None:
        """The summary first, since that is what a list shows."""
        parts = []
        for failure in failures:
            crash = getattr(failure.longrepr, "reprcrash", None)
            parts += [crash.message if crash else "", failure.longreprtext]
        return encodable(self._secrets.hide("\n\n".join(filter(None, parts)))) or None
