"""What passes between the process that runs the tests and the one that saves and rules.

Under pytest-xdist those are different processes, so all of it is in plain types.
"""

from typing import Any, NamedTuple, TypedDict, cast

import pytest


class Orders(NamedTuple):
    """How the controller wants the tests to be run."""

    runs: int
    obeys_markers: bool
    quarantined: list[str]  # the ids of the tests whose failures must not stop the session


class Note(TypedDict, total=False):
    """What a test's report carries for the controller."""

    case: str
    recorded: dict[str, Any]  # from `flaketui_record`
    is_wider_teardown: bool  # what failed is the teardown of a class, module or session fixture
    hidden_failure: str  # an exception that a retry plugin has turned into a pass
    # Only the first report of each process has these two.
    plan: dict[str, int]
    deselected: list[str]


def note_on(report: pytest.TestReport) -> Note:
    return cast("Note", getattr(report, "flaketui", {}))
