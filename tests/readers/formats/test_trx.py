import pytest

from tests.readers.samples import outcomes, read, trials_of, trx
from tests.readers.samples import trx_result as result

CART = 'className="Shop.Cart"'


@pytest.mark.parametrize(
    ("title", "method", "name"),
    [
        ("Shop.Cart.Adds(x: 1.5)", f'{CART} name="Adds"', "Adds(x: 1.5)"),
        ("It adds up(x: 1)", f'{CART} name="Adds"', "Adds(x: 1)"),
        ("Shop.Cart.Adds", f'{CART} name="Shop.Cart.Adds"', "Adds"),
        ("Adds(1)", f'{CART} name="Adds(1)"', "Adds(1)"),
        ("One row", f'{CART} name="Adds" adapterTypeName="executor://mstestadapter/v2"', "One row"),
        ("Adds", 'className="Shop.Cart, Shop, Version=1.0.0.0" name="Adds"', "Adds"),
        ("Shop.Cart.Adds(1.5)", "", "Adds(1.5)"),
    ],
)
def test_an_id_is_that_of_the_junit_logger(title, method, name):
    assert outcomes(read(trx(result(title), method=method), "a.trx")) == {f"Shop.Cart::{name}": "P"}


def test_rows_stand_for_their_test_and_keep_their_failures():
    error = "<Message>System.IO.IOException : gone</Message><StackTrace>at A.B()</StackTrace>"
    output = f"<Output><StdOut>hi</StdOut><ErrorInfo>{error}</ErrorInfo></Output>"
    rows = result("Rows") + result("Rows", "Failed", output)
    parent = result("Rows", "Failed", f"<InnerResults>{rows}</InnerResults>")
    loaded = read(trx(parent, result("Off", "NotExecuted"), result("Slow", "Timeout")), "a.trx")
    assert list(outcomes(loaded).values()) == ["P", "F", "S", "F"]
    row = trials_of(loaded)[1]
    assert (row.case, row.output, row.duration) == ("Shop.Cart::Rows #2", "hi", 60.5)
    assert row.failure == ("System.IO.IOException", "gone", "at A.B()")


def said(text):
    info = f'<RunInfos><RunInfo outcome="Error"><Text>{text}</Text></RunInfo></RunInfos>'
    return f'<ResultSummary outcome="Failed">{info}</ResultSummary>'


@pytest.mark.parametrize(
    ("outcome", "summary", "doubt"),
    [
        ("Failed", said("The active test run was aborted."), "stopped_early"),
        ("Passed", '<ResultSummary outcome="Aborted"/>', "stopped_early"),
        ("InProgress", '<ResultSummary outcome="Completed"/>', "stopped_early"),
        ("Passed", said("Der aktive Testlauf wurde abgebrochen."), "incomplete"),
        ("Failed", '<ResultSummary><Counters total="2"/></ResultSummary>', "incomplete"),
        ("Passed", "", "incomplete"),
        ("Failed", said("[xUnit.net 00:00:00.39] Shop.Cart.A [FAIL]"), None),
    ],
)
def test_what_the_summary_shows_to_be_missing(outcome, summary, doubt):
    [run] = read(trx(result("A", outcome), summary=summary), "a.trx").results.runs
    doubts = [key for key in ("stopped_early", "incomplete") if getattr(run, key)]
    assert doubts == [doubt] * bool(doubt)


def test_a_failed_teardown_shows_beside_a_failed_test():
    summary = said("TearDown failed for test fixture Shop.Cart")
    trials = trials_of(read(trx(result("A", "Failed"), summary=summary), "a.trx"))
    assert [t.case for t in trials if t.not_a_test] == ["Shop.Cart::OneTimeTearDown"]


def test_a_failed_cleanup_is_outside_any_test():
    report = trx(result("[Test Class Cleanup Failure (Shop.Cart.A)]", "Failed"), method="")
    assert [trial.not_a_test for trial in trials_of(read(report, "a.trx"))] == [True]
