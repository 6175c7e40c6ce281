"""What the screens of one console share."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from flaketui.model.errors import FlaketuiError
from flaketui.model.results import Run
from flaketui.store.runs import USUAL_RUNS, Recipe
from flaketui.triage.staging import Triage
from flaketui.tui.keys import Keymap
from flaketui.tui.listing import Listing

if TYPE_CHECKING:
    from flaketui.experiments.reruns import Reruns
    from flaketui.runner.session import Job


@dataclass(frozen=True)
class Opening:
    """Where the console starts, and what its arguments say about running trials."""

    case: str | None = None
    action: str | None = None
    job: "Job | None" = None  # a run to start and watch
    recipe: Recipe | None = None
    runs: int = USUAL_RUNS
    is_scratch: bool = False  # in a folder that the user's shell is not in


@dataclass
class Session:
    triage: Triage
    keys: Keymap
    opening: Opening
    listing: Listing = field(default_factory=Listing)
    rerun_runs: list[Run] = field(default_factory=list)
    run_progress: str | None = None  # set while trials are being run
    run_failure: FlaketuiError | None = None  # what stopped the opening run

    @cached_property
    def reruns(self) -> "Reruns":
        from flaketui.experiments.reruns import Reruns

        return Reruns(self.triage.workspace, self.opening.recipe, self.opening.runs)
