"""Cut, changed and oversized files."""

import json
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.fileio import limits
from flaketui.readers.paths import load
from tests.readers import samples
from tests.readers.samples import junit, zipped
from tests.support import trials, write

DOCUMENTS = {
    "ctrf.json": samples.ctrf({"name": "é", "status": "passed", "duration": 1, "retries": 0}),
    "promptfoo.json": samples.promptfoo(samples.promptfoo_row()),
    "inspect.json": samples.inspect_log(samples.inspect_sample()),
    "pydantic.json": {"name": "ask", "cases": [samples.pydantic_case()]},
    "deepeval.json": samples.deepeval(samples.deepeval_case()),
    "flakelens.json": samples.flakelens(),
    "jest.json": samples.jest({"a.test.js": [samples.jest_test("a")]}),
    "playwright.json": samples.playwright(samples.playwright_spec("a", "passed")),
    "array.json": trials(a="PP"),
}
WHOLE = {
    **{name: json.dumps(value, ensure_ascii=False).encode() for name, value in DOCUMENTS.items()},
    "indented.json": json.dumps(DOCUMENTS["ctrf.json"], indent=1).encode(),
    "junit.xml": junit(a="PP").encode(),
    "run.trx": samples.trx(samples.trx_result("a")).encode(),
    "log.eval": samples.inspect_zip(samples.inspect_sample(), method=samples.ZSTANDARD),
    "nested.zip": zipped(
        {"1.zip": zipped({"1.xml": junit(a="P")}), "2.xml": junit(b="P")}, samples.STORED
    ),
}
BY_LINE = {
    "table.csv": b'case,outcome,output,duration\na,pass,"x, y",0.5\n',
    "go.jsonl": samples.go("run TestA", "fail TestA", "fail").encode(),
    "samples_t.jsonl": json.dumps(samples.lm_eval_line(0, acc=1)).encode(),
    "promptfoo.jsonl": (json.dumps(samples.promptfoo_row()) + "\n").encode() * 2,
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_report_cut_at_any_byte_is_named_as_damaged_even_inside_a_folder(flaketui, name):
    assert flaketui("gate", write(f"out/{name}", WHOLE[name])).exit_code == 0
    for end in range(len(WHOLE[name])):
        write(f"out/{name}", WHOLE[name][:end])
        loaded = load(["out"])
        assert (len(loaded.unreadable), loaded.results.cases) == (1, {}), end


@pytest.mark.parametrize("name", WHOLE | BY_LINE)
@given(data=st.data())
def test_changed_bytes_give_trials_or_our_own_error(name, data):
    whole = (WHOLE | BY_LINE)[name]
    at, dropped = data.draw(st.integers(0, len(whole))), data.draw(st.sampled_from([1, 1, 1, 9999]))
    junk = data.draw(st.binary(max_size=2))
    loaded = load([write(name, whole[:at] + junk + whole[at + dropped :])])
    assert loaded.results.cases or loaded.warnings


def with_each_value_replaced(value, odd):
    yield odd
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: each} for each in with_each_value_replaced(inner, odd))
    elif isinstance(value, list):
        yield from (
            [each, *value[1:]]
            for first in value[:1]
            for each in with_each_value_replaced(first, odd)
        )


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_value_of_the_wrong_type_gives_trials_or_our_own_error(name):
    for odd in (None, "", -1, 10**400, [[]], {"a": {}}):
        for document in with_each_value_replaced(DOCUMENTS[name], odd):
            loaded = load([write(name, json.dumps(document))])
            assert loaded.results.cases or loaded.warnings


def nested_zips(depth):
    return zipped({"a.zip": nested_zips(depth - 1)} if depth > 1 else {"a.xml": junit(a="P")})


