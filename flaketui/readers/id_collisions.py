"""Different tests that share an id, in one report or in the shards of one build.

They stay one case. An id that changed on a collision would depend on how the suite was split.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import PureWindowsPath

from flaketui.model.trial import Trial
from flaketui.model.words import some_of

_ONE_BUILD = timedelta(hours=2)  # further apart, a test in another file has more likely moved


@dataclass(frozen=True, eq=False)
class _Report:
    time: datetime | None
    files: dict[str, str | None]  # by case


def in_one_report(trials: list[Trial], may_repeat: bool) -> list[str]:
    tests = [trial for trial in trials if trial.origin == "planned" and not trial.not_a_test]
    if may_repeat:
        tests = list({(t.case, t.variant, t.file): t for t in tests if t.file}.values())
    seen = Counter((trial.case, trial.variant) for trial in tests)
    return [case for (case, _), times in seen.items() if times > 1]


def warning(cases: list[str], is_jest: bool = False) -> str:
    fix = "Set JEST_JUNIT_CLASSNAME='{filepath}', and give" if is_jest else "Give"
    return (
        "Different tests seem to share an id, and are read as one case, which can look flaky: "
        f"{some_of(sorted(set(cases)))}. {fix} each test its own title."
    )


class EarlierReports:
    def __init__(self) -> None:
        self._latest: dict[str, _Report] = {}  # by case

    def namesakes(self, files: dict[str, str | None], time: datetime | None) -> list[str]:
        """Remembers this report too."""
        report = _Report(time, files)
        earlier = set(map(self._latest.get, files))
        self._latest.update(dict.fromkeys(files, report))
        return [case for other in earlier if other for case in _between(report, other)]


def _between(one: _Report, other: _Report) -> Iterator[str]:
    if one.time and other.time and abs(one.time - other.time) > _ONE_BUILD:
        return
    shared = one.files.keys() & other.files.keys()
    are_shards = 2 * len(shared) <= min(len(one.files), len(other.files))
    for case in shared:
        here, there = one.files[case], other.files[case]
        if here is None or there is None:
            if are_shards:
                yield case
        # Two runs of the same tests may have had different roots.
        elif here != there and (are_shards or _base_name(here) != _base_name(there)):
            yield case


def _base_name(file: str) -> str:
    return PureWindowsPath(file).name  # which splits at either slash
