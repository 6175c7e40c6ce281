"""The child process that runs the user's code."""

import os
import sys
from pathlib import Path

import pytest

from tests.runner.suites import RUN, saved, suite
from tests.support import in_subprocess, write

posix_only = pytest.mark.skipif(os.name == "nt", reason="it looks at POSIX processes")

# The first call hangs. The second tells whether the first one's process is still there.
HANGS_ONCE = """
import os, pathlib, re, time
pid = pathlib.Path("pid")
def answer(prompt):
    if not pid.exists():
        pid.write_text(str(os.getpid()))
        HANG
    try:
        os.kill(int(pid.read_text()), 0)
    except ProcessLookupError:
        return "yes"
    return "still running"
"""


def bot(source, *cases, **settings):
    write("bot.py", source)
    suite(*cases, provider="bot:answer", **settings)


def test_the_user_s_code_cannot_change_our_process(flaketui):
    source = "import os\nos.chdir('..')\nos.environ['MEDDLED'] = '1'\n"
    bot(source + "def answer(prompt): return f'yes {os.getpid()}'")
    before = os.getcwd(), list(sys.path), dict(os.environ)
    assert flaketui(*RUN).exit_code == 0
    assert (os.getcwd(), sys.path, dict(os.environ)) == before
    assert "bot" not in sys.modules
    assert saved()[0]["output"] != f"yes {os.getpid()}"


@posix_only
@pytest.mark.parametrize("hang", ["time.sleep(600)", "re.match('(a+)+b', 'a' * 99)"])
def test_a_call_that_times_out_is_ended_before_the_next(flaketui, monkeypatch, hang):
    """The pattern holds the interpreter, so that no timeout inside the process can work."""
    monkeypatch.setattr("flaketui.runner.worker.parent._SECONDS_PAST_THE_TIMEOUT", 1)
    bot(HANGS_ONCE.replace("HANG", hang), runs=2, timeout=2)
    flaketui(*RUN)
    kinds = [(trial["outcome"], trial.get("error_kind")) for trial in saved()]
    assert kinds == [("error", "timeout"), ("pass", None)]


@pytest.mark.parametrize(
    "ending",
    [
        "os._exit(0)",
        pytest.param("os.kill(os.getpid(), 9)", marks=posix_only),
        pytest.param("os._exit(0) if os.fork() else time.sleep(600)", marks=posix_only),
    ],
)
def test_a_process_that_dies_in_the_last_trial_is_never_green(flaketui, ending):
    bot(f"import os, time\ndef answer(p): return 'yes' if p == 'a' else ({ending})", "a", "b")
    assert flaketui(*RUN, "--gate").exit_code == 2
    assert flaketui("gate", "r.jsonl").exit_code == 3


def test_exit_handlers_run(flaketui):
    bot("import atexit\natexit.register(open, 'flushed', 'w')\ndef answer(p): return 'yes'")
    assert flaketui(*RUN).exit_code == 0
    assert Path("flushed").exists()


def test_what_the_child_prints_is_no_workflow_command():
    bot(
        "import os\ndef answer(p):\n print('::error::one')\n"
        " os.write(2, b'::stop-commands::two\\n')\n return 'yes'"
    )
    log = in_subprocess(*RUN, GITHUB_ACTIONS="true").stderr
    assert ("error::one" in log, "stop-commands::two" in log) == (True, True)
    assert not [line for line in log.splitlines() if line.startswith("::")]


def test_a_key_that_only_the_child_knows_is_hidden(flaketui):
    source = "import os\nkey = os.environ['MY_TOKEN'] = 'loaded-from-dotenv-' + '42'\n"
    bot(source + "def answer(p):\n print(key)\n return {'output': 'yes', 'context': [key]}")
    output = flaketui(*RUN).output
    assert "[hidden]" in output
    assert "dotenv-42" not in output + Path("r.jsonl").read_text()
