"""Real pytest processes, on small suites whose outcomes are scripted."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from flaketui.cli.reading import default_paths
from flaketui.invocation import open_workspace
from flaketui.readers.paths import load
from flaketui.workspace import GateOptions
from tests.support import (
    SCRIPTED,
    baseline,
    entry,
    rule,
    run_pytest,
    saved_outcomes,
    write,
)

RESULTS = "--flaketui-results=results.jsonl"
XDIST = ("-p", "xdist.plugin", "-n2")
either_way = pytest.mark.parametrize("how", [(), XDIST], ids=["alone", "xdist"])


def suite(body):
    write("scripted.py", SCRIPTED)
    write("test_it.py", "import os, pytest, unittest\nfrom scripted import passes\n" + body)


def quarantine(*names, floor=0.5, more=""):
    entries = (entry(f"test_it::{name}", floor) for name in names)
    write("quarantine.toml", more + "".join(entries))


def test_it_is_inert_and_light_until_it_is_asked_for():
    suite("""
import sys
@pytest.mark.flaketui(runs=3)
def test_light():
    ours = {name for name in sys.modules if name.startswith(("flaketui", "msgspec", "click"))}
    assert ours == {"flaketui", "flaketui.pytest_plugin"}
def test_a(flaketui_record):
    flaketui_record("kept nowhere")
    assert False
""")
    quarantine("test_a")
    done = run_pytest("--strict-markers")
    assert (done.returncode, "1 failed, 1 passed" in done.stdout) == (1, True)
    assert "= flaketui =" not in done.stdout


def test_pytest_spends_no_time_on_rewriting_our_modules():
    suite("""
import sys
def test_loaders():
    assert type(__loader__).__name__ == "AssertionRewritingHook"
    assert type(sys.modules["flaketui.workspace"].__loader__).__name__ == "SourceFileLoader"
""")
    done = run_pytest("--flaketui", "--assert=rewrite")
    assert done.returncode == 0, done.stdout


@either_way
def test_a_quarantined_test_is_retried_until_it_passes_and_its_failures_stay_in_junit(how, report):
    suite("def test_a(): assert passes('a', 'FFP')\ndef test_b(): pass\ndef test_c(): pass\n")
    quarantine("test_a")
    done = run_pytest(RESULTS, "--junitxml=junit.xml", "-x", *how)
    assert (done.returncode, "GREEN" in done.stdout) == (0, True), done.stdout
    assert saved_outcomes() == {
        "test_it::test_a": "Ffp",
        "test_it::test_b": "P",
        "test_it::test_c": "P",
    }
    junit = ElementTree.parse("junit.xml")
    assert (len(junit.findall(".//failure")), junit.findall(".//skipped")) == (2, [])
    counts = [
        {each["id"]: (each["passes"], each["failures"]) for each in report(path)["cases"]}
        for path in ("junit.xml", "results.jsonl")
    ]
    assert counts[0] == counts[1]


def test_each_floor_gets_the_retries_that_test_it_and_a_collapse_is_red():
    suite("".join(f"def test_{name}(): assert False\n" for name in "abcde"))
    floors = {"a": 0.5, "b": 0, "c": 0.9, "d": 0.5}
    entries = (entry(f"test_it::test_{name}", floor) for name, floor in floors.items())
    write("quarantine.toml", rule("safe", ["*test_d"], "invariant") + "".join(entries))
    done = run_pytest(RESULTS)
    assert list(saved_outcomes().values()) == ["Fffffff", "F", "Ff", "F", "F"]
    assert done.returncode == 1
    assert "0/7 is under its floor of 0.5" in done.stdout


@either_way
def test_repeats_have_fresh_fixtures_and_share_the_wider_ones(how):
    suite('''
@pytest.fixture(scope="session")
def once():
    assert passes(f"once{os.getpid()}", "PF")
@pytest.fixture
def basket():
    return []
class TestClass:
    def test_self(self):
        assert not hasattr(self, "used")
        self.used = True
class TestUnit(unittest.TestCase):
    def test_turns(self):
        assert passes("unit", "FPP")
def test_subtests(subtests):
    with subtests.test():
        assert passes("sub", "FPP")
def double(number):
    """
    >>> double(2)
    4
    """
    return number * 2
@pytest.fixture(scope="module")
def moody():
    assert passes("moody", "FP")
def test_wider_mishap(moody): pass
@pytest.mark.flaketui(runs=5)
def test_last(once, basket, tmp_path):
    assert basket == list(tmp_path.iterdir()) == []
    basket.append((tmp_path / "file").touch())
''')
    done = run_pytest(RESULTS, "--flaketui-runs=3", "--doctest-modules", *how)
    assert saved_outcomes() == {
        "test_it::test_it.double": "PPP",
        "test_it.TestClass::test_self": "PPP",
        "test_it.TestUnit::test_turns": "FPP",
        "test_it::test_subtests": "FPP",
        "test_it::test_wider_mishap": "FPP",
        "test_it::test_last": "PPPPP",
    }, done.stdout
    assert "incomplete" not in done.stdout


def test_retries_have_a_new_process_with_the_first_one_s_options_and_environment():
    write("conftest.py", "def pytest_addoption(parser): parser.addoption('--region')\n")
    suite("""
