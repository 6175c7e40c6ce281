import gzip

import pytest

from flaketui.readers.paths import load
from tests.readers.samples import junit, zipped
from tests.support import REAL_DATA, needs_real_data, write

RESULTS = {
    "typo.csv": "case,outcom\nb,1\n",
    "wide.tsv": "scenario\tchrome\nlogin\tFAILED\n",
    "empty.csv": "",
    "nunit.xml.gz": gzip.compress(b"<test-run/>"),
    "all.tar.gz": gzip.compress(b""),
    "sheet.xlsx": zipped({"a": "b"}),
    "nunit.xml": "<test-run/>",
    "unknown.xml": '<checks><check result="Failed"/></checks>',
    "tap.txt": "TAP version 14\nnot ok 1\n",
    "report.json": '{"tests": [{"nodeid": "a", "outcome": "failed"}]}',
    "zeroed.csv": "\0" * 100,
    "all.zip.gz": gzip.compress(zipped({"a.xml": junit(b="F")})),
    "junit.log": '> npm test\n<?xml version="1.0"?><testsuites>\n</testsuites>',
    "junit.log.gz": gzip.compress(b"> npm test\n<testsuite/>"),
    "jest": 'yarn run v1\n{"numFailedTestSuites":1,"testResults":[]}\nDone in 2s',
    "playwright.txt": '> e2e\n{\n  "config": {\n    "configFile": "a.ts"}}',
    "go.out": '[ci] go test\n{"Time":"2026-01-01T00:00:00Z","Action":"fail","Package":"p"}',
    "records.out": 'Loading\n{"case": "b", "outcome": "fail"}',
    "inner.zip": zipped({"nunit.xml": "<test-run/>"}),
}
OTHERS = {
    "cases.csv": "id,prompt\na,Will I pass the exam?\n",
    "build.log.gz": gzip.compress(b"hello"),
    "build.log": '{"status": "failed"}',
    "pytest.log": 'E   assert "<testsuite>" == ""\n    <testsuite/>\n{"level": "info"}',
    "README.md": "For example:\n<testsuite/>",
    "timings.json": '{"a": 1.5}',
    ".last-run.json": '{"status": "failed"}',
    "testng-results.xml": "<testng-results/>",
    "trace.zip": zipped({"resources/a.json": '{"status": "failed"}'}),
}


@pytest.mark.parametrize("name", RESULTS | OTHERS)
def test_the_gate_is_undecided_only_beside_a_file_that_looks_like_results(flaketui, name):
    write("out/TEST-a.xml", junit(a="P"))
    write(f"out/{name}", (RESULTS | OTHERS)[name])
    assert [name in str(each) for each in load(["out"]).unread] == [True] * (name in RESULTS)
    assert flaketui("gate", "out").exit_code == (3 if name in RESULTS else 0)
    assert flaketui("gate", "out/TEST-*.xml").exit_code == 0


@needs_real_data
def test_no_real_report_is_passed_over_in_silence():
    for path in (REAL_DATA / "formats" / "unread").iterdir():
        write(f"{path.stem}/{path.name}", path.read_bytes())
        loaded = load([path.stem])
        [in_a_folder], [named] = loaded.unread, load([str(path)]).unreadable
        for error in in_a_folder, named:
            assert path.stem.split("-")[0][:5] in error.problem.lower()
            assert "`" in str(error)


@pytest.mark.parametrize(
    ("content", "name", "way"),
    [
        ("<test-run/>", "NUnit", "--logger trx"),
        ("<assemblies/>", "xUnit.net", "--logger trx"),
        ("<testng-results/>", "TestNG", "surefire-reports"),
        ("1..1\nnot ok 1\n", "TAP", "--test-reporter=junit"),
        ('{"$report_type": "SessionStart"}\n{"outcome": "failed"}', "reportlog", "--junitxml"),
        ('{"type": "suite", "event": "started"}\n{}', "libtest", "nextest"),
        ('[{"keyword": "Fonctionnalité", "elements": []}]', "Cucumber", "junit:junit.xml"),
        ('{"stats": {"suites": 1}}', "Mocha", "--reporter xunit"),
    ],
)
def test_a_known_format_is_refused_by_name_with_the_way_out(content, name, way):
    path = write("out/report.jsonl", content)
    for [error] in load(["out"]).unread, load([path]).unreadable:
        assert name in str(error)
        assert way in str(error)
