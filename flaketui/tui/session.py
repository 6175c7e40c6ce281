"""What the screens of one console share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from flaketui.analysis.explaining.patterns import Pattern, patterns_in
from flaketui.analysis.verdicts import Verdicts
from flaketui.gate.ruling import Ruling
from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.run import Run
from flaketui.store.runs import USUAL_RUNS, Recipe
from flaketui.triage.owners import Owners
from flaketui.triage.quarantining import Quarantining
from flaketui.triage.staging import Triage
from flaketui.tui.background import Work
from flaketui.tui.keys import Keymap
from flaketui.tui.panes.listing import Listing
from flaketui.workspace import Workspace

if TYPE_CHECKING:
    from flaketui.experiments.jobs import Job
    from flaketui.experiments.reruns import Reruns
    from flaketui.experiments.verify.proof import Proof
    from flaketui.experiments.why.explanation import Explanation
    from flaketui.tui.actions.live_run import LiveRun

_MANY_CASES = 2000


@dataclass(frozen=True)
class Opening:
    """Where the console starts, and what its arguments say about running trials."""

    case: str | None = None
    action: str | None = None
    job: "Job | None" = None  # a run to start and watch
    recipe: Recipe | None = None
    runs: int = USUAL_RUNS
    is_scratch: bool = False  # whether it is in a folder that the user's shell is not in
    tips: Mapping[str, str] = field(default_factory=dict)  # as `TipLine` takes them


class Session:
    """The console's state, apart from what its widgets hold."""

    def __init__(self, triage: Triage, keys: Keymap, opening: Opening) -> None:
        self.triage, self.keys, self.opening = triage, keys, opening
        self.owners = Owners(triage.workspace.repo)
        self.listing = Listing(self.owners.listed)
        self.quarantine = Quarantining(triage)
        self.live_run: LiveRun | None = None  # the latest, which may have ended
        self.staging: Work[None] | None = None  # the latest edit, which may still be ruled on
        self.explanations: dict[CaseKey, Explanation] = {}  # of the cases that were investigated
        self.proofs: dict[CaseKey, Proof] = {}  # of those whose fix was tested
        self.plan_of_experiments = ""  # of the latest investigation or verification
        self.rerun_runs: list[Run] = []
        self.run_failure: FlaketuiError | None = None  # what stopped a run of the whole suite
        self._patterns: tuple[Verdicts, list[Pattern]] | None = None

    @property
    def ruling(self) -> Ruling:
        """The ruling with the staged edits."""
        return self.triage.ruling

    @property
    def run_progress(self) -> str | None:
        """How far the trials that are being run have come, or None if there are none."""
        return self.live_run.progress if self.live_run else None

    @property
    def is_large(self) -> bool:
        """Whether work on all the cases belongs in the background. No thread sees trials arrive."""
        return len(self.ruling.verdicts.results.cases) > _MANY_CASES and not self.run_progress

    @property
    def is_staging(self) -> bool:
        return self.staging is not None and self.staging.is_pending

    def finish_staging(self) -> None:
        """Wait for an edit that is being staged. Whatever builds on the edits calls this first."""
        if self.staging:
            self.staging.finish()

    @property
    def patterns(self) -> list[Pattern]:
        verdicts = self.ruling.verdicts
        if self._patterns is None or self._patterns[0] is not verdicts:
            self._patterns = verdicts, patterns_in(verdicts)
        return self._patterns[1]

    def move_to(self, workspace: Workspace) -> None:
        """Carry on with other results. Reruns belong to the old ones."""
        self.triage.move_to(workspace)
        self.rerun_runs = []
        vars(self).pop("reruns", None)

    def forget_patterns(self) -> None:
        self._patterns = None

    @cached_property
    def reruns(self) -> "Reruns":
        from flaketui.experiments.reruns import Reruns  # The runner is slow to import.

        return Reruns(self.triage.workspace, self.opening.recipe, self.opening.runs)
