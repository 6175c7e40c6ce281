import json

import pytest
from scipy.stats import binomtest

from flaketui.analysis.stats.agreement import Confusion
from tests.support import REAL_DATA, needs_real_data, records, write


def labels(both_pass=0, only_human=0, only_judge=0, both_fail=0):
    pairs = (
        [(True, True)] * both_pass
        + [(True, False)] * only_human
        + [(False, True)] * only_judge
        + [(False, False)] * both_fail
    )
    rows = [{"id": n, "human": human, "judge": judge} for n, (human, judge) in enumerate(pairs)]
    return records(rows, "labels.jsonl")


@pytest.fixture
def calibrated(flaketui):
    return lambda file: json.loads(flaketui("judge", "calibrate", str(file), "--json", "-").stdout)


@needs_real_data
def test_the_published_agreement_and_kappa(calibrated):
    expected = json.loads((REAL_DATA / "judges" / "expected.json").read_text())
    assert len(expected) == 3
    for name, figures in expected.items():
        found = calibrated(REAL_DATA / "judges" / name)
        assert {key: found[key] for key in figures} == pytest.approx(figures, abs=1e-6)


def test_agreement_kappa_table_and_disagreements(flaketui, calibrated):
    found = calibrated(labels(20, 5, 10, 15))
    assert (found["agreement"], found["kappa"], found["ci95"]) == (0.7, 0.4, [0.5625, 0.809])
    assert list(found["confusion"].values()) == [20, 5, 10, 15]
    assert [each["id"] for each in found["disagreements"]] == list(map(str, range(20, 35)))
    said = flaketui("judge", "calibrate", "labels.jsonl").stdout
    assert "It passes 10 of 25 bad outputs and fails 5 of 25 good ones." in said
    assert "Do not trust a change in pass rate of under 60 points" in said
    assert "10 points shows as about 4.0" in said


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        ((95, 0, 5, 0), "do not show that it beats chance"),
        ((2, 20, 20, 2), "worse than chance"),
        ((50, 0, 0, 0), "should fail too"),
    ],
)
def test_high_agreement_alone_earns_no_trust(flaketui, calibrated, cells, why):
    assert why in flaketui("judge", "calibrate", labels(*cells)).stdout
    assert calibrated("labels.jsonl")["smallest_swing"] is None


def test_one_verdict_throughout_has_no_kappa(flaketui):
    assert "There is no kappa" in flaketui("judge", "calibrate", labels(5)).stdout


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ((199, 0, 0, 1), "80% of bad outputs"),
        ((1, 0, 0, 199), "80% of good outputs"),
        ((195, 0, 2, 3), "77% of bad outputs"),
    ],
)
def test_a_rare_class_bounds_the_trust(flaketui, calibrated, cells, said):
    text = flaketui("judge", "calibrate", labels(*cells)).stdout
    assert (said in text, "label more of those" in text) == (True, True)
    assert calibrated("labels.jsonl")["smallest_swing"] > 0.75


def test_excel_s_own_encoding_serves_until_a_text_is_to_be_judged(flaketui, calibrated):
    table = "id,human,judge,output\na,pass,fail,café\nb,fail,fail,y\n"
    found = calibrated(write("labels.csv", table.encode("cp1252")))
    assert (found["items"], found["disagreements"][0]["output"]) == (2, "café")
    assert "CSV UTF-8" in flaketui("judge", "calibrate", "labels.csv", "--judge", "m:f").stderr


def test_a_spreadsheet_with_a_title_and_rows_yet_to_label(calibrated):
    table = "\ufeffID;Human;Judge;Note\r\na;PASS;yes;\r\nb;0;TRUE;hm\r\n;;;\r\nc;;fail;\r\n"
    found = calibrated(write("labels.csv", table.replace("ID;", "My labels;;;\r\nID;")))
    assert (found["items"], found["agreement"]) == (2, 0.5)
    assert "1 row" in found["warnings"][0]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.jsonl", '{"id": "a", "human": "maybe"}', 'line 1: human cannot be "maybe"'),
        ("a.jsonl", '{"id": "a", "human": true, "judge": 0.7}', "judge cannot be 0.7"),
        ("a.jsonl", '{"id": "a"}\n{"id": "a"}', "line 2: line 1 has the same id"),
        ("a.json", '[{"human": true}]', 'item 1: it needs an "id"'),
        ("a.jsonl", "", "no rows"),
        ("a.xlsx", b"PK\x03\x04\x14\x00\xff", "Save it as CSV"),
        ("a.csv", "name,label\na,1", '"id" and "human"'),
    ],
)
def test_a_bad_row_is_named(flaketui, name, text, said):
    result = flaketui("judge", "calibrate", write(name, text))
    assert (result.exit_code, said in result.stderr) == (2, True)


@pytest.mark.parametrize(("one", "other"), [(0, 6), (3, 3), (2, 11), (40, 25)])
def test_the_paired_test_is_the_exact_binomial(one, other):
    expected = binomtest(one, one + other).pvalue
    assert Confusion(9, one, other, 4).p_value == pytest.approx(expected)