CACHE = []
def test_pollutes():
    CACHE.append(1)
    os.environ["POLLUTED"] = "1"
def test_a(pytestconfig):
    assert (CACHE, os.getenv("POLLUTED"), pytestconfig.getoption("region")) == ([], None, "eu")
""")
    quarantine("test_a")
    assert run_pytest(RESULTS, "--region=eu").returncode == 0
    assert saved_outcomes() == {"test_it::test_pollutes": "P", "test_it::test_a": "Fp"}


def test_a_retry_that_dies_is_undecided():
    suite("def test_a():\n    assert passes('a', 'FP')\n    os._exit(0)\n")
    quarantine("test_a")
    assert run_pytest(RESULTS).returncode == 3


def test_a_failure_is_split_as_in_the_junit_report():
    suite("""
def test_a():
    try:
        raise OSError("no route")
    except OSError as error:
        raise TimeoutError("slow") from error
def test_b(): assert 1 == 2
""")
    run_pytest(RESULTS, "--junitxml=junit.xml")
    ours, theirs = (
        [case.failure(0) for case in load([path]).results.cases.values()]
        for path in ("results.jsonl", "junit.xml")
    )
    assert ours == theirs
    assert ours[0][:2] == ("TimeoutError", "slow\nCaused by: OSError: no route")
    assert (ours[1].type, "def test_b" in ours[1].trace) == ("AssertionError", True)


def test_an_expected_failure_that_sometimes_passes_is_flaky_and_not_red(report):
    suite("@pytest.mark.xfail\ndef test_a(): assert passes('a', 'FPF')\n")
    assert run_pytest(RESULTS, "--flaketui-runs=3").returncode == 0
    assert [case["verdict"] for case in report("results.jsonl")["cases"]] == ["flaky"]


def test_subtests_under_pytest_rerunfailures_belong_to_their_attempt():
    suite("""
class TestUnit(unittest.TestCase):
    def test_passes(self):
        with self.subTest(number=1): pass
@pytest.fixture
def bad_teardown():
    yield
    raise OSError
def test_teardown(bad_teardown): pass
""")
    run_pytest(RESULTS, "-p", "pytest_rerunfailures", "--reruns=1")
    assert saved_outcomes() == {
        "test_it.TestUnit::test_passes": "P",
        "test_it::test_teardown": "Ff",
    }


def test_an_option_s_value_cannot_move_the_rootdir_and_change_the_ids(monkeypatch):
    write("pkg/pytest.ini", "[pytest]\n")
    write("pkg/test_a.py", "def test_a(): pass\n")
    monkeypatch.chdir("pkg")
    for path, status in (("../out/results.jsonl", 2), ("out/results.jsonl", 0)):
        done = run_pytest("--flaketui-results", write(path, ""))
        assert done.returncode == status
        assert (f"--flaketui-results={path}" in done.stdout + done.stderr) == bool(status)


def test_results_outside_the_rootdir_do_not_stop_the_retries(monkeypatch):
    write("pkg/pytest.ini", "[pytest]\n")
    monkeypatch.chdir("pkg")
    suite("def test_a(): assert passes('a', 'FP')\n")
    quarantine("test_a")
    done = run_pytest("--flaketui", "--flaketui-results", "../results.jsonl")
    assert done.returncode == 0, done.stdout


def test_its_attempts_in_junit_are_not_taken_for_a_retry_plugin_s():
    suite(
        "@pytest.mark.flaketui(runs=3)\ndef test_a(): pass\n"
        "def test_b(): assert passes('b', 'FP')\n"
    )
    quarantine("test_b")
    run_pytest("--flaketui", "--junitxml=junit.xml")
    loaded = open_workspace(["junit.xml"], GateOptions())
    counts = [(each.build.fraction, each.planned.fraction) for each in loaded.ruling.verdicts]
    assert (counts, loaded.warnings) == ([("3/3", "3/3"), ("1/2", "0/1")], [])


def test_a_quarantine_excuses_failed_subtests_too():
    suite("def test_a(subtests):\n    with subtests.test():\n        assert passes('a', 'FP')\n")
    quarantine("test_a")
    assert run_pytest(RESULTS).returncode == 0
    assert saved_outcomes() == {"test_it::test_a": "Fp"}


def test_ids_and_outcomes_are_those_of_the_junit_report(report):
    write("pkg/deep.dir/test_import.py", "import not_there\n")
    write("pkg/test_skipped.py", "import pytest\npytest.importorskip('not_there')\n")
    suite("""
