import json

import pytest

from flaketui.readers.paths import load
from tests.readers.samples import evidence, outcomes, read
from tests.support import case, write

CLEAN = "case,outcome,output\ncafé,pass,a\ncafé,fail,b\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n", ",,\n")),
        *(CLEAN.encode(codec) for codec in ("utf-8-sig", "utf-16", "cp1252")),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        f"```csv\n{CLEAN}```\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Results of the "nightly run,,\n\n' + CLEAN,
        CLEAN.replace("case,outcome", '"Test Name", STATUS '),
        CLEAN.replace("pass", "TRUE").replace("fail", "no"),
        CLEAN.replace("pass", "1").replace("fail", "0.0"),
        CLEAN.replace("a\n", "a\ncase,outcome,output\n"),
        "id,output,outcome,case\n1,a,Passed,café\n2,b,Failed,café",
        json.dumps(case("café", "P", output="a") + case("café", "F", output="b"), indent=1),
    ],
)
def test_a_table_means_the_same_however_it_was_saved(saved):
    loaded = read(saved, "results.csv")
    assert outcomes(loaded) == {"café": "PF"}
    assert [each.output for each in evidence(loaded)] == ["a", "b"]


def test_other_columns_are_kept_and_text_stays_text():
    table = 'case;outcome;duration;variant;time;output\n007;ok;1,5;mac;2026-12-01;"x;\n""y"""\n'
    loaded = read(table, "t.csv")
    [trials] = loaded.results.cases.values()
    assert (trials.key, trials.durations[0]) == (("007", "mac", ""), 1.5)
    assert (evidence(loaded)[0].output, loaded.results.runs[0].time.day) == ('x;\n"y"', 1)


@pytest.mark.parametrize("number", ["1200.5", "1200,5", "1,200.5", "1.200,5", "1\xa0200,5"])
def test_a_number_with_one_meaning_is_read(number):
    [trials] = read(f"case;outcome;duration\na;pass;{number}", "t.csv").results.cases.values()
    assert trials.durations[0] == 1200.5


def test_a_suite_column_keeps_equal_names_apart():
    loaded = read("suite,name,status\na,t,pass\nb,t,fail\n", "t.csv")
    assert outcomes(loaded) == {"a::t": "P", "b::t": "F"}


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("case,outcome\na,pass\nb,maybe\n", 'line 3: outcome cannot be "maybe"'),
        ("case,outcome\na,\n", "line 2: the outcome is empty"),
        ("case,outcome\na,b,pass\n", "line 2: this row has 3 cells"),
        ('case,outcome,output\na,pass,"x\nb,fail,y\n', "line 2: its quotes"),
        ("case,result,status\na,pass,fail\n", "several columns could be the outcome"),
        ("case,result,result 2,result 3\na,pass,fail,fail\n", "one row for each trial"),
        ("case,outcome,outcome.1\na,pass,fail\n", "outcome, outcome1"),
        (
            'case,outcome,output\na,pass,"x\nb,fail,y\nc,pass,5"\n',
            "line 2: a quote here runs on to line 4",
        ),
        ('case;output;outcome\na;x;1\nb;"y;0\nc;z";1\n', "line 3: a quote here runs on to line 4"),
        ('case,outcome\n"a,fail\nb",pass\n', "line 2: a quote here"),
        ("case,outcome,time\na,pass,46381.5\n", 'name it "duration"'),
        ('[{"case": "a", "outcome": "pass", "time": 46381}]', 'name it "duration"'),
        ("case,passed,failed\na,1,9\n", "counts of trials"),
        ("case,outcome\na,1\nTotal,1\n", "line 3: this looks like a row of totals"),
        ("case,outcome,time\na,pass,01/02/2026\n", "ISO 8601"),
        ('case,outcome,duration\na,pass,"1,234"\n', "thousands"),
        ("a,pass\nb,fail\n", "header row"),
        ("q,[gpt] prompt\nhi,[PASS] hello\n", "results.json"),
        ('[{"case": "a", "outcome": "pass"}, {"case": "b"}]', 'item 2: "outcome" is missing'),
    ],
)
def test_what_is_ambiguous_gets_its_cause(flaketui, table, said):
    result = flaketui("gate", write("t.csv", table))
    assert result.exit_code == 2
    assert said in result.stderr


def test_tables_about_other_things_are_passed_over():
    write("out/users.csv", "name,status\nann,active\n")
    write("out/summary.md", "| Case | Outcome |\n|---|---|\n| a | pass |\n")
    loaded = load(["out"])
    assert (loaded.unreadable, loaded.results.cases) == ([], {})


def test_a_cell_may_hold_lines_with_separators():
    output = "Hm.\nWell, yes, it is\nThey pass, fail, skip, or hang"
    loaded = read(f'case,outcome,output\na,pass,"{output}"\nb,fail,y\n', "t.csv")
    assert (outcomes(loaded), evidence(loaded)[0].output) == ({"a": "P", "b": "F"}, output)


@pytest.mark.parametrize(
    ("table", "expected", "said"),
    [
        ("id,status\n1,ok\n2,pending\n", {}, "Passed over"),
        ("id,status\n1,active\n0,gone\n", {}, "Passed over"),
        ("id,status\n1,ok\n2,failed\n", {"1": "P", "2": "F"}, "Read as trials"),
        ("name,result\na,pass\n", {"a": "P"}, "Read as trials"),
        ("test,status\na,ok\n", {"a": "P"}, ""),
    ],
)
def test_a_table_that_could_be_about_anything_adds_no_pass_in_silence(table, expected, said):
    write("out/t.csv", table)
    write("out/sure.csv", "case,outcome\nsure,pass\n")
    loaded = load(["out"])
    assert outcomes(loaded) == expected | {"sure": "P"}
    assert [said in warning for warning in loaded.warnings] == [True] * bool(said)


def test_such_a_table_is_read_when_it_is_named():
    loaded = read("id,status\n1,ok\n", "t.csv")
    assert (outcomes(loaded), loaded.warnings) == ({"1": "P"}, [])


def test_a_column_of_legs_gets_a_hint_only_where_it_would_part_a_case():
    table = "case,outcome,OS\na,pass,mac\nb,fail,pc\n"
    assert read(table, "t.csv").warnings == []
    [warning] = read(table + "a,fail,pc\n", "t.csv").warnings
    assert 'different "os" are pooled' in warning
    assert '"variant"' in warning
