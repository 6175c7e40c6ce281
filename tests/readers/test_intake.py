import json
import os
import threading

import pytest

from flaketui.cli import reading
from flaketui.readers.paths import load
from tests.readers.samples import inspect_sample, inspect_zip, junit, outcomes, zipped
from tests.support import records, trials, write


def test_zips_of_zips_are_searched_and_nothing_is_unpacked():
    inner = zipped({"../../up.xml": junit(a="F"), "log.eval": inspect_zip(inspect_sample())})
    files = {
        "/abs.xml": junit(a="P"),
        "in.zip": inner,
        "__MACOSX/._a.xml": "junk",
        "pom.xml": "<p/>",
    }
    loaded = load([write("all", zipped(files))])
    assert (outcomes(loaded), loaded.unreadable) == ({"s::a": "PF", "t::a": "P"}, [])
    assert {run.source.parts[0] for run in loaded.results.runs} == {"all"}
    assert os.listdir() == ["all"]


def test_a_damaged_report_in_a_zip_is_named_and_the_rest_are_read():
    loaded = load([write("a.zip", zipped({"1.xml": junit(a="P"), "2.xml": junit(a="F")[:-3]}))])
    assert outcomes(loaded) == {"s::a": "P"}
    assert os.path.join("a.zip", "2.xml") in str(loaded.unreadable[0])


def test_a_report_whose_root_is_damaged_is_not_taken_for_another_kind_of_file():
    write("out/a.xml", junit(a="F").replace("<testsuite", "<tXstsuite"))
    assert len(load(["out"]).unreadable) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("coverage.json", '{"meta": {}, "files": {}}'),
        ("tsconfig.json", '{\n // strict\n "a": 1\n}'),
        ("flaketui-baseline.json", '{"flaketui": 1}'),
        ("baseline.json", '{"flaketui": 1, "cases": {\n"a": {"passes": 1}\n}}'),
        ("suite.json", '[{"id": "a", "prompt": "hi"}]'),
        ("app.jsonl", '{"level": "error"}\n{"level": "info"}\n'),
        ("phpunit.xml", "<phpunit><testsuites><testsuite></testsuite></testsuites></phpunit>"),
        ("build.log", "[INFO] hello"),
        ("app.jar", zipped({"fixture.xml": junit(a="F")})),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_what_is_not_a_result_is_passed_over(flaketui, name, content):
    records(trials(a="P"), "out/1.jsonl")
    write(f"out/{name}", content)
    assert flaketui("gate", "out", "--json", "out/own.json", "--out", "out/own.md").exit_code == 0
    assert outcomes(load(["out"])) == {"a": "P"}


def test_only_a_file_that_could_be_another_tool_s_results_is_warned_of():
    write("out/pom.xml", '<?xml version="1.0"?><project xmlns="urn:pom"></project>')
    write("out/cobertura.xml", "<coverage/>")
    write("out/package.json", '{"name": "shop"}')
    write("out/.last-run.json", '{"status": "failed"}')
    write("out/timings.xml", "<timings/>")
    assert [path.name for path in load(["out"]).passed_over] == ["timings.xml"]


def test_without_a_path_the_usual_places_are_searched(capsys):
    assert reading.default_paths() == ()
    write("logs/server.log", "hello")
    write("results.txt", "hello")
    write("core/target/surefire-reports/TEST-a.xml", junit(a="P"))
    write("test-results/a.json", json.dumps(trials(a="P")))
    found = reading.default_paths()
    assert found == ("test-results", os.path.join("core", "target", "surefire-reports"))
    assert "Found test-results (1 report), core" in capsys.readouterr().err


def test_a_long_load_says_where_it_is(monkeypatch):
    said, told = [], threading.Event()

    def slow_load(paths, scoring, on_file):
        loaded = load(paths, scoring, on_file)
        said.clear()
        told.clear()
        assert told.wait(60)
        return loaded

    monkeypatch.setattr(reading, "QUIET_SECONDS", 0)
    monkeypatch.setattr(reading, "SECONDS_BETWEEN_LINES", 0.001)
    monkeypatch.setattr(reading, "load", slow_load)
    monkeypatch.setattr(
        reading, "tell", lambda line: (said.append(line), "1:" in line and told.set())
    )
    reading.read_paths([records(trials(a="P"))])
    assert "Reading file 1: results.jsonl" in said


def test_bazel_s_later_attempts_are_retries():
    write("logs/t/test.xml", junit(a="P"))
    write("logs/t/test_attempts/attempt_1.xml", junit(a="F"))
    [trials] = load(["logs"]).results.cases.values()
    assert sorted(zip(trials.outcomes.decode(), trials.origins.decode(), strict=True)) == [
        ("F", "p"),
        ("P", "r"),
    ]