LAUGHS = '<!DOCTYPE t [<!ENTITY a "aa">]><testsuite name="&a;"><testcase name="t"/></testsuite>'


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.xml", f"<!-- <testsuite {' ' * 70_000} -->{LAUGHS}", "entities"),
        ("a.xml", LAUGHS.encode("utf-16"), "entities"),
        ("a.xml", "\n<?xml version='1.0'?>" + LAUGHS, "entities"),
        ("a.xml", "<testsuite>" * 5000 + "</testsuite>" * 5000, "limit of 200"),
        ("a.json", '{"evalId": ' + "[" * 100_000, "too deep"),
        ("a.json", json.dumps(samples.flakelens(runs=10**12)), "1,000,000 trials"),
        ("a.zip", nested_zips(limits.ARCHIVE_DEPTH + 1), "limit of 5"),
        ("a.zip", zipped({"a.xml": junit(a="P")}, zipfile.ZIP_BZIP2), "deflate"),
    ],
    ids=range(8),
)
def test_past_a_limit_the_refusal_says_which(flaketui, name, content, said):
    result = flaketui("gate", write(name, content))
    assert (result.exit_code, said in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", "<testsuite>" + "<a/>" * 11 + "</testsuite>"),
        ("a.jsonl", ('{"case": "a", "outcome": "pass"}' + "\n" * 7) * 2),
        ("a.csv", "case,outcome" + "\n" * 12),
    ],
)
def test_filler_is_limited_too(flaketui, monkeypatch, name, content):
    monkeypatch.setattr(limits, "XML_ELEMENTS", 10)
    monkeypatch.setattr(limits, "BLANK_LINES", 10)
    result = flaketui("gate", write(name, content))
    assert (result.exit_code, "limit of 10 " in result.stderr) == (2, True)


def test_what_is_at_a_limit_or_only_quotes_a_doctype_is_read(flaketui):
    quoted = junit(a="P").replace("</testcase>", f"<![CDATA[{LAUGHS}]]></testcase>")
    paths = write("a.zip", nested_zips(limits.ARCHIVE_DEPTH)), write("a.xml", quoted)
    assert flaketui("gate", *paths).exit_code == 0


def test_zips_inside_a_zip_share_its_allowance(flaketui, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 250_000)
    inner = zipped({"a.xml": junit(a="P") + " " * 100_000})
    assert flaketui("gate", write("a.zip", zipped({"1.zip": inner}))).exit_code == 0
    result = flaketui("gate", write("a.zip", zipped({f"{n}.zip": inner for n in range(3)})))
    assert (result.exit_code, "expands past the limit" in result.stderr) == (2, True)


needs_a_cap = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")


def under_a_cap(name, mebibytes):
    capped = ["sh", "-c", f'ulimit -v {mebibytes * 1024}; exec "$@"', "sh", sys.executable]
    return subprocess.run([*capped, "-m", "flaketui", "gate", name], capture_output=True, text=True)


@needs_a_cap
@pytest.mark.parametrize("name", ["big.xml", "big.zip"])
def test_a_huge_report_is_refused_under_a_memory_cap(name):
    with open("big.xml", "wb") as file:
        file.write(b"<testsuite>")
        file.truncate(2 << 30)
    with (
        samples.zipfile.ZipFile("big.zip", "w", samples.ZSTANDARD) as archive,
        archive.open("a.xml", "w") as member,
    ):
        member.write(b"<testsuite>")
        for _ in range(limits.DOCUMENT_BYTES // limits.MIB):
            member.write(bytes(limits.MIB))
    result = under_a_cap(name, 1024)
    assert (result.returncode, "limit of 256 MiB" in result.stderr) == (2, True)


@needs_a_cap
def test_running_out_of_memory_within_the_limits_is_a_refusal_too():
    write(
        "big.xml", "<testsuite>" + '<testcase name="aa" time="1.5"/>' * 1_000_000 + "</testsuite>"
    )
    result = under_a_cap("big.xml", 300)
    assert (result.returncode, "the available memory" in result.stderr) == (2, True)
