"""Draws the README's picture: `python -m tests.tui.picture`."""

import asyncio
import contextlib
import re
import subprocess
import tempfile

from flaketui.invocation import open_workspace
from flaketui.workspace import GateOptions
from tests.support import ROOT, in_subprocess, support_bot
from tests.tui.driver import console_on


async def screenshot():
    support_bot()
    in_subprocess("run", "cases.json", "--results", "results.jsonl", SIMULATED_MODEL_SEED="4")
    workspace = open_workspace(["results.jsonl"], GateOptions())
    workspace.title = "support_bot (simulated)"
    async with console_on(workspace, size=(128, 24)) as console:
        await console.press("2", "j", "x", *"Slips into a casual tone", "enter", "k")
        return console.app.export_screenshot()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        svg = asyncio.run(screenshot())
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1).replace(
        "Fira Code", "DejaVu Sans Mono"
    )
    subprocess.run(
        ["rsvg-convert", "-o", ROOT / "docs" / "console.png"], input=svg.encode(), check=True
    )
