import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import records, trials

GATE = [sys.executable, "-m", "flaketui", "gate", "results.jsonl"]


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def test_a_closed_pipe_is_exit_2_and_the_report_is_still_written(closed_pipe):
    records(trials(a="P"))
    done = subprocess.run([*GATE, "--json=r.json"], stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert json.loads(Path("r.json").read_text())["gate"]["ruling"] == "green"


def test_an_error_that_cannot_be_shown_is_still_exit_2(closed_pipe):
    assert subprocess.run(GATE, stderr=closed_pipe).returncode == 2


@pytest.mark.parametrize(
    ("error", "said"), [("MemoryError", "not enough memory"), ("KeyError('x')", "KeyError in")]
)
def test_a_crash_is_exit_2_and_one_line(error, said):
    program = (
        "from flaketui.cli import gate, main\n"
        f"def crash(**options): raise {error}\n"
        "gate.command.callback = crash\n"
        "main.main(['gate', 'results.jsonl'])\n"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines()), said in done.stderr) == (2, 1, True)
