import json
from collections import Counter
from pathlib import Path

import pytest

from tests.support import (
    SCRIPTED,
    baseline,
    entry,
    git,
    in_subprocess,
    needs_git,
    rule,
    saved_outcomes,
    write,
)

BOT = """
import itertools, os
turns = {}

def answer(script):
    letter = next(turns.setdefault(script, itertools.cycle(script)))
    print("noise")
    os.write(1, b"raw noise")
    if letter == "E":
        raise TimeoutError("slow")
    if letter == "I":
        raise KeyboardInterrupt
    if letter == "K":
        os._exit(9)
    return {"P": "yes", "F": "no", "N": None, "U": "yes \\ud83d"}[letter]

async def later(script):
    return answer(script)
"""


def run(*options, provider="bot:answer", **scripts):
    write("bot.py", BOT)
    cases = [
        {"id": name, "prompt": script, "checks": {"contains": "yes"}}
        for name, script in scripts.items()
    ]
    write("cases.json", json.dumps(cases))
    return in_subprocess("run", "cases.json", "--provider", provider, *options)


@pytest.mark.parametrize(
    ("scripts", "options", "code"),
    [
        ({"a": "P", "b": "PF"}, [], 0),
        ({"a": "P", "b": "PF"}, ["--fail-on-flaky"], 1),
        ({"a": "P" * 9 + "E"}, ["--fail-on-flaky"], 0),
        ({"a": "PE"}, [], 3),
        ({"a": "P", "b": "E"}, [], 3),
        ({"a": "F", "b": "E"}, [], 1),
        ({"a": "N"}, [], 1),
        ({"a": "U"}, [], 0),
    ],
)
def test_exit_codes(scripts, options, code):
    result = run(*options, **scripts)
    assert result.returncode == code
    assert "Traceback" not in result.stderr


def test_the_quarantine_is_honoured_down_to_its_floor():
    write("quarantine.toml", entry("a", floor=0) + entry("b"))
    assert run("--fail-on-flaky", a="F", b="PF").returncode == 0
    assert run(a="F", b="F").returncode == 1


def test_a_failed_invariant_is_exit_1_without_the_gate():
    write("quarantine.toml", rule("safety", ["a"], "invariant"))
    assert run(a="P", b="PPF").returncode == 0
    result = run(a="PPF", b="P")
    assert (result.returncode, "invariant" in result.stderr) == (1, True)


def test_the_suite_defaults_to_the_repo_s(flaketui):
    write("flaketui.toml", '[run]\nsuite = "gone.toml"\n')
    assert "gone.toml: cannot read it" in flaketui("run").stderr


def test_standard_output_holds_the_json_alone_and_the_records_give_the_same(report):
    result = run(
        "--runs", "4", "--results", "out/r.jsonl", "--json", "-", provider="bot:later", a="PPFE"
    )
    document = json.loads(result.stdout)
    [only] = document["cases"]
    assert (only["passes"], only["failures"], only["errors"]) == (2, 1, ["TimeoutError: slow"])
    assert (only["failed_checks"], document["runs_per_case"]) == ({"contains": 1}, 4)
    assert report("out/r.jsonl") == document


def test_without_results_nothing_is_written_into_the_repo():
    assert "10/10" in run(a="P").stdout
    assert {path.name for path in Path().iterdir()} - {"__pycache__"} == {"bot.py", "cases.json"}


@pytest.mark.parametrize(("script", "code"), [("PPI", 3), ("PPK", 2)])
def test_a_run_that_is_stopped_keeps_its_trials_and_is_not_green(flaketui, report, script, code):
    assert run("--results", "r.jsonl", a=script).returncode == code
    assert report("r.jsonl")["summary"]["passed"] == 2
    assert flaketui("gate", "r.jsonl").exit_code == 3


@pytest.mark.parametrize("options", [["--results", "paid.jsonl"], ["--json", "cases.json"]])
def test_nothing_is_overwritten(options):
    write("paid.jsonl", "paid for")
    result = run(*options, a="P")
    assert (result.returncode, "noise" in result.stderr) == (2, False)
    assert Path("paid.jsonl").read_text() == "paid for"


@pytest.mark.parametrize(
    ("provider", "said"),
    [
        ("bot", "or module:function"),
        ("nobot:answer", "there is no module nobot"),
        ("bot:anser", 'Did you mean "answer"'),
        ("bot:turns", "cannot be called with a prompt"),
        ("needy:answer", "No module named 'not_installed'"),
    ],
)
def test_an_unusable_provider_is_exit_2_and_leaves_no_results(provider, said):
    write("needy.py", "import not_installed")
    result = run("--results", "r.jsonl", provider=provider, a="P")
    assert (result.returncode, Path("r.jsonl").exists()) == (2, False)
    assert said in result.stderr


def test_a_bad_policy_is_found_before_the_first_call():
    write("quarantine.toml", "oops")
    result = run(a="P")
    assert (result.returncode, "noise" in result.stderr) == (2, False)


def trials_in(path):
    rows = map(json.loads, Path(path).read_text().splitlines()[1:])
    return Counter((row["case"], row.get("origin", "planned")) for row in rows)


def test_with_the_gate_a_quarantined_case_is_retried_in_fresh_processes():
    """The answer is settled at import, as one that follows the hash seed is."""
    write("quarantine.toml", entry("dead", 0.6) + entry("shy", 0.6))
    write("scripted.py", SCRIPTED)
    source = "from scripted import passes\nlucky = passes('process', 'FFP')\n"
    write("moody.py", source + "def answer(p): return 'yes' if lucky and p == 'P' else 'no'")
    options = "--gate", "--runs", "2", "--results", "r.jsonl"
    result = run(*options, provider="moody:answer", dead="F", shy="P")
    assert (result.returncode, saved_outcomes("r.jsonl")) == (1, {"dead": "FFffff", "shy": "FFfp"})


