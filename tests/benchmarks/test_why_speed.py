"""`why` with real pytest: one polluter among 500 tests, and every cause in the sample suite."""

import json
import shutil
import subprocess
import time

from tests.benchmarks.measuring import is_a_benchmark
from tests.support import ROOT, git, in_subprocess, run_pytest, write

pytestmark = is_a_benchmark

COUNTS_RUNS = """
import os
with open(os.environ["RUNS_FILE"], "a") as runs:
    runs.write("x")
"""


def commit_all():
    git("init", "-q", "-b", "main")
    git("add", ".")
    git("commit", "-qm", "Start")


def explain(*arguments, **environment):
    run_pytest("--junitxml=report.xml", "--assert=rewrite")
    done = in_subprocess("why", "--from", "report.xml", "--json", "-", *arguments, **environment)
    return json.loads(done.stdout)["investigations"]


def test_one_polluter_among_500_tests_takes_at_most_30_runs(tmp_path, monkeypatch):
    runs = tmp_path / "runs"
    monkeypatch.setenv("RUNS_FILE", str(runs))
    write("conftest.py", COUNTS_RUNS)
    write("shop.py", "CACHE = {}\ndef use(number): pass")
    for file in range(25):
        tests = [f"def test_{n}(): shop.use({n})" for n in range(20 * file, 20 * file + 20)]
        if file == 24:
            tests[-1] = "def test_victim(): assert not shop.CACHE"
        write(f"test_{file:02}.py", "\n".join(["import shop", *tests]))
    commit_all()
    write("shop.py", "CACHE = {}\ndef use(number):\n    if number == 137: CACHE[1] = 1")
    started = time.monotonic()
    [found] = explain()
    made = runs.stat().st_size - 1  # less the red build
    print(f"\n{made} runs of pytest, {time.monotonic() - started:.0f} s")
    assert (found["culprits"], found["blame"]) == (["test_06::test_137"], "this_change")
    assert made <= 30


def test_each_planted_cause_is_named_and_its_line_fails():
    shutil.copytree(ROOT / "sample_suites" / "planted_causes", ".", dirs_exist_ok=True)
    commit_all()
    expected = {
        "always": ("always", []),
        "polluter": ("polluter", ["shop.PRICES"]),
        "polluter_of_the_environment": ("polluter", ["SHOP_PROMOTION"]),
        "polluter_of_the_folder": ("polluter", ["cwd"]),
        "polluter_pair": ("polluter", ["shop.LIMITS"]),
        "needs_setup": ("needs_setup", ["shop.CURRENCIES"]),
        "repeat": ("repeat", ["shop.RECEIPTS"]),
    } | {name: (name, []) for name in ("hash_seed", "random_seed", "time_zone", "load", "chance")}
    seen = {}
    for name in expected:
        [found] = explain(f"test_shop.py::test_{name}", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        seen[name] = found["trigger"], found["state"]
        print(f"\n{name}: {found['seconds']} s. {found['summary']}\n  {found['reproduce']}")
        line = subprocess.run(["sh", "-c", found["reproduce"]], capture_output=True)
        assert line.returncode == 1
    assert seen == expected
