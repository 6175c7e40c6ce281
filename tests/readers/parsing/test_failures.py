import pytest

from flaketui.readers.parsing.failures import parse_failure
from tests.readers.samples import ctrf, read

PYTEST = """\
    def test_pay():
        try:
>           connect(timeout=5)  # ECONNRESET
E           ConnectionResetError: peer left

test_pay.py:3: ConnectionResetError

The above exception was the direct cause of the following exception:

>       raise shop.PayError("no answer")
E       shop.PayError: no answer

test_pay.py:5: PayError"""
PYTHON = """\
Traceback (most recent call last):
  File "a.py", line 3, in test
    connect()  # ECONNRESET
KeyError: 'db'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "a.py", line 5, in test
    self.fail()
    ^^^^^^^^^^^
AssertionError: 1 != 2
- 1
"""
GROUP = """\
  + Exception Group Traceback (most recent call last):
  |   File "a.py", line 7, in test
  |     connect()  # ECONNRESET
  | ExceptionGroup: many
  +-+---------------- 1 ----------------
    | OSError: full
    +------------------------------------"""
JAVA = """\
shop.PayException: no answer
\tat shop.Pay.retryOnECONNRESET(Pay.java:3)
Caused by: java.net.SocketException: reset
\tat java.base/sun.nio.Net.poll(Native Method)"""
PLAYWRIGHT = """\
  [webkit] › a.spec.js:2:1 › survives ECONNRESET ───

    TimeoutError: click took too long

      1 | retry('ECONNRESET');
    > 2 | await page.click('a');
        |            ^"""


@pytest.mark.parametrize(
    ("given", "type", "message"),
    [
        ((PYTEST,), "shop.PayError", "no answer\nCaused by: ConnectionResetError: peer left"),
        (
            (">   assert a == 2\nE   assert 1 == 2", "assert 1 == 2"),
            "AssertionError",
            "assert 1 == 2",
        ),
        (("", 'failed on setup with "OSError: full"'), "OSError", "full"),
        (('E     File "a.py", line 1\nE       (\nE   SyntaxError: open',), "SyntaxError", "open"),
        ((PYTHON,), "AssertionError", "1 != 2\n- 1\nCaused by: KeyError: 'db'"),
        ((GROUP,), "ExceptionGroup", "many\nCaused by: OSError: full"),
        ((JAVA,), "shop.PayException", "no answer\nCaused by: java.net.SocketException: reset"),
        ((PLAYWRIGHT, "click took too long"), "TimeoutError", "click took too long"),
        (("TypeError: no\n    at f (/r/a.js:1:2)",), "TypeError", "no"),
        (("Error: no\n \u276f a.test.ts:2:1", "no", "Error"), "Error", "no"),
        (("Failure/Error: f(x)\n\n  got 1\n./a.rb:7:in `f'", "got 1", "A::B"), "A::B", "got 1"),
        (("   at Shop.Tests.Pay() in a.cs:line 3", "no", "failure"), None, "no"),
        (
            ("refused by\nlocalhost:5432", "test failure"),
            None,
            "test failure\nrefused by\nlocalhost:5432",
        ),
        (("Note: it was slow",), None, "Note: it was slow"),
        (("", ""), None, None),
    ],
)
def test_a_message_is_what_the_failure_and_its_causes_said(given, type, message):
    assert parse_failure(*given)[:2] == (type, message)


def test_junit_and_ctrf_keep_the_whole_text_as_the_trace():
    xml = f'<testsuite><testcase name="t"><error>{JAVA}</error></testcase></testsuite>'
    for report in (xml, ctrf({"name": "t", "status": "failed", "trace": JAVA})):
        [case] = read(report).results.cases.values()
        assert (case.failure(0).type, case.failure(0).trace) == ("shop.PayException", JAVA)


def test_long_text_without_frames_is_kept_whole():
    for filler in (" ", "a", "a.", "E   \n", '  File "\n', " › ", "\n", "1"):
        text = f"said {filler * 100_000}."
        assert "." in parse_failure(text).message