@pytest.mark.parametrize(("script", "code"), [("FPPP", 0), ("FFFP", 1)])
def test_a_rate_is_not_judged_by_one_trial(script, code):
    write("quarantine.toml", rule("r", ["*"], 0.5))
    result = run("--gate", "--runs", "1", "--results", "r.jsonl", a=script, b="P")
    assert result.returncode == code
    assert trials_in("r.jsonl") == {("a", "planned"): 1, ("a", "retry"): 10, ("b", "planned"): 1}


def test_a_profile_picks_the_runs_and_the_set_with_every_invariant():
    rules = rule("whole", ["safe"], "invariant") + rule("part", ["slow"], "invariant", ["contains"])
    write("quarantine.toml", rules + '[policy.profiles.pr]\nset = "smoke"\nruns = 4')
    write("bot.py", BOT)
    cases = [
        {"id": name, "prompt": "P", "checks": {"contains": "yes"}, "sets": [name]}
        for name in ("smoke", "slow", "safe")
    ]
    baseline(smoke=(9, 10), slow=(9, 10))
    arguments = (
        write("cases.json", json.dumps(cases)),
        "--provider",
        "bot:answer",
        "--results",
        "r.jsonl",
    )
    assert in_subprocess("run", *arguments, "--gate", "--profile", "pr").returncode == 0
    assert trials_in("r.jsonl") == {("smoke", "planned"): 4, ("safe", "planned"): 4}


class TestAdaptive:
    OPTIONS = "--gate", "--adaptive", "--results", "r.jsonl", "--json", "-"

    @pytest.fixture(autouse=True)
    def accepted(self):
        baseline(sound=(10, 10), fell=(10, 10), rated=(10, 10))
        write("quarantine.toml", rule("r", ["rated"], 0.5))

    def test_trials_go_where_the_answer_is_open_and_a_later_gate_agrees(self, flaketui):
        result = run(*self.OPTIONS, sound="P", fell="FPF", rated="PP", new="PPP")
        assert trials_in("r.jsonl") == {
            ("sound", "planned"): 3,
            ("fell", "planned"): 3,
            ("fell", "adaptive"): 17,
            ("rated", "planned"): 10,
            ("new", "planned"): 10,
        }
        gate = json.loads(result.stdout)["gate"]
        assert (result.returncode, gate["findings"][0]["message"][:22]) == (
            1,
            "fell: 7/20, was 10/10:",
        )
        assert json.loads(flaketui("gate", "r.jsonl", "--json", "-").stdout)["gate"] == gate

        baseline(sound=(10, 10), fell=(9, 10), rated=(10, 10))
        assert "only planned trials are tested" in flaketui("gate", "r.jsonl").stdout

    def test_it_says_what_it_saved(self):
        result = run(*self.OPTIONS, sound="P", fell="PP", rated="PPP")
        assert (
            result.returncode,
            "16 trials in place of 30, which saved 14 calls" in result.stderr,
        ) == (0, True)

    def test_an_unfinished_second_stage_is_undecided_until_it_is_resumed(self, flaketui):
        scripts = {"sound": "P", "fell": "PFP" + "P" * 15 + "I", "rated": "PP"}
        assert run(*self.OPTIONS, **scripts).returncode == 3
        assert flaketui("gate", "r.jsonl").exit_code == 3
        assert run(*self.OPTIONS, "--resume", **scripts).returncode == 0
        assert trials_in("r.jsonl")["fell", "adaptive"] == 17

    def test_it_needs_a_baseline(self):
        Path("flaketui-baseline.json").unlink()
        result = run(*self.OPTIONS, a="P")
        assert (result.returncode, "baseline accept" in result.stderr) == (2, True)


def test_a_reused_answer_counts_once_however_many_runs_hold_it(report):
    for name, runs in (("1", "4"), ("2", "4"), ("3", "6")):
        run("--reuse", "--runs", runs, "--results", f"out/{name}.jsonl", a="PPPF")
    for options in ([], ["--pooled"]):
        [only] = report("out", *options)["cases"]
        assert (only["passes"], only["failures"]) == (5, 1)


@needs_git
def test_earlier_runs_change_neither_the_counts_nor_the_exit_code():
    write("bot.py", "import os\ndef answer(prompt):\n    return os.environ['REPLY']")
    write("cases.json", json.dumps([{"id": "a", "prompt": "?", "checks": {"contains": "yes"}}]))
    write(".gitignore", "*\n")
    git("init", "-q", "-b", "main")
    git("commit", "--allow-empty", "-qm", "Start")
    command = "run", "cases.json", "--provider", "bot:answer", "--runs", "2", "--json", "-"
    assert in_subprocess(*command, REPLY="yes").returncode == 0
    broken = in_subprocess(*command, REPLY="no")
    assert (broken.returncode, json.loads(broken.stdout)["summary"]["passed"]) == (1, 0)


@needs_git
def test_a_run_with_another_provider_is_not_the_branch_s_history(flaketui):
    write("bot.py", "def own(prompt):\n    return 'yes'\nother = own")
    write("s.toml", 'provider = "bot:own"\n[[cases]]\nid="a"\nprompt="?"\nchecks.contains="yes"')
    write(".gitignore", "*\n")
    git("init", "-q", "-b", "main")
    git("commit", "--allow-empty", "-qm", "Start")
    for provider in ("bot:own", "bot:other"):
        flaketui("run", "s.toml", "--runs", "1", "--provider", provider)
    builds = json.loads(flaketui("history", "list", "--json", "-").stdout)["builds"]
    assert [build["branch"] for build in builds] == ["main", None]
