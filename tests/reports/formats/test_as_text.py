import sys

import click
from rich.cells import cell_len

from flaketui.model.words import some_of
from flaketui.reports.formats.as_text import as_text
from flaketui.reports.view.report import Report
from tests.support import case, records, workspace

LONG = "services.payments.tests.test_checkout.TestPaymentFlow::test_retries_the_card_"


def test_in_a_terminal_no_row_is_wider_than_it_and_no_id_is_cut(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    rows = case("short", "PF", message="a message that is too long for the line") + case(
        LONG[5:], "PF"
    )
    table = click.unstyle(as_text(Report.of(workspace(rows)))).split("\n\n")[2].splitlines()
    assert max(map(cell_len, table)) <= 80
    names = "".join(line[3 : table[1].index("passed")].strip() for line in table[2:])
    assert names.startswith(f"{LONG[5:]}short↳ a message")
    assert len({line.index("1/2") for line in table if "1/2" in line}) == 1


def test_long_names_keep_what_tells_them_apart():
    assert some_of([f"{LONG * 2}1", f"{LONG * 2}2"]).count("card_1, ") == 1


def test_a_failure_outside_any_test_is_not_offered_reruns_or_quarantine(flaketui, report):
    path = records(case("import", "F", not_a_test=True))
    assert report(path)["cases"][0]["cause"] == "defect"
    assert "quarantine noise" not in flaketui("gate", path).stdout
