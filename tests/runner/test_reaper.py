import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

KILLED = """
import asyncio, os, pathlib, sys
from flaketui.runner.process import run_process
from flaketui.runner.reaper import scratch_folder
with scratch_folder() as ended:
    pass
ended.mkdir()
print(ended, flush=True)
words = ["sh", "-c", "exec 3> pipe; echo started; sleep 600 & wait"]
def on_output(text):
    if "started" in text:
        os.kill(os.getpid(), 9)
with scratch_folder():
    asyncio.run(run_process(words, pathlib.Path(), None, {}, on_output))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups")
def test_a_kill_ends_the_run_and_removes_only_the_folders_that_were_in_use():
    os.mkfifo("pipe")
    temporary = Path("tmp").absolute()
    temporary.mkdir()
    environment = {**os.environ, "TMPDIR": str(temporary)}
    command = [sys.executable, "-c", KILLED]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as killed:
        ended = Path(killed.stdout.readline().strip())
        assert Path("pipe").read_text() == ""  # returns once every process of the run has gone
    assert killed.returncode == -9
    deadline = time.monotonic() + 60
    while list(temporary.iterdir()) != [ended]:
        assert time.monotonic() < deadline
        time.sleep(0.02)
