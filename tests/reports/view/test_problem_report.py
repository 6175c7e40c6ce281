import json
from pathlib import Path

import pytest

from flaketui.gate.commands import Commands
from tests.support import baseline, case, history, records, scored, write


def failure(name, message, **fields):
    return case(name, "F", message=message, **fields)


OUTAGE = [
    *(failure(f"a{n}::t", f"ConnectionRefusedError: port {5000 + n}")[0] for n in range(150)),
    *failure("z::total", "assert 3 == 4", trace='  File "/ci/shop/cart.py", line 7, in total'),
    *failure("z::tax", "KeyError: 'vat'"),
]


@pytest.mark.parametrize("command", ["report", "gate"])
@pytest.mark.parametrize("options", [[], ["--out", "-"]])
def test_an_outage_hides_no_other_problem_and_all_lists_the_rest(flaketui, command, options):
    printed = flaketui(command, records(OUTAGE), *options).stdout
    order = [printed.index(said) for said in ("ConnectionRefused", "assert 3 == 4", "KeyError")]
    assert order[0] == min(order)
    for said in ("150 tests", "at ci/shop/cart.py", "z::total", "z::tax", " more"):
        assert said in printed
    assert len(printed.splitlines()) < 50
    assert f"flaketui {command} results.jsonl --all" in printed

    everything = flaketui(command, "results.jsonl", "--all", *options).stdout
    assert all(row["case"] in everything for row in OUTAGE)
    assert "--all" not in everything


def test_the_json_has_every_failing_case_in_a_problem(report):
    document = report(records(OUTAGE + case("silent", "FP", file="a.py") + case("down", "E")))
    assert [(len(each["cases"]), each["failures"]) for each in document["problems"]] == [
        (150, 150),
        *[(1, 1)] * 4,
    ]
    assert len({each["signature"] for each in document["problems"]}) == 5
    by_id = {each["id"]: each for each in document["cases"]}
    assert by_id["z::tax"]["failure_messages"] == ["KeyError: 'vat'"]
    assert by_id["silent"]["file"] == "a.py"


def test_a_rarer_problem_of_a_red_case_is_named_beside_it(flaketui):
    rows = case("a", "FFF", message="OSError: disk full") + failure("a", "KeyError: 'hat'")
    assert "Also: KeyError: 'hat'" in flaketui("gate", records(rows)).stdout


def test_a_case_that_said_something_else_than_its_problems_title_is_quoted(flaketui):
    trace = '  File "db.py", line 7, in get'
    rows = [failure(key, f"KeyError: '{key}'", trace=trace)[0] for key in ("hat", "cap")]
    printed = flaketui("gate", records(rows)).stdout
    assert (printed.count("▸"), "'hat'" in printed, "'cap'" in printed) == (1, True, True)


def test_the_gate_leaves_out_an_old_outage(flaketui):
    def nights(outcomes):
        return records([row for n in range(20) for row in history(f"t{n}", outcomes)])

    assert "outage" not in flaketui("gate", nights("PPPPFPPPP")).stdout
    assert "outage" in flaketui("report", "results.jsonl").stdout
    assert "outage" in flaketui("gate", nights("PFPPPPPPPPPPPF")).stdout


def test_a_red_ruling_begins_with_what_changed(flaketui):
    filler = "Answer from the documents alone. " * 9
    then, now = (f"{filler}Be {word}. {filler}" for word in ("thorough", "brief"))
    baseline(fell=(10, 10, {"model": "s-1"}), rose=(0, 10))
    stored = json.loads(Path("flaketui-baseline.json").read_text())
    write("flaketui-baseline.json", json.dumps(stored | {"promptings": [{"system": then}]}))
    header = {"flaketui": 2, "prompting": {"system": now}}
    path = records([header, *scored("fell", 0, model="s-2"), *scored("rose", 10)])

    _, _, changed, before, after, better = flaketui("gate", path).stdout.splitlines()[:6]
    assert changed == "Changed since the baseline: system prompt, model s-1 → s-2"
    assert ("Be thorough." in before, "Be brief." in after, len(before) < 90) == (True, True, True)
    assert better == "Got better: rose (0/10 → 10/10)"
    assert json.loads(flaketui("gate", path, "--json", "-").stdout)["changes"] == [
        {"kind": "prompt", "before": then, "after": now},
        {"kind": "model", "before": "s-1", "after": "s-2"},
    ]


def test_a_long_history_fits_two_screens_and_counts_the_rest(flaketui):
    words = ("disk", "port", "lock", "user", "host", "pipe", "heap", "cart", "salt", "menu")
    rows = [
        row
        for n in range(60)
        for row in history(f"t{n}", "PFPPF" if n % 2 else "FPPFP", message=f"no {words[n % 10]}")
    ]
    lines = flaketui("report", records(rows)).stdout.splitlines()
    assert len(lines) <= 50
    assert {"Problems (10)", "    and 4 more", "Flaky (60)", "    and 52 more"} <= set(lines)
    assert "".join(lines).count("seen in the latest build") == 5
    assert "sampling" not in "".join(lines)


def test_cases_that_share_a_cause_are_not_given_one_case_s_rate(flaketui):
    said = flaketui("report", records(case("a", "PFFF") + case("b", "PPFP"))).stdout
    assert "unknown (a, b): Each fails some of its trials" in said
    assert "(a): It failed 75%" in flaketui("report", records(case("a", "PFFF"))).stdout


def test_a_cause_does_not_count_the_few_cases_that_are_listed(flaketui):
    rows = [row for number in range(50) for row in case(f"t{number:02}", "FFF")]
    assert "defect (such as t00, t01): None of them has" in flaketui("report", records(rows)).stdout


def test_hints_about_the_latest_run_leave_out_its_path():
    commands = Commands(("/a/long/path/run.jsonl",), is_latest_run=True)
    assert (commands.gate_all(), commands.show()) == ("flaketui report --all", "flaketui show CASE")
