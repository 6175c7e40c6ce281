import contextlib
import io
import shutil
from pathlib import Path

import pytest

from flaketui.readers.files import read_ahead
from flaketui.readers.formats import records
from flaketui.readers.formats.junit import reader as junit
from flaketui.readers.paths import load
from tests.benchmarks.workloads import junit_history, trial_records
from tests.support import write

SECRET = "4f9a1c77e0b2aa93d0c6a8e51f7"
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
    assert 3 < len(read_here) < 12  # its share, the copies and the faulty, of 18 reports


def test_records_are_the_same_with_the_child_and_without(monkeypatch, child_at_any_size):
    monkeypatch.setenv("SHOP_API_KEY", SECRET)
    lines = Path(trial_records("big.jsonl", 50, 20, as_run_writes=True)).read_text()
    header = '{"flaketui": 2, "run": "r1", "plan": {"cases": ["a", "b"], "runs": 2}}\n'
    trials = (
        '{"case": "a", "outcome": "pass", "duration": 1.5, "scores": {"tone": 0.5}, "cost": 2}\n'
        f'{{"case": "a", "outcome": "fail", "output": "{SECRET}", "input": {{"q": [1]}}}}\n'
    )
    write("runs/1-big.jsonl", lines)
    write("runs/2-unfinished.jsonl", header + trials)
    write("runs/3-joined.jsonl", header + trials + header.replace("r1", "r2") + trials)
    write("runs/4-damaged.jsonl", lines + "{oops}\n" + lines)
    write("runs/5-surrogate.jsonl", '{"case": "c", "outcome": "pass", "output": "\\ud800"}\n')
    write("runs/6-other.jsonl", '{"level": "info"}\n')
    write("runs/7-runs.jsonl", '{"case": "d", "outcome": "pass", "run": "x"}\n' + trials)
    alone = everything(load(["linux=runs"]))

    child_at_any_size()
    read_here, read = [], records.read
    monkeypatch.setattr(records, "read", lambda it: read_here.append(it.path.name[0]) or read(it))
    with_child = everything(load(["linux=runs"]))
    assert with_child == alone
    assert SECRET not in repr(with_child)
    assert {"3", "4"} <= set(read_here) <= {"3", "4", "5"}


def test_a_child_that_dies_loses_nothing(monkeypatch):
    paths = [Path(trial_records(f"{number}.jsonl", 50, 20, seed=number)) for number in range(2)]
    alone, pipe = everything(load(list(map(str, paths)))), io.BytesIO()
    read_ahead.serve(paths, pipe)
    cut = io.BytesIO(pipe.getvalue()[: pipe.tell() // 3])  # after some of the first file's batches
    ahead = contextlib.nullcontext(read_ahead.ReadAhead(paths, cut))
    monkeypatch.setattr("flaketui.readers.paths.reading_ahead", lambda _: ahead)
    assert everything(load(list(map(str, paths)))) == alone
    assert cut.read() == b""