@pytest.mark.parametrize("text", ["a::b", "[x]", "é\\x1b", "a/b.py", ""])
def test_awkward(text): pass
@pytest.mark.parametrize("step", ["1-2", "2-2"])
def test_as_pytest_repeat_names_them(step): pass
class TestOuter:
    class TestInner:
        def test_deep(self): assert False
@pytest.fixture
def bad_teardown():
    yield
    raise OSError
def test_teardown(bad_teardown): pass
def test_both(bad_teardown): assert False
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.mark.xfail(strict=True)
def test_strict(): pass
""")
    options = ("--junitxml=junit.xml", "--junit-prefix=api", "--continue-on-collection-errors")
    run_pytest(RESULTS, *options)
    ours, theirs = (
        {each["id"]: (each["passes"], each["failures"]) for each in report(path)["cases"]}
        for path in ("results.jsonl", "junit.xml")
    )
    assert (ours, len(ours)) == (theirs, 11)


@either_way
def test_a_test_records_its_model_s_output_and_tool_calls(how):
    suite("""
def test_a(flaketui_record):
    if passes("a", "PF"):
        flaketui_record({"refund": 5}, tools=["look_up", "refund"], turns=2)
        flaketui_record(scores={"recall": 1}, cost=0.5)
        flaketui_record(scores={"odd": "n/a"}, score="none")
def test_typo(flaketui_record):
    flaketui_record("text", tool=["a"])
def test_type(flaketui_record):
    flaketui_record("text", tools="a")
""")
    done = run_pytest(RESULTS, "--flaketui-runs=2", *how)
    lines = map(json.loads, Path("results.jsonl").read_text().splitlines())
    first, second = (line for line in lines if line.get("case") == "test_it::test_a")
    assert (first["output"], first["tools"]) == ('{"refund": 5}', ["look_up", "refund"])
    assert (first["scores"], first["cost"]) == ({"recall": 1, "odd": None, "score": None}, 0.5)
    assert (first["file"], "output" in second) == ("test_it.py", False)
    assert 'Did you mean "tools"?' in done.stdout
    assert "flaketui_record: Expected `array" in done.stdout


@pytest.mark.parametrize(
    ("body", "how", "status"),
    [
        ("import not_there", (), 1),
        ("def test_a(): os._exit(1)", XDIST, 1),
        ("def test_a(): raise KeyboardInterrupt", (), 3),
        ("def test_a(): pytest.exit('enough', returncode=0)", (), 3),
        ("def test_a(): pytest.skip()", ("-k", "test_a"), 3),
        ("", ("-k", "nothing"), 3),
    ],
)
def test_what_kept_tests_from_running_is_never_excused(body, how, status, flaketui):
    suite(f"def test_first(): pass\n{body}\n")
    write("quarantine.toml", entry("test_it::test_a", 0) + entry("pytest::test_it", 0))
    assert run_pytest(RESULTS, *how).returncode == status
    assert flaketui("gate", "results.jsonl").exit_code == status


def test_a_process_that_dies_leaves_a_file_that_is_not_green(flaketui):
    suite("def test_a():\n    if not passes('a', 'PPF'): os._exit(0)\n")
    run_pytest(RESULTS, "--flaketui-runs=3")
    assert "lacks 1 of its planned trials" in flaketui("gate", "results.jsonl").stdout


AS_PYTEST_COV_DOES = """
@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    result = yield
    session.testsfailed += 1
    return result
"""


@pytest.mark.parametrize(
    "plugin", [AS_PYTEST_COV_DOES, "def pytest_sessionfinish(session): session.exitstatus = 1"]
)
def test_another_plugin_s_failure_stands_beside_an_excused_one(flaketui, plugin):
    suite("def test_a(): assert passes('a', 'FP')\n")
    quarantine("test_a")
    write("conftest.py", f"import pytest\n{plugin}\n")
    done = run_pytest(RESULTS)
    assert (done.returncode, "another plugin" in done.stdout.lower()) == (1, True)
    assert flaketui("gate", "results.jsonl", "--runner-exit=1").exit_code == 1


def test_a_wider_fixture_s_teardown_is_not_the_last_test_s_to_be_excused():
    suite("""
@pytest.fixture(scope="session")
def database():
    yield
    raise RuntimeError("leaked rows")
