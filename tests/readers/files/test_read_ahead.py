import io
import shutil

import pytest

from flaketui.readers.files import read_ahead
from flaketui.readers.formats.junit import reader as junit
from flaketui.readers.paths import load
from flaketui.readers.source import Scoring, open_source
from tests.benchmarks.workloads import junit_history
from tests.support import write

JEST = """<testsuites name="jest tests"><testsuite name="cart" timestamp="2026-01-02T10:00:00">
<testcase classname="adds" name="adds" file="{}.test.js" time="0.{}"/></testsuite></testsuites>"""


def everything(loaded):
    trials = {
        key: [case.trial(position) for position in range(len(case))]
        for key, case in loaded.results.cases.items()
    }
    unreadable = list(map(str, loaded.unreadable))
    return trials, loaded.results.runs, loaded.files, dict(loaded.notes), unreadable


@pytest.fixture
def child_at_any_size(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    return lambda: monkeypatch.setattr(read_ahead, "LEAST_BYTES", 0)


def test_the_results_are_the_same_with_the_child_and_without(
    tmp_path, monkeypatch, child_at_any_size
):
    junit_history("runs", 9, 100)
    first = min((tmp_path / "repo/runs").iterdir())
    for number in range(3):  # so that each kind of file falls to both processes
        shutil.copy(first, f"runs/copy-{number}.xml")
        write(f"runs/cut-{number}.xml", first.read_text()[:900])
        write(f"runs/jest-{number}.xml", JEST.format(number, number + 1))
        write(f"runs/pom-{number}.xml", "<project/>")
    alone = everything(load(["linux=runs", "runs/jest-1.xml"]))

    child_at_any_size()
    read_here, read = [], junit.read
    monkeypatch.setattr(junit, "read", lambda source: read_here.append(source) or read(source))
    assert everything(load(["linux=runs", "runs/jest-1.xml"])) == alone
    assert len(read_here) == 3 + 3 + 3 + 1  # a third of the history and of Jest's, and the faulty


def test_a_child_that_dies_loses_nothing(tmp_path):
    junit_history("runs", 2, 10)
    paths = sorted((tmp_path / "repo/runs").iterdir())
    ahead = read_ahead.ReadAhead(paths, io.BytesIO(read_ahead.parse(paths[0])[:-20]))
    for path in paths:
        [batch] = ahead.read(junit, open_source(path, "", Scoring()))
        assert len(batch.trials) == 10
