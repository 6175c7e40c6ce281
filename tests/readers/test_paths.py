import os

import pytest

from tests.support import case, records, trials, write


def counts(document):
    return {
        (each["id"], each["variant"]): (each["passes"], each["failures"])
        for each in document["cases"]
    }


def test_files_folders_and_globs_are_read_and_each_file_counts_once(report):
    records(trials(a="P"), "out/1.jsonl")
    records(trials(a="F"), "out/deep/2.data")
    for paths in (["out"], ["out/**/*"], ["out/1.jsonl", "./out", "out/*.jsonl"]):
        assert counts(report(*paths)) == {("a", None): (1, 1)}


@pytest.mark.skipif(os.name == "nt", reason="links are POSIX's")
def test_links_neither_loop_nor_count_twice(report):
    records(trials(a="P"), "out/1.jsonl")
    os.symlink(".", "out/again")
    os.symlink("1.jsonl", "out/2.jsonl")
    assert counts(report("out")) == {("a", None): (1, 0)}


def test_a_label_makes_a_variant_with_its_own_verdict(report):
    records(trials(a="PP"), "linux/1.jsonl")
    records(case("a", "FF", variant="edge"), "win.jsonl")
    document = report("linux=linux", "win=win.jsonl")
    assert counts(document) == {("a", "linux"): (2, 0), ("a", "win/edge"): (0, 2)}
    assert document["summary"]["flaky"] == 0


def test_a_real_name_wins_over_a_label_or_a_glob(report):
    assert counts(report(records(trials(a="P"), "seed=1[x].jsonl"))) == {("a", None): (1, 0)}


def test_other_files_in_a_folder_are_passed_over(flaketui, report):
    records(trials(a="P"), "out/1.jsonl")
    write("out/pom.xml", "<project/>")
    write("out/timings.xml", "<timings/>")
    write("out/log.txt", "hello")
    flaketui("report", "out", "--json", "out/report.json")
    [warning] = report("out")["warnings"]
    assert ("1 file" in warning, "timings.xml" in warning) == (True, True)
    assert flaketui("gate", "out").exit_code == 0


def test_a_report_without_trials_is_named(report):
    [warning] = report(records(trials(a="P")), write("shard.xml", "<testsuite/>"))["warnings"]
    assert warning == "Empty, with no trials: shard.xml."


def test_one_damaged_file_is_a_warning_in_report_and_exit_2_in_gate(flaketui, report):
    records(trials(a="P"), "out/1.jsonl")
    write(
        "out/2.jsonl", '{"case": "a", "outcome": "pass"}\n{"case": "b", "outcome": "pass"}\noops\n'
    )
    document = report("out")
    assert counts(document) == {("a", None): (1, 0)}
    assert "2.jsonl, line 3" in document["warnings"][0]
    assert flaketui("gate", "out").exit_code == 2


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("absent.xml", None, "no such file or folder"),
        ("empty.xml", "", "the file is empty"),
        ("pom.xml", "<project/>", "not a results file"),
        ("image.png", b"\x89PNG\x00\xff", "not a results file"),
    ],
)
@pytest.mark.parametrize("command", ["report", "gate", "console"])
def test_a_named_file_that_is_no_report_is_exit_2(flaketui, command, name, content, said):
    if content is not None:
        write(name, content)
    result = flaketui(command, name)
    assert result.exit_code == 2
    assert f"{name}: " in result.stderr
    assert said in result.stderr


@pytest.mark.parametrize("path", ["out", "out/*.xml"])
def test_no_report_at_all_is_undecided_in_gate(flaketui, path):
    os.mkdir("out")
    assert flaketui("gate", path).exit_code == 3
    assert flaketui("report", path).exit_code == 2


@pytest.mark.skipif(os.name == "nt", reason="links are POSIX's")
@pytest.mark.parametrize("link", ["out/b", "out/c/1.jsonl"])
def test_a_glob_reports_a_link_to_nothing(flaketui, link):
    records(trials(a="P"), "out/a/1.jsonl")
    os.mkdir("out/c")
    os.symlink("gone", link)
    result = flaketui("gate", "out/*/1.jsonl")
    assert (result.exit_code, link in result.stderr) == (2, True)
