import pytest

from tests.readers.formats.junit.samples import case
from tests.readers.samples import evidence, read
from tests.support import entry, write

GO = '<properties><property name="go.version" value="go1.26"/></properties>'


def package(**logs):
    """Each test has the lines that it logged as it failed, or None if it passed."""
    body = ""
    for name, log in logs.items():
        name = name.replace("_", "/")
        failure = (
            f'<failure message="Failed">=== RUN   {name}\n{log}--- FAIL: {name} (0s)</failure>'
        )
        body += case("x/shop", name, "" if log is None else failure)
    return f'<testsuite name="x/shop">{GO}{body}</testsuite>'


@pytest.mark.parametrize(
    ("logs", "exit_code"),
    [
        ({"Pay": "", "Pay_card": "", "Pay_card_visa": "a.go:5: slow\n"}, 0),
        ({"Pay": "a.go:9: its own\n", "Pay_card": "", "Pay_card_visa": "a.go:5: slow\n"}, 1),
        ({"Pay": "", "Pay_cash": "a.go:7: no\n", "Pay_card_visa": "a.go:5: slow\n"}, 1),
        ({"Pay": "", "Pay_card_visa": None}, 1),
    ],
)
def test_a_parent_that_failed_only_through_a_quarantined_subtest_is_excused(
    flaketui, logs, exit_code
):
    write("quarantine.toml", entry("x/shop::Pay/card/visa"))
    write("junit.xml", package(Other=None, **logs))
    assert flaketui("gate", "junit.xml", "--junit", "summary.xml").exit_code == exit_code
    assert flaketui("gate", "summary.xml").exit_code == exit_code


@pytest.mark.parametrize(
    "log",
    [
        "testing.go:1: test executed panic(nil) or runtime.Goexit\n",
        "panic: no\n\ngoroutine 7 [running]:\ntesting.tRunner()\n",
        "panic: test timed out after 10m0s\n\ngoroutine 9 [running]:\ntesting.(*M).startAlarm()\n",
    ],
)
def test_a_quarantined_test_that_ended_the_others_is_not_green(flaketui, log):
    write("quarantine.toml", entry("x/shop::Pay"))
    assert flaketui("gate", write("junit.xml", package(Other=None, Pay=log))).exit_code == 3


def test_the_message_is_what_the_test_logged():
    assert evidence(read(package(Pay="    a.go:5: slow\n")))[0].message == "a.go:5: slow"
