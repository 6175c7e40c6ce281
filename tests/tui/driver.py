"""Presses keys in a real console, and reads its screen as lines of text."""

import asyncio
import contextlib
import gc
import time
from unittest import mock

from textual import events
from textual.keys import _character_to_key
from textual.screen import Screen

from flaketui.store.settings import read_user_settings
from flaketui.tui.app import Console
from flaketui.tui.session import Opening
from tests.support import workspace


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    async def press(self, *keys):
        """All at once, as a fast typist or a slow link sends them."""
        for key in keys:
            self.send(key)
        await self.settle()

    def send(self, key):
        character = key if len(key) == 1 else " " if key == "space" else None
        name = _character_to_key(key) if len(key) == 1 else key
        self.app.post_message(events.Key(name, character))

    async def settle(self):
        """Return once every key has had its effect and is drawn. It never sleeps."""
        await self._draw_all()
        typed = asyncio.ensure_future(self.app.typed.join())
        await asyncio.wait([typed, self.app.task], return_when=asyncio.FIRST_COMPLETED)
        typed.cancel()
        await self._draw_all()
        if not self.has_quit:
            self.lines()  # so that a row which cannot be drawn fails the test

    async def _draw_all(self):
        """Let every task run until it waits, and draw each frame without waiting for its timer."""
        ready = asyncio.get_running_loop()._ready
        deadline = time.monotonic() + 60
        while True:
            await asyncio.sleep(0)
            assert time.monotonic() < deadline, "The console never comes to rest."
            if ready:
                continue
            if self.has_quit or not self.app.screen_stack:
                return
            if self.app._resize_timer:
                self.app._check_resize()
            elif self.app.screen._update_timer._active.is_set():
                self.app.screen._on_timer_update()
            else:
                return

    async def wait_for(self, condition):
        deadline = time.monotonic() + 180  # an investigation starts pytest dozens of times
        while not condition():
            assert time.monotonic() < deadline, self.text()
            await asyncio.sleep(0.02)
            await self._draw_all()

    async def until(self, text):
        await self.wait_for(lambda: text in self.text())

    async def click(self, text, times=1):
        y, line = [(y, line) for y, line in enumerate(self.lines()) if text in line][-1]
        await self.click_at(line.index(text), y, times)

    async def click_at(self, x, y, times=1):
        with mock.patch.object(self.pilot, "pause", self._draw_all):
            await self.pilot.click(offset=(x, y), times=times)
        await self.settle()

    async def resize(self, width, height):
        with mock.patch.object(self.pilot, "pause", self._draw_all):
            await self.pilot.resize_terminal(width, height)

    @property
    def has_quit(self):
        return self.app.return_code is not None

    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    def text(self):
        return "\n".join(self.lines())

    def top_line(self):
        return self.lines()[0]

    def line_with(self, text):
        return next(line for line in self.lines() if text in line)

    def order_of(self, *texts):
        return sorted(texts, key=self.text().index)


@contextlib.contextmanager
def painting_only_when_read():
    """Skip the frames that no test reads, and the collection of garbage: over half of the work."""

    def skip_frame(screen):
        screen._dirty_widgets.clear()
        screen._compositor._dirty_regions.clear()

    gc.disable()
    try:
        with mock.patch.object(Screen, "_compositor_refresh", skip_frame):
            yield
    finally:
        gc.enable()


@contextlib.asynccontextmanager
async def console_on(loaded, size=(160, 48), paints_every_frame=False, **opening):
    app = Console(lambda: loaded, read_user_settings(), Opening(**opening))
    with contextlib.nullcontext() if paints_every_frame else painting_only_when_read():
        async with app.run_test(size=size) as pilot:
            driver = Driver(pilot)
            await driver.settle()
            yield driver


def opened(rows, policy=None, **options):
    return console_on(workspace(rows, policy), **options)
