"""Keys take effect one after another, however fast they come.

Textual sends each key to whatever has the focus when the key arrives. In a burst, as over SSH,
the text typed after `x` would miss the form that `x` is about to open, and act as commands.
"""

import asyncio

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

_TIMEOUT_SECONDS = 10


class AppWithOrderedKeys(App[None]):
    """An app that queues keys, and delivers each once the one before has had its effect."""

    def __init__(self) -> None:
        super().__init__()
        self.typed: asyncio.Queue[events.Event] = asyncio.Queue()

    def on_ready(self) -> None:
        self.run_worker(self._feed(), group="keys")

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.typed.put_nowait(event)
        else:
            await super().on_event(event)

    def before_key(self) -> None:
        """Called as each key's turn comes."""

    async def settled(self) -> None:
        """Return once the widgets on the key's way up have nothing left to do."""
        quiet_rounds = 0
        while quiet_rounds < 2 and self.screen_stack:
            focus = self.screen.focused or self.screen
            for node in (self, *focus.ancestors_with_self):
                await _drained(node)
            is_same = self.screen_stack and focus is (self.screen.focused or self.screen)
            quiet_rounds = quiet_rounds + 1 if is_same else 0

    async def _feed(self) -> None:
        await self.settled()
        while True:
            event = await self.typed.get()
            self.call_later(self._deliver, event)
            await self.settled()
            self.typed.task_done()

    async def _deliver(self, event: events.Event) -> None:
        self.before_key()
        await super().on_event(event)


def _resolve(future: asyncio.Future[None]) -> None:
    """Textual reads a callback's signature. It remembers a function's, but not a built-in's."""
    future.set_result(None)


async def _drained(node: MessagePump) -> None:
    """Return once the node has handled every message that it has now."""
    reached: asyncio.Future[None] = asyncio.Future()
    if node.call_later(_resolve, reached):
        # A widget that is being removed never gets that far; its task ends instead.
        ends = [node.task] if node.is_running and not isinstance(node, App) else []
        await asyncio.wait(
            [reached, *ends], timeout=_TIMEOUT_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
