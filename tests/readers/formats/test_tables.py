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
        ("id,status\n1,ok\n2,pending\n", {}, "Ignored"),
        ("id,status\n1,active\n0,gone\n", {}, "Ignored"),
        ("id,status\n1,ok\n2,failed\n", {"1": "P", "2": "F"}, "read as trials"),
        ("name,result\na,pass\n", {"a": "P"}, "read as trials"),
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


def by_variant(loaded):
    return {key[:2]: len(trials) for key, trials in loaded.results.cases.items()}


@pytest.mark.parametrize("column", ["Browser", "OS", "system", "model"])
def test_a_setting_is_a_variant_only_where_its_values_differ(column):
    header = f"case,outcome,{column},env\n"
    write("out/1.csv", header + "a,pass,x,ci\n" * 2)
    assert by_variant(load(["out"])) == {("a", ""): 2}
    write("out/2.csv", header + "a,fail,y,ci\na,pass,x,ci\n")
    assert by_variant(load(["out/2.csv"])) == {("a", "x"): 1, ("a", "y"): 1}
    assert by_variant(load(["out"])) == {("a", "x"): 3, ("a", "y"): 1}


@pytest.mark.parametrize(
    ("column", "cell", "seconds"),
    [("Time", "1.25", 1.25), ("time", "120ms", 0.12), ("duration", "00:01:01.5", 61.5)],
)
def test_a_duration_is_read_as_people_write_it(column, cell, seconds):
    [trials] = read(f"test,status,{column}\na,Passed,{cell}\n", "t.csv").results.cases.values()
    assert trials.durations[0] == pytest.approx(seconds)


def test_one_date_that_shows_the_order_settles_the_others():
    loaded = read("case,outcome,time\na,pass,01/12/2026\na,fail,20/12/2026\n", "t.csv")
    assert [(run.time.month, run.time.day) for run in loaded.results.runs] == [(12, 1), (12, 20)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("a,success,1,\na,success,0,wrong\na,error,,\na,success,,", "PFEE"),
        ("a,COMPLETED,true,\na,COMPLETED,false,\na,FAILED,,", "PFE"),
        ("a,passed,0.4,\na,failed,0.2,", "PF"),
        ("a,success,0.8,\na,failure,0.2,", "PF"),
    ],
)
def test_a_status_that_only_says_that_the_call_ended_is_no_verdict(rows, expected):
    write("out/t.csv", f"name,status,Correctness,score_comment\n{rows}\n")
    assert outcomes(load(["out"])) == {"a": expected}


def test_partial_scores_beside_such_a_status_need_a_threshold(flaketui):
    write("t.csv", "id,status,score\na,success,0.9\nb,success,0.6\n")
    thresholds = ([], ["--threshold=0.5"], ["--threshold=0.7"])
    assert [flaketui("gate", "t.csv", *each).exit_code for each in thresholds] == [2, 0, 1]


def test_a_suite_column_keeps_namesakes_apart():
    path = write("t.csv", "suite,case,outcome\nsales,returns,fail\nsupport,returns,pass\n")
    keys = {(key.suite, key.id) for key in load([path]).results.cases}
    assert keys == {("sales", "returns"), ("support", "returns")}
