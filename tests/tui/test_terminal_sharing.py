"""Signals, Ctrl+Z and the editor, in a real terminal."""

import os
import shlex
import signal
import sys
from pathlib import Path

from tests.support import case, records, write
from tests.terminal import needs_tmux, terminal

pytestmark = needs_tmux
CONSOLE = f"sh -c 'echo $$ > pid; exec \"$@\"' sh {shlex.quote(sys.executable)} -P -m flaketui ."
MODES = "#{alternate_on} #{mouse_any_flag} #{cursor_flag}"


def test_staged_edits_outlive_the_editor_ctrl_z_and_signals(monkeypatch, policy_path):
    write("shop.py", "")
    records(case("a", "PPF", message="no", trace='  File "shop.py", line 7, in total'))
    monkeypatch.setenv("VISUAL", "sh -c 'echo editing $1; read line' sh")

    with terminal("sh", "-i") as screen:
        screen.send(CONSOLE, "Enter")
        screen.until("Flaky (")
        screen.send("x", "ties", "Enter", "e")
        screen.until("editing +7")
        screen.send("Enter")
        screen.until("Opened shop.py:7")
        screen.send("C-z")
        screen.until("Stopped")
        assert screen.tmux("display-message", "-p", MODES) == "0 0 1\n"
        screen.send(f"fg; echo ended with $?; {CONSOLE}; echo ended with $?", "Enter")
        screen.until("1 edit staged")
        os.kill(int(Path("pid").read_text()), signal.SIGTERM)
        screen.until("Quarantine a")
        screen.send("Enter")
        screen.until("1 edit staged")
        os.kill(int(Path("pid").read_text()), signal.SIGHUP)
        shown = screen.until("ended with 129")
        assert "ended with 143" in shown
        assert "will be offered at the next start" in shown
        assert screen.tmux("display-message", "-p", MODES) == "0 0 1\n"
    assert not policy_path.exists()
