from hypothesis import given
from hypothesis import strategies as st

from flaketui.gate.cases import rule_on_case
from flaketui.gate.regressions import BaselineRule
from flaketui.model.trial import Trial
from tests.support import baseline, entry, scored, trials, workspace


@given(
    passes=st.lists(
        st.tuples(st.sampled_from([0, 8, 10]), st.integers(0, 10)), min_size=1, max_size=6
    ),
    edits=st.lists(st.sets(st.integers(0, 6), max_size=4), min_size=1, max_size=3),
)
def test_the_cache_gives_what_ruling_on_every_case_does(passes, edits):
    baseline(gone=(9, 10), **{f"c{n}": (then, 10) for n, (then, _) in enumerate(passes)})
    opened = workspace([row for n, (_, now) in enumerate(passes) for row in scored(f"c{n}", now)])
    for quarantined in edits:
        text = "".join(entry(f"c{number}") for number in sorted(quarantined))
        ruling = opened.evaluate(text, opened.ruling.baseline).ruling
        against = BaselineRule(
            ruling.verdicts, ruling.policy, ruling.baseline, ruling.circumstances
        )
        direct = {
            case.key: rule_on_case(case, ruling.policy, ruling.circumstances, against)
            for case in ruling.verdicts
        }
        assert ruling.on_cases == {key: found for key, found in direct.items() if found}
        assert ruling.on_build == [*against.on_build(), *against.on_comparison()]


def test_the_cache_sees_new_trials():
    opened = workspace(trials(a="P"))
    opened.loaded.results.add(Trial("a", "fail"), 0)
    assert opened.evaluate("", None).ruling.colour == "red"
