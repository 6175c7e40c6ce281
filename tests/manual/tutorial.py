"""Follows a tutorial's page from top to bottom, as a reader would.

| On the page | The reader |
|---|---|
| A block of `sh` | Runs each line. A bare `flaketui` opens the console, until a key quits it |
| A block of `text` | Finds each line in what the last command printed |
| A block of `toml` | Finds it in the file that was named last |
| A block of `diff` | Makes that edit to the file that was named last |
| <kbd>x</kbd>, type `words` | Presses the key, or types the words |
| **Bold words** | Waits for them on the console's screen |
| A picture | Looks at the console |
"""

import asyncio
import os
import re
import shlex
import subprocess
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from flaketui.cli.main import main
from tests.support import ROOT, run_pytest
from tests.tui.driver import console_on

PAGES = sorted((ROOT / "docs" / "getting-started").glob("*.md"))
SIZE = 120, 26

_STEP = re.compile(
    r"```sh\n(?P<run>.*?)```|```text\n(?P<read>.*?)```|```toml\n(?P<find>.*?)```"
    r"|```diff\n(?P<edit>.*?)```|<kbd>(?P<press>.*?)</kbd>|type `(?P<type>.*?)`"
    r"|`(?P<name>[\w/]+\.(?:py|toml))`|\*\*(?P<see>.*?)\*\*|!\[.*?\]\((?P<look>.*?)\)",
    re.DOTALL,
)


def follow(page, look=lambda console, picture: None):
    """Start in the current folder. `look` is called with the console at each picture."""
    found = _STEP.finditer(page.read_text("utf-8"))
    steps = ((step.lastgroup, step[step.lastgroup]) for step in found)
    printed = file = None
    for kind, text in steps:
        if (kind, text) == ("run", "flaketui\n"):
            workspace, opening = _open_console()
            asyncio.run(_use_console(workspace, opening, steps, look))
        elif kind == "run":
            printed = [_run(line) for line in text.splitlines()][-1]
        elif kind == "read":
            assert all(line in printed for line in text.splitlines()), f"{text}\nin\n{printed}"
        elif kind == "name":
            file = Path(text)
        elif kind == "find":
            assert text in file.read_text("utf-8")
        else:
            assert kind == "edit", f"No console is open for {text}"
            _edit(file, text)


def _run(line):
    program, *words = shlex.split(line)
    if program == "cd":
        return os.chdir(*words)
    if program == "flaketui":
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        code, printed = result.exit_code, result.output
    else:
        options = {"capture_output": True, "encoding": "utf-8", "check": False}
        is_pytest = program == "pytest"
        done = (
            run_pytest("--assert=rewrite", *words)
            if is_pytest
            else subprocess.run([program, *words], **options)
        )
        code, printed = done.returncode, done.stdout + done.stderr
    assert code == int("\nRED  " in printed), f"{line} exited {code}:\n{printed}"
    return printed


def _edit(file, diff):
    before, after = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != sign)
        for sign in "+-"
    )
    text = file.read_text("utf-8")
    assert text.count(before) == 1
    file.write_text(text.replace(before, after), "utf-8")


def _open_console():
    """Return what a bare `flaketui` would show, had it a terminal."""
    with mock.patch("flaketui.cli.console._open") as opened:
        _run("flaketui")
    return opened.call_args.args[0](), opened.call_args.kwargs


async def _use_console(workspace, opening, steps, look):
    async with console_on(workspace, size=SIZE, **opening) as console:
        for kind, text in steps:
            if kind == "press":
                await console.press(text if len(text) == 1 else text.lower())
            elif kind == "type":
                await console.press(*text)
            elif kind == "see":
                await console.until(" ".join(text.split()))
            else:
                assert kind == "look", f"The console is still open at {text}"
                look(console, Path(text).name)
            if console.has_quit:
                return
