import json

import pytest

from tests.runner.suites import RUN, saved, suite
from tests.support import in_subprocess, write

HANGING = """
import asyncio, concurrent.futures, os, threading
calls = iter([os.path.exists("started")])  # a process that hung is replaced
open("started", "w")
for_ever = threading.Event().wait

def plain(prompt):
    pool = concurrent.futures.ThreadPoolExecutor()
    return "yes" if next(calls) else pool.submit(for_ever).result()

async def awaiting(prompt):
    return "yes" if next(calls) else await asyncio.to_thread(for_ever)

async def blocking(prompt):
    return "yes" if next(calls) else for_ever()
"""


def bot(source, *cases, **settings):
    write("bot.py", source)
    suite(*cases, provider="bot:answer", **settings)


@pytest.mark.parametrize("prefix", ["", "async "])
def test_a_bug_is_a_failure_an_outage_is_an_error_and_neither_is_retried(flaketui, prefix):
    source = f"""
actions = iter([
    lambda: {{}}["order"],
    lambda: exit(3),
    lambda: None,
    lambda: {{"output": None}},
    lambda: (_ for _ in ()).throw(TimeoutError("slow")),
])
{prefix}def answer(prompt):
    return next(actions)()
"""
    bot(source, runs=5)
    flaketui(*RUN)
    trials = saved()
    assert [(each["outcome"], each.get("failure_type")) for each in trials] == [
        ("fail", "KeyError"),
        ("fail", "SystemExit"),
        ("fail", None),
        ("fail", None),
        ("error", None),
    ]
    assert (trials[0]["message"], trials[4]["message"]) == ("'order'", "TimeoutError: slow")
    assert "bot.py" in trials[0]["trace"].splitlines()[1]


def test_the_policy_can_call_an_exception_or_its_cause_an_outage(flaketui, report):
    source = "def answer(p):\n try: raise OSError('pool is full')\n except OSError: {}[p]"
    bot(source)
    flaketui(*RUN)
    assert report("r.jsonl")["cases"][0]["failures"] == 1
    write("quarantine.toml", '[policy]\ninfrastructure = ["pool is full"]\n')
    assert report("r.jsonl")["cases"][0]["errored"] == 1


@pytest.mark.parametrize(("parameters", "outcome"), [("p", "error"), ("p, params", "pass")])
def test_a_truncated_answer_passes_only_under_the_suite_s_own_limit(flaketui, parameters, outcome):
    source = f"def answer({parameters}): return dict(output='yes', truncated=True)"
    bot(source, params={"max_tokens": 1})
    flaketui(*RUN)
    assert (saved()[0]["outcome"], saved()[0]["truncated"]) == (outcome, True)


@pytest.mark.parametrize("function", ["plain", "awaiting", "blocking"])
def test_a_hang_stops_neither_the_suite_nor_the_exit(function):
    write("bot.py", HANGING)
    suite(provider=f"bot:{function}", runs=2, timeout=3)
    result = in_subprocess(*RUN, "--json", "-")
    [case] = json.loads(result.stdout)["cases"]
    assert (result.returncode, case["passes"], case["errored"]) == (3, 1, 1)
    assert case["errors"][0].startswith("provider timed out after")


def test_cases_take_turns_one_at_a_time_on_the_thread_that_imported_them(flaketui):
    source = "import sqlite3\ndb = sqlite3.connect(':memory:')\n"
    bot(
        source + "def answer(p):\n return db.execute(\"select 'yes'\").fetchone()[0]",
        "a",
        "b",
        runs=2,
    )
    result = flaketui(*RUN)
    assert [trial["case"] for trial in saved() if trial["outcome"] == "pass"] == list("abab")
    assert "1 at a time" in result.stderr
    assert "--concurrency 8 is faster" in result.stderr


def test_a_module_may_set_a_signal_handler(flaketui):
    source = "import signal\nsignal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))\n"
    bot(source + "def answer(p): return 'yes'")
    assert flaketui(*RUN).exit_code == 0


@pytest.mark.parametrize(
    "source",
    [
        "import threading as t\nall = t.Barrier(4)\ndef answer(p):\n all.wait(60)\n return 'yes'",
        "import asyncio\nall = asyncio.Barrier(4)\n"
        "async def answer(p):\n await all.wait()\n return 'yes'",
    ],
)
def test_it_runs_in_parallel_when_told(flaketui, source):
    bot(source, runs=8)
    flaketui(*RUN, "--concurrency", "4")
    assert [trial["outcome"] for trial in saved()] == ["pass"] * 8


def test_a_dict_is_a_richer_reply(flaketui):
    reply = {"output": "yes", "turns": 3, "model": "m", "input_tokens": 5, "output_tokens": 1}
    tools = ["find", {"name": "refund", "arguments": {"order": 1}}]
    bot(
        f"def answer(p): return {reply | {'tools': tools}} if p == 'a' else {{'text': ''}}",
        "a",
        "b",
    )
    flaketui(*RUN)
    rich, wrong = saved()
    assert rich.items() >= (reply | {"tools": ["find", "refund"], "outcome": "pass"}).items()
    assert (wrong["outcome"], "unknown field `text`" in wrong["message"]) == ("fail", True)


def test_it_gets_what_it_names_afresh_and_keeps_its_own_defaults(flaketui):
    source = "def answer(p, messages, params, vars, system='own'):\n"
    source += " return repr([messages.pop(), params.pop('t'), vars, system])"
    bot(source, runs=2, params={"t": 1}, vars={"v": 2})
    flaketui(*RUN)
    wanted = [{"role": "user", "content": "a"}, 1, {"v": 2}, "own"]
    assert [trial["output"] for trial in saved()] == [repr(wanted)] * 2


def test_what_it_cannot_take_is_not_dropped_in_silence(flaketui):
    bot("def answer(p): return 'yes'", system="Be brief.")
    assert "has no parameter named system" in flaketui("run", "suite.json").stderr
    talk = [{"role": role, "content": "x"} for role in ("user", "assistant", "user")]
    suite({"id": "a", "messages": talk, "checks": {"equals": "yes"}}, provider="bot:answer")
    result = flaketui(*RUN)
    assert (result.exit_code, "def answer(prompt, messages)" in result.stderr) == (2, True)


@pytest.mark.parametrize("raising", ["", "def answer(p): "])
def test_a_key_in_an_exception_is_hidden(flaketui, monkeypatch, raising):
    monkeypatch.setenv("MY_TOKEN", "0123456789abcdef-secret")
    bot(f"import os\n{raising}raise ValueError(os.environ['MY_TOKEN'])")
    output = flaketui(*RUN).output
    assert "ValueError: [hidden]" in output
    assert "0123456789abcdef" not in output + str(saved() if raising else "")


def test_it_finds_an_event_loop_as_on_the_main_thread(flaketui):
    source = "import asyncio\nloop = asyncio.get_event_loop()\n"
    bot(source + "def answer(p): return loop.run_until_complete(asyncio.sleep(0, 'yes'))")
    assert flaketui(*RUN).exit_code == 0
