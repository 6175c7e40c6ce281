"""The main screen: what the keys do to the chosen cases, and the ways to other screens."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from textual.binding import BindingType

from flaketui.analysis.trends.timeline import Timeline
from flaketui.tui.keys import CASES_SCOPES, actions_in, bindings
from flaketui.tui.screens.base import FullScreen
from flaketui.tui.screens.browsing import BrowsingScreen
from flaketui.tui.widgets.bars import Hint

if TYPE_CHECKING:
    from flaketui.tui.screens.entry_actions import EntryActions
    from flaketui.tui.screens.rerunning import Rerunner


class CasesScreen(BrowsingScreen, inherit_bindings=False):
    SCOPES = CASES_SCOPES
    BINDINGS: ClassVar[list[BindingType]] = bindings(actions_in(*CASES_SCOPES))

    def on_mount(self) -> None:
        if job := self.session.opening.job:
            # Later, because Textual calls the base class's `on_mount` after this one.
            self.call_later(self._rerunner.watch_job, job)

    # What keys lead to is imported when it is first needed, so that the first frame comes sooner.

    @cached_property
    def _rerunner(self) -> "Rerunner":
        from flaketui.tui.screens.rerunning import Rerunner

        return Rerunner(self, self._show_new_trials)

    @cached_property
    def _entries(self) -> "EntryActions":
        from flaketui.tui.screens.entry_actions import EntryActions

        return EntryActions(self, lambda keys: self._rerunner.start(keys))

    def _show_new_trials(self) -> None:
        if not self.session.run_progress:
            self._detail.forget_patterns()
        self.redraw()
        if not self._panes.active.items and self.focused is self._panes.active:
            self._enter_pane(self._panes.first_with_rows())
        if isinstance(top := self.app.screen, FullScreen):
            top.redraw_bars()

    def _hints_for_a_pane(self) -> Sequence[Hint]:
        rerun = ("rerun", "stop" if self.session.run_progress else "run more")
        if not self.triage.ruling.verdicts.results.cases and not self._panes.active.items:
            return [("rerun", "stop" if self.session.run_progress else "run"), ("policy", "policy")]
        if self._quarantined_ids():
            acts = [("quarantine", "change"), ("renew", "renew"), ("release", "release")]
        else:
            acts = [("quarantine", "quarantine")]
        browse = [("open", "detail"), rerun, ("filter", "filter"), ("policy", "policy")]
        return [
            *acts,
            *browse,
            ("mark", "mark"),
            ("sort", "sort"),
            ("next_tab", "tab"),
            ("zoom", "zoom"),
        ]

    def _quarantined_ids(self) -> list[str]:
        entry_for = self.triage.ruling.policy.entry_for
        keys = self._panes.active.chosen
        return list(
            dict.fromkeys(key.id for key in keys if self._panes.on_entries or entry_for(key))
        )

    def _act_on_entries(self, verb: str, act: Callable[[list[str]], None]) -> None:
        if cases := self._quarantined_ids():
            act(cases)
        elif self._chosen(verb):
            self.refuse(f"That is not quarantined, so there is nothing to {verb}.")

    def action_quarantine(self) -> None:
        if self._panes.on_entries:
            self._act_on_entries("edit", self._entries.offer)
        elif keys := self._chosen("quarantine"):
            self._entries.quarantine(keys)

    def action_renew(self) -> None:
        self._act_on_entries("renew", self._entries.renew)

    def action_release(self) -> None:
        self._act_on_entries("release", self._entries.release)

    def action_rerun(self) -> None:
        if self._rerunner.is_running:
            self._rerunner.stop()
            return
        if not self.triage.workspace.loaded.results.cases:
            self._rerunner.offer_whole_suite()
            return
        keys = self._chosen("run")
        if keys and self._panes.on_entries:
            keys = [case.key for key in keys for case in self.triage.ruling.standing(key.id).cases]
            if not keys:
                self.refuse("That entry matches no case, so there is nothing to run.")
        if keys:
            self._rerunner.start(keys)

    def action_accept(self) -> None:
        from flaketui.tui.screens.baseline_actions import offer_baseline

        offer_baseline(self, () if self._panes.on_entries else set(self._panes.active.marks))

    def action_pooled(self) -> None:
        workspace = self.triage.workspace
        if workspace.options.history or Timeline.latest(workspace.loaded.results.runs).is_pooled:
            self.refuse(
                "The build is given, or there is only one, so there is no other way to rule."
            )
            return
        workspace.pool(not workspace.options.pooled)
        self.triage.rule_again()
        self.redraw()
        self.say(
            "All runs are one build, as in `flaketui gate`."
            if workspace.options.pooled
            else "Earlier runs are history."
        )

    def action_matrix(self) -> None:
        from flaketui.analysis.matrix import matrix_of
        from flaketui.tui.screens.matrix import MatrixScreen

        ruling = self.triage.ruling
        if matrix := matrix_of(ruling.verdicts, ruling.baseline, ruling.policy.false_alarm_rate):
            self.app.push_screen(MatrixScreen(self.session, matrix), lambda _: self.redraw())
        else:
            self.refuse(
                "There is one version here. Open several as old=PATH new=PATH, or accept a "
                "baseline."
            )

    def action_policy(self) -> None:
        from flaketui.tui.screens.policy import PolicyScreen

        self.app.push_screen(
            PolicyScreen(self.session, self._panes.active.current), lambda _: self.redraw()
        )
