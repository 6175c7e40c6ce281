import subprocess
import sys

import pytest

from tests.support import write


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_running_out_of_memory_is_exit_2_and_one_line():
    write("r.jsonl", "".join(f'{{"case": "c{n}", "outcome": "pass"}}\n' for n in range(200_000)))
    limited = 'ulimit -v 110000; exec "$0" -m flaketui gate r.jsonl'
    command = ["sh", "-c", limited, sys.executable]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert "memory" in done.stderr
