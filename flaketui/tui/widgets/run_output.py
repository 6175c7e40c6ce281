"""The command of a rerun and the end of its output, under the panes."""

from collections import deque

from textual.content import Content
from textual.widget import Widget

from flaketui.fileio.redaction import hide
from flaketui.model.results import OUTCOMES
from flaketui.model.text import one_line
from flaketui.model.trial import Trial
from flaketui.runner.executor import Listener
from flaketui.runner.process import without_colours
from flaketui.tui.content import fit, joined, lines, styled
from flaketui.tui.styles import KEY, MUTED, OUTCOME_SIGNS

_LINES_KEPT = 500
_LONGEST_LINE = 1000


class RunLog(Listener):
    """Keeps the last lines that a run printed, each command before its output."""

    def __init__(self) -> None:
        self.command = ""  # the latest
        self._lines: deque[Content] = deque(maxlen=_LINES_KEPT)

    def command_started(self, line: str) -> None:
        self.command = f"$ {hide(line)}"
        self._lines.append(styled(self.command, KEY))

    def say(self, line: str) -> None:
        self._lines.append(styled(hide(line), MUTED))

    def printed(self, text: str) -> None:
        for line in hide(without_colours(text)).splitlines():
            self._lines.append(styled(line[:_LONGEST_LINE].expandtabs()))

    def trial_ended(self, trial: Trial) -> None:
        sign, style = OUTCOME_SIGNS.get(OUTCOMES[trial.outcome], ("-", MUTED))
        said = one_line(hide(f"{trial.case}  {trial.output or trial.message or ''}"), _LONGEST_LINE)
        self._lines.append(joined(styled(f"{sign} ", style), said))

    @property
    def lines(self) -> list[Content]:
        return list(self._lines.copy())  # Another thread may be adding one.


class RunOutput(Widget):
    """Follows a log for as long as it is mounted."""

    DEFAULT_CSS = """
    RunOutput {
        height: 25%;
        min-height: 4;
        max-height: 12;
        padding: 0 1;
        border: round $foreground 25%;
        border-title-color: $text-primary;
        border-subtitle-color: $text-muted;
    }
    """

    def __init__(self, log: RunLog, keys: str) -> None:
        super().__init__()
        self._run_log = log
        self.border_subtitle = styled(keys)

    def on_mount(self) -> None:
        self._follow()
        self.set_interval(0.1, self._follow)

    def _follow(self) -> None:
        self.border_title = styled(self._run_log.command.partition("\n")[0])
        self.refresh()

    def render(self) -> Content:
        width, height = self.size
        last = [line for line in self._run_log.lines if line.plain.strip()][-height:]
        return lines(fit(line, width) for line in last)
