from flaketui.experiments.why.reported import Reported
from flaketui.model.trial import Trial
from flaketui.runner.conditions import Conditions


def failed(message, trace):
    return Trial("a", "fail", failure_type="AssertionError", message=message, trace=trace)


def test_a_failure_that_was_reported_without_a_traceback_is_recognised():
    brief = Reported(failed("assert 25 == 35", "E   assert 25 == 35"), Conditions())
    trace = "tests/test_a.py:10: in test_a\n    assert total() == 35"
    assert brief.result_of(failed("assert 25 == 35\n+  where 25 = total()", trace)) == "fail"
    assert brief.result_of(failed("assert [] == ['hat']\n+  where [] = items()", trace)) == "other"
