import pytest

from tests.readers.samples import (
    UNANSWERED,
    inspect_log,
    inspect_sample,
    promptfoo,
    promptfoo_row,
    python_error,
    read,
    trials_of,
)


@pytest.mark.parametrize(
    ("raised", "outcome", "kind"),
    [
        ("KeyError: 'price'", "fail", None),
        ("ValueError: 503 items", "fail", None),
        ("AssertionError: HTTP 500", "fail", None),
        ("httpx.ReadTimeout", "error", "provider"),
        ("ConnectionResetError: by peer", "error", "provider"),
        ("ModelHTTPError: status_code: 429, model_name: big", "error", "provider"),
    ],
)
def test_a_task_that_raises_fails_unless_it_is_an_outage(raised, outcome, kind):
    trace = python_error(raised)
    crashed = {"scores": None, "error": {"message": "", "traceback": trace}}
    unanswered = UNANSWERED | {"error": trace, "failureReason": 2, "provider": "file://bot.py"}
    for document in (
        {"name": "t", "cases": [], "failures": [{"name": "a", "error_stacktrace": trace}]},
        inspect_log(inspect_sample() | crashed),
        promptfoo(promptfoo_row(**unanswered)),
    ):
        [trial] = trials_of(read(document))
        assert (trial.outcome, trial.error_kind, trial.trace) == (outcome, kind, trace)
        assert trial.failure_type == raised.partition(":")[0]