def test_a(database): pass
def test_last(): pass
""")
    quarantine("test_last")
    assert run_pytest(RESULTS).returncode == 1
    assert saved_outcomes() == {
        "test_it::test_a": "P",
        "test_it::test_last": "P",
        "test_it::test_last (teardown of a wider fixture)": "F",
    }


def test_a_failure_that_is_rewritten_as_a_pass_is_seen():
    """pytest-retry runs the test again inside this hook."""
    suite("def test_a(): assert False\n")
    write(
        "conftest.py",
        "import pytest\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n"
        "    report = yield\n    report.outcome = 'passed'\n    return report\n",
    )
    assert (run_pytest(RESULTS).returncode, saved_outcomes()) == (1, {"test_it::test_a": "Fp"})


def test_a_failure_that_a_retry_plugin_hides_is_seen():
    suite("def test_a(): assert passes('a', 'FP')\n")
    write(
        "conftest.py",
        """
from _pytest.runner import runtestprotocol
def pytest_runtest_protocol(item, nextitem):
    for attempt in range(2):
        for report in runtestprotocol(item, log=False, nextitem=nextitem):
            if not report.failed:
                item.ihook.pytest_runtest_logreport(report=report)
    return True
""",
    )
    assert (run_pytest(RESULTS).returncode, saved_outcomes()) == (1, {"test_it::test_a": "Fp"})


def test_the_ini_setting_turns_it_on_and_the_console_finds_the_run(flaketui):
    suite("def test_a(): assert passes('a', 'FP')\n")
    quarantine("test_a")
    write("pytest.ini", "[pytest]\nflaketui = true\n")
    assert run_pytest().returncode == 0
    assert run_pytest("--collect-only").returncode == 0
    assert "1/2" in flaketui("report", *default_paths()).stdout


def test_the_baseline_rules_and_chosen_tests_leave_the_others_out():
    suite("def test_a(): assert passes('a', 'PPFP' * 3)\n")
    baseline(**{"test_it::test_a": (8, 10), "test_it::test_gone": (10, 10)})
    write("quarantine.toml", "[policy.profiles.pr]\nruns = 4\n")
    whole = run_pytest("--flaketui-profile=pr", ".")
    assert (whole.returncode, "test_gone" in whole.stdout) == (3, True)
    assert run_pytest("--flaketui-profile=pr", "test_it.py::test_a").returncode == 0


@either_way
def test_a_deselected_baseline_test_is_left_out_but_a_deleted_one_is_absent(how, flaketui):
    suite("def test_a(): pass\ndef test_slow(): pass\n")
    write("pytest.ini", "[pytest]\naddopts = -k 'not slow'\n")
    baseline(**{f"test_it::test_{name}": (10, 10) for name in ("a", "slow", "gone")})
    assert run_pytest(RESULTS, *how).returncode == 3
    findings = json.loads(flaketui("gate", "results.jsonl", "--json=-").stdout)["gate"]["findings"]
    assert [(each["rule"], each["case"]) for each in findings] == [("absent", "test_it::test_gone")]


def test_an_entry_for_one_variant_excuses_only_that_one():
    suite("def test_a(): assert passes('a', 'FPF')\n")
    write("quarantine.toml", entry("test_it::test_a", 0.5, more='variants = ["windows"]'))
    statuses = [run_pytest(f"--flaketui-variant={each}").returncode for each in ("windows", "mac")]
    assert statuses == [0, 1]


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("quarantine.toml", "[policy]\nslak = 0\n", "quarantine.toml, line 2"),
        ("results.jsonl", '{"case": "paid for", "outcome": "pass"}\n', "this already exists"),
    ],
)
def test_what_is_unusable_is_exit_2_before_any_test_runs(file, text, said):
    suite("def test_a(): open('ran', 'w')\n")
    write(file, text)
    done = run_pytest(RESULTS)
    assert (done.returncode, Path("ran").exists(), Path(file).read_text()) == (2, False, text)
    assert said in done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr


def test_in_github_actions_it_writes_the_summary_and_annotations(monkeypatch):
    suite("def test_a(): assert False\n")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    (annotation,) = run_pytest("--flaketui").stderr.split()[:1]
    assert (annotation, "RED" in Path("summary.md").read_text("utf-8").upper()) == ("::error", True)


def test_a_mistyped_marker_is_a_usage_error():
    suite("@pytest.mark.flaketui(run=2)\ndef test_a(): pass\n")
    done = run_pytest("--flaketui")
    assert (done.returncode, "flaketui(runs=N)" in done.stderr) == (4, True)


def test_its_own_results_file_is_replaced_as_a_junit_report_is():
    suite("def test_a(): assert passes('a', 'FP')\n")
    assert [run_pytest(RESULTS).returncode for _ in range(2)] == [1, 0]
    assert saved_outcomes() == {"test_it::test_a": "P"}
