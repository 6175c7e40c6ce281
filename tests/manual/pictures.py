"""Draws the manual's pictures from the sample suites: `python -m tests.manual.pictures`.

It needs rsvg-convert, pngquant and the DejaVu Sans Mono font.
"""

import asyncio
import contextlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from flaketui import demo
from tests.manual import tutorial
from tests.support import ROOT
from tests.tui.driver import console_on

FOLDER = ROOT / "docs" / "pictures"


def save(console, name):
    svg = re.sub(r"@font-face \{.*?\}", "", console.app.export_screenshot(), flags=re.DOTALL)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    svg = svg.replace("Fira Code", "DejaVu Sans Mono")
    png = subprocess.check_output(["rsvg-convert"], input=svg.encode())
    # A palette makes the file a third of the size.
    shrink = ["pngquant", "--nofs", "--strip", "128", "-"]
    (FOLDER / name).write_bytes(subprocess.check_output(shrink, input=png))


async def investigate(workspace):
    async with console_on(workspace, size=(132, 20), case=demo.FIRST_CASE) as console:
        await console.press("i")
        await console.until("The experiments have ended")
        await console.press("j", "k")  # A key clears that message.
        save(console, "console.png")


def draw_the_demo():
    scratch = demo.Demo()
    with scratch.entered():
        scratch.build_main()
        asyncio.run(investigate(scratch.build_branch()))


def main():
    with tempfile.TemporaryDirectory() as home:
        gitconfig = Path(home, "gitconfig")
        gitconfig.write_text("[user]\nname = Reader\nemail = reader@example.com\n")
        os.environ.update(
            XDG_DATA_HOME=home, XDG_CONFIG_HOME=home, GIT_CONFIG_GLOBAL=str(gitconfig)
        )
        for name in ("NO_COLOR", "COLORFGBG"):
            os.environ.pop(name, None)
        for page in tutorial.PAGES:
            with contextlib.chdir(home):
                tutorial.follow(page, save)
        draw_the_demo()


if __name__ == "__main__":
    main()
