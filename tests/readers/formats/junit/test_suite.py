import pytest

from tests.readers.formats.junit.samples import FAILURE, origins, suite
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


def test_an_unknown_wrapper_hides_no_failure():
    assert outcomes(read(f"<testsuites><group>{junit(a='F')}</group></testsuites>")) == {
        "s::a": "F"
    }


@pytest.mark.parametrize(("inner", "expected"), [("", "FP"), (FAILURE, "FP"), (FAILURE * 2, "FFP")])
def test_a_testcase_that_is_marked_flaky_failed_and_passed(inner, expected):
    xml = f'<testsuite name="s"><testcase name="a" flaky="true">{inner}</testcase></testsuite>'
    assert outcomes(read(xml)) == {"s::a": expected}


def test_testng_s_ignored_is_a_skip():
    assert outcomes(read(suite('name="s"', ("a", "<ignored/>")))) == {"s::a": "S"}


@pytest.mark.parametrize(
    ("cases", "is_named"),
    [
        ({"a": "FP", "b": "PP", "c": "P"}, True),
        ({"a": "SSP"}, True),
        ({"a": "FFP", "b": "P"}, False),
        ({"a": "FP", "b": "PP"}, False),
    ],
)
def test_repeats_that_could_be_different_tests_are_named(cases, is_named):
    assert ["s::a" in warning for warning in read(junit(**cases)).warnings] == [True] * is_named
