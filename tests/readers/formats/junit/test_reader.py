import pytest

from flaketui.readers.paths import load
from tests.readers.samples import junit
from tests.support import entry, write


def suite(body, attributes='name="s"'):
    return f"<testsuites><testsuite {attributes}>{body}</testsuite></testsuites>"


def read(xml):
    loaded = load([write("junit.xml", xml)])
    assert loaded.unreadable == []
    return loaded.results.cases


def outcomes(xml):
    return {key.id: trials.outcomes.decode() for key, trials in read(xml).items()}


@pytest.mark.parametrize(
    ("attributes", "children", "expected"),
    [
        ("", "", "P"),
        ("", "<failure/>", "F"),
        ("", "<error/>", "F"),
        ("", "<skipped/>", "S"),
        ("", "<skipped/><failure/><failure/>", "F"),
        ('status="notrun"', "", "S"),
        ('status="failed"', "", "F"),
        ('status="run" result="skipped"', "", "S"),
        ('status="run" result="completed"', "", "P"),
        ('status="notrun"', '<skipped message="Unable to find executable"/>', "F"),
        ("", "<flakyFailure/><flakyError/>", "FFP"),
        ("", "<rerunFailure/><failure/>", "FF"),
        ('time="soon"', "<system-out>hello</system-out>", "P"),
    ],
)
def test_what_a_testcase_counts_as(attributes, children, expected):
    xml = suite(f'<testcase classname="c" name="t" {attributes}>{children}</testcase>')
    assert outcomes(xml) == {"c::t": expected}


def test_attempts_after_the_first_are_retries():
    [trials] = read(suite('<testcase name="t"><flakyFailure/><flakyFailure/></testcase>')).values()
    assert trials.origins == b"prr"


def test_suites_nest_and_stand_in_for_an_empty_classname():
    xml = suite(
        '<testcase name="a"/><testsuite name="inner"><testcase classname="" name="b"/></testsuite>'
    )
    assert outcomes(xml) == {"s::a": "P", "inner::b": "P"}


def test_a_namespace_hides_no_failure():
    xml = '<testsuite xmlns="urn:x" name="s"><testcase name="a"><failure/></testcase></testsuite>'
    assert outcomes(xml) == {"s::a": "F"}


def test_pytest_s_bare_retries_are_failures_and_true_repeats_are_not():
    repeats = '<testcase classname="c" name="t"/>' * 3
    assert outcomes(suite(repeats, 'name="pytest" tests="1"')) == {"c::t": "FFP"}
    assert outcomes(suite(repeats, 'name="pytest" tests="3"')) == {"c::t": "PPP"}
    assert outcomes(suite(repeats, 'name="go" tests="1"')) == {"c::t": "PPP"}


@pytest.mark.parametrize(
    "body",
    [
        '<error message="NoClassDefFoundError"/>',
        '<testcase classname="" name="tests.a"><error message="collection failure"/></testcase>',
        '<testcase classname="" name="TestMain"><failure/></testcase>',
        '<testcase classname="p" name="[build failed]"><failure/></testcase>',
        "<testcase name='db \"before all\" hook'><failure/></testcase>",
    ],
)
def test_failures_outside_any_test_are_known_as_such(body):
    [trials] = read(suite(body)).values()
    assert (trials.not_a_test, trials.outcomes) == (True, b"F")


@pytest.mark.parametrize(
    "saved",
    [
        lambda xml: xml.encode("utf-8-sig"),
        lambda xml: xml.encode("utf-16"),
        lambda xml: ('<?xml version="1.0" encoding="ISO-8859-1"?>' + xml).encode("latin-1"),
        lambda xml: ('\n<?xml version="1.0" encoding="utf-16"?>' + xml).encode(),
        lambda xml: ('<?xml version="1.0" encoding="utf8"?><!-- <a> -->' + xml).encode(),
        lambda xml: xml.encode("cp1252"),
        lambda xml: xml.replace("boom", "&#x1B;[31mboom\x00").encode(),
    ],
)
def test_a_report_means_the_same_however_it_was_saved(saved):
    assert outcomes(saved(suite('<testcase name="café"><failure>boom</failure></testcase>'))) == {
        "s::café": "F"
    }


def test_the_message_output_time_and_file_are_kept():
    xml = suite(
        '<testcase name="t" time="2,503.5" file="a.py"><failure message="no">trace</failure>'
        "<system-out>said</system-out></testcase>"
    )
    [trials] = read(xml).values()
    [evidence] = trials.evidence()
    assert (evidence.message, evidence.output) == ("no\ntrace", "said")
    assert (trials.durations[0], trials.file) == (2503.5, "a.py")


def test_a_report_cut_at_any_byte_is_refused_even_inside_a_folder():
    xml = '<?xml version="1.0"?>' + suite('<testcase name="a"/><testcase name="b"/>')
    for end in range(len(xml)):
        write("reports/junit.xml", xml[:end])
        loaded = load(["reports"])
        assert (len(loaded.unreadable), loaded.results.cases) == (1, {})


def test_entities_are_refused(flaketui):
    xml = '<!DOCTYPE t [<!ENTITY a "aa">]><testsuite name="&a;"><testcase name="t"/></testsuite>'
    result = flaketui("gate", write("junit.xml", xml))
    assert (result.exit_code, "entities" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("stamp", "hour"),
    [
        ("2026-12-13T09:00:00 UTC", 9),
        ("2026-12-13T09:00:00.123 CET", 9),
        ("2026-12-13T09:00:00 GMT+02:00", 7),
        ("13 Dec 2026 09:00:00 GMT", 9),
    ],
)
def test_a_timestamp_may_name_its_zone(stamp, hour):
    [run] = load([write("junit.xml", junit(f'timestamp="{stamp}"', a="P"))]).results.runs
    assert run.time.utctimetuple()[:4] == (2026, 12, 13, hour)


@pytest.mark.parametrize(
    ("claimed", "outcome", "exit_code"), [(1, "P", 3), (1, "F", 0), (2, "F", 3)]
)
def test_a_failure_that_only_the_totals_know_of_is_not_green(flaketui, claimed, outcome, exit_code):
    write("quarantine.toml", entry("s::a"))
    write("junit.xml", junit(f'failures="{claimed}"', a=outcome, b="P"))
    assert flaketui("gate", "junit.xml").exit_code == exit_code
