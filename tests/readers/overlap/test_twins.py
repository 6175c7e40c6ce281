import json
from pathlib import Path

import pytest

from flaketui.readers.paths import load, load_files
from tests.readers.samples import jest, jest_test, outcomes
from tests.support import write

OWN = {"a.js::flaky": "FP", "a.js::fine": "P"}


def both(name="junit.xml", classname="a.js", minute="00", time="0.005", inner="", more=""):
    tests = [jest_test("flaky", invocations=2), jest_test("fine")]
    write("out/report.json", json.dumps(jest({"a.js": tests})))
    write(
        f"out/{name}",
        f'<testsuite timestamp="2027-01-15T08:{minute}:00">'
        f'<testcase classname="{classname or "flaky"}" name="flaky" time="0.005"/>'
        f'<testcase classname="{classname or "fine"}" name="fine" time="{time}">{inner}</testcase>'
        f"{more}</testsuite>",
    )


@pytest.mark.parametrize("given", [{}, {"name": "z.xml"}, {"classname": None}])
def test_one_run_in_two_formats_counts_once(given):
    both(**given)
    assert outcomes(load(["out"])) == outcomes(load_files(list(Path("out").iterdir()))) == OWN


def test_what_only_the_other_format_shows_is_kept():
    both(more='<testcase classname="a.js" name="hook"><failure/></testcase>')
    assert outcomes(load(["out"])) == OWN | {"a.js::hook": "F"}


@pytest.mark.parametrize(
    "given", [{"minute": "05"}, {"time": "0.009"}, {"inner": "<failure/>"}, {"classname": "b.js"}]
)
def test_another_run_is_not_taken_for_it(given):
    both(**given)
    assert load(["out"]).results.trials == 5


def test_a_run_has_one_twin_and_only_under_its_own_label():
    both("1.xml", time="0.0051")
    assert load(["a=out/1.xml", "b=out/report.json"]).results.trials == 5
    both("2.xml")
    assert load(["out"]).results.trials == 5
