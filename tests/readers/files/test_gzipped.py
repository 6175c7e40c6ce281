import gzip
from pathlib import Path

import pytest

from flaketui.fileio import limits
from tests.support import records, trials, write

FILES = {
    "r.jsonl": b'{"case": "a", "outcome": "fail", "message": "boom"}\n',
    "r.xml": b'<testsuite><testcase name="a"><failure message="boom"/></testcase></testsuite>',
    "r.csv": b"case,outcome,message\na,fail,boom\n",
}


@pytest.mark.parametrize("name", FILES)
def test_a_gzipped_file_in_a_folder_reads_as_the_plain_one(name, report):
    write(f"packed/{name}.gz", gzip.compress(FILES[name]))
    write("packed/build.log.gz", gzip.compress(b"compiling\n"))
    packed = report("packed")
    assert packed["cases"] == report(write(name, FILES[name]))["cases"]
    assert (packed["summary"]["failed"], packed["warnings"]) == (1, [])


def test_a_file_that_is_cut_short_is_refused_by_name(flaketui):
    write("r.jsonl.gz", gzip.compress(FILES["r.jsonl"])[:-9])
    result = flaketui("gate", "r.jsonl.gz")
    assert result.exit_code == 2
    assert "r.jsonl.gz: the gzip file is damaged or cut short" in result.stderr


def test_the_limit_on_size_holds_for_what_it_expands_to(flaketui, monkeypatch):
    write("r.jsonl.gz", gzip.compress(Path(records(trials(a="P" * 5000))).read_bytes()))
    assert flaketui("gate", "r.jsonl.gz").exit_code == 0
    monkeypatch.setattr(limits, "LINES_BYTES", 10_000)
    assert Path("r.jsonl.gz").stat().st_size < limits.LINES_BYTES
    assert flaketui("gate", "r.jsonl.gz").exit_code == 2
