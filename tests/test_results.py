from flaketui.analysis.verdicts import Verdicts
from flaketui.model.results import CaseKey, Results, Run
from flaketui.model.trial import Trial


def test_equal_outputs_are_stored_once():
    results = Results()
    run = results.start_run(Run())
    for name, checks in (("a", {"x": True}), ("b", {"y": True})):
        results.add(Trial(name, "pass", output="".join(["long"] * 50), checks=checks), run)
    first, second = (next(trials.evidence()).output for trials in results.cases.values())
    assert first is second


def test_a_verdict_follows_appended_trials_and_is_otherwise_cached():
    results = Results()
    run, verdicts = results.start_run(Run()), Verdicts(results)
    results.add(Trial("a", "pass"), run)
    before = verdicts[CaseKey("a")]
    assert verdicts[CaseKey("a")] is before
    results.add(Trial("a", "fail"), run)
    assert (before.verdict, verdicts[CaseKey("a")].verdict) == ("stable", "flaky")
