import io
import sys
import threading

from flaketui.cli.progress import Progress
from flaketui.model.trial import Trial


class Screen(io.StringIO):
    def __init__(self, *, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal
        self.has_counts = threading.Event()

    def write(self, text):
        written = super().write(text)
        if "2/5 trials, 1 failed, 1 errored, 2 retries, 0:" in text:
            self.has_counts.set()
        return written


def shown_on(screen, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("flaketui.cli.progress._SECONDS_BETWEEN_LINES", 0.01)
    state = Progress()
    state.calls_started(5)
    try:
        state.retrying("HTTP 529: [/bold]")
        state.retrying("HTTP 529: [/bold]")
        state.trial_ended(Trial("a", "fail"))
        state.trial_ended(Trial("a", "error", message="down\x1b[2J"))
        assert screen.has_counts.wait(60)
    finally:
        state.calls_ended()
    return screen.getvalue()


def test_a_log_gets_plain_lines_even_while_no_trial_ends(monkeypatch):
    text = shown_on(Screen(is_terminal=False), monkeypatch)
    assert (text.count("Retrying: HTTP 529: [/bold]\n"), "\x1b" in text) == (1, False)


def test_a_terminal_gets_a_bar_and_outside_text_stays_text(monkeypatch):
    text = shown_on(Screen(is_terminal=True), monkeypatch)
    assert ("━" in text or "--" in text, "[/bold]" in text, "\x1b[2J" in text) == (
        True,
        True,
        False,
    )
