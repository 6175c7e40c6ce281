import pytest

from flaketui.readers.paths import load
from tests.readers.formats.junit.samples import FAILURE, origins, suite
from tests.readers.samples import outcomes, read
from tests.support import write

TEARDOWN = '<error message="failed on teardown with x"/>'


def test_pytest_repeat_s_suffix_goes_once_and_only_when_all_repeats_are_there():
    names = "a[1-2]", "a[2-2]", "b[1-2-1-2]", "b[1-2-2-2]", "c[1-3]", "c[2-3]", "d[1-1]"
    found = outcomes(read(suite('name="pytest" tests="7"', *names)))
    assert list(found) == [f"pytest::{n}" for n in ("a", "b[1-2]", "c[1-3]", "c[2-3]", "d[1-1]")]
    assert len(outcomes(read(suite('name="other"', *names)))) == 7


@pytest.mark.parametrize(
    "attributes",
    [
        'name="m" errors="0" failures="0" skipped="0" tests="2" time="" timestamp="" hostname=""',
        'name="pytest" tests="9"',  # subtests swell the total
    ],
)
def test_pytest_s_bare_retries_are_found_under_any_name_and_among_subtests(attributes):
    loaded = read(suite(attributes, "a", "a", "b"))
    assert (list(outcomes(loaded).values()), origins(loaded)) == (["FP", "P"], ["pr", "p"])


def test_when_subtests_cancel_out_retries_the_doubt_is_named():
    [warning] = read(suite('name="pytest" tests="3"', "a", "a", "b")).warnings
    assert "pytest::a" in warning


def test_a_failure_and_its_teardown_error_are_one_trial():
    xml = suite('name="pytest" tests="4"', ("a", "<failure/>"), *[(n, TEARDOWN) for n in "bab"])
    assert outcomes(read(xml)) == {"pytest::a": "F", "pytest::b": "FF"}


def test_the_test_that_pytest_was_stopped_in_is_no_case_and_the_build_is_not_green(flaketui):
    xml = suite('name="pytest" tests="2"', "a", "a").replace(
        "</tests", '<testcase time="0"/></tests'
    )
    assert outcomes(read(xml, "junit.xml")) == {"pytest::a": "PP"}
    result = flaketui("gate", "junit.xml")
    assert (result.exit_code, "stopped in the middle of a test" in result.stdout) == (3, True)


@pytest.mark.parametrize("others", [[], ["b"]])
def test_a_teardown_that_fails_on_every_retry_never_passed(others):
    xml = suite(f'name="pytest" tests="{2 + len(others)}"', "a", ("a", TEARDOWN), *others)
    assert (outcomes(read(xml))["pytest::a"], read(xml).warnings) == ("FF", [])


def test_an_xdist_group_is_no_part_of_an_id():
    loaded = read(suite('name="pytest"', "a@db", "b[x@y]@db", "c[x@y]"))
    assert list(outcomes(loaded)) == ["pytest::a", "pytest::b[x@y]", "pytest::c[x@y]"]


def test_an_expected_failure_that_sometimes_passes_is_flaky_and_green(flaketui, report):
    xfail = '<skipped type="pytest.xfail"/>'
    for number, inner in enumerate([xfail, "", xfail]):
        write(f"out/{number}.xml", suite('name="pytest"', ("a", inner), ("b", xfail), "c"))
    assert outcomes(load(["out"])) == {"pytest::a": "FPF", "pytest::b": "SSS", "pytest::c": "PPP"}
    assert flaketui("gate", "out").exit_code == 0
    write("out/3.xml", suite('name="pytest"', ("a", FAILURE)))
    assert flaketui("gate", "out").exit_code == 1
