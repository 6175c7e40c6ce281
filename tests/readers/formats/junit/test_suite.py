import pytest

from tests.readers.formats.junit.samples import origins, suite
from tests.readers.samples import evidence, junit, outcomes, read


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ({"a": "FFP", "b": "P", "c": "FFF"}, ["prr", "p", "prr"]),
        ({"a": "FFP", "b": "PPP", "c": "FFF"}, ["ppp"] * 3),
        ({"a": "FPF"}, ["ppp"]),
    ],
)
def test_a_repeated_testcase_is_a_retry_unless_passes_were_repeated_too(cases, expected):
    assert origins(read(junit(**cases))) == expected


@pytest.mark.parametrize(
    ("children", "expected"),
    [
        ('<failure message="trials=8 passes=4"/>', "PPPPFFFF"),
        ("<failure>too few\ntrials=3, passes=0</failure>", "FFF"),
        ("<system-out>trials=3 passes=2</system-out>", "PPF"),
        (
            '<properties><property name="trials" value="2"/>'
            '<property name="passes" value="2"/></properties>',
            "PP",
        ),
        ("<failure>trials=3 passes=3</failure>", "F"),
        ("<failure>trials=3 passes=9</failure>", "F"),
        ('<failure type="flaky failure"/><flakyFailure/>', "FP"),
    ],
)
def test_a_testcase_may_stand_for_many_trials(children, expected):
    assert outcomes(read(suite('name="s"', ("a", children)))) == {"s::a": expected}


def test_counted_trials_are_all_planned():
    assert origins(read(suite('name="s"', ("a", "<failure>trials=3 passes=0</failure>")))) == [
        "ppp"
    ]


@pytest.mark.parametrize("escape", ["\x1b", "&#x1B;", "#x1B", "?", "&amp;amp#27;", "\\u001b"])
def test_colour_codes_leave_a_failure_s_message(escape):
    said = f"{escape}[1;31mexpected{escape}[0m [3m]"
    xml = suite('name="s"', ("a", f'<failure message="{said}">{said}\nat a.js</failure>'))
    assert evidence(read(xml))[0].message == "expected [3m]\nat a.js"


def test_a_failure_that_only_the_totals_know_of_is_worth_a_word():
    assert "totals claim a failure" in read(junit('errors="1"', a="P")).warnings[0]


def test_an_unknown_wrapper_hides_no_failure():
    assert outcomes(read(f"<testsuites><group>{junit(a='F')}</group></testsuites>")) == {
        "s::a": "F"
    }
