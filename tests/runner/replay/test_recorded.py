import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from tests.runner.suites import RUN, a_case, saved, suite
from tests.support import write

TOOLS = """
import asyncio, contextvars, dataclasses, subprocess, sys, threading
from concurrent.futures import ThreadPoolExecutor
import flaketui

def live():
    with open("live.log", "a") as log:
        log.write("x")

@flaketui.recorded
def find(order, region="eu"):
    live()
    return {"order": order}
"""


@pytest.fixture
def run(flaketui):
    def outcomes(code, *options, cases=None, **settings):
        write("bot.py", TOOLS + dedent(code))
        suite(*cases or [a_case(min_chars=0)], provider="bot:answer", **settings)
        Path("r.jsonl").unlink(missing_ok=True)
        sys.modules.pop("bot", None)
        result = flaketui(*RUN, *options)
        assert result.exit_code != 2, result.stderr
        return saved()

    return outcomes


def live_calls():
    return len(Path("live.log").read_text()) if Path("live.log").exists() else 0


def test_outside_a_run_a_tool_is_only_itself_and_imports_little():
    code = """
    assert find(7) == {"order": 7} and find.__name__ == "find"
    assert flaketui.new_id() != flaketui.new_id() and flaketui.now().year >= 2025
    assert not {"msgspec", "click"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, write("bot.py", TOOLS + dedent(code))], check=True)
    assert live_calls() == 1


def test_a_call_is_made_once_however_many_trials_race_to_record_it(run):
    code = """
    everyone = threading.Barrier(8)
    def answer(prompt):
        everyone.wait(30)
        find(7)["order"] = "spoiled"
        return str(find(order=7, region="eu"))
    """
    for options in (["--record"], []):
        trials = run(code, *options, runs=8, concurrency=8)
        assert [(each["output"], each["tools"]) for each in trials] == [
            ("{'order': 7}", ["find", "find"])
        ] * 8
    assert live_calls() == 1


def test_a_missing_recording_is_an_error_even_if_the_agent_carries_on(run):
    code = """
    @flaketui.recorded
    def escalate(): ...
    def answer(prompt):
        for tool in (lambda: find(7), escalate):
            try:
                tool()
            except Exception:
                pass
        return "yes"
    """
    [trial] = run(code, cases=[a_case(never_calls="escalate")])
    assert (trial["outcome"], live_calls()) == ("error", 0)
    assert 'no recording of find(order=7, region="eu")' in trial["message"]


def test_types_exceptions_state_and_async_tools_replay_as_they_happened(run):
    code = """
    class Gone(Exception):
        def __init__(self, order, shop):
            super().__init__(f"{order} is gone from {shop}")

    @dataclasses.dataclass
    class Order:
        is_paid: bool

    class Shop:
        is_paid = True

        @flaketui.recorded(name="look_up", ignore=["session"])
        async def get(self, session, order) -> Order:
            find(order)
            if order == 8:
                raise Gone(order, "Acme")
            return Order(self.is_paid)

        @flaketui.recorded(changes_state=True)
        def refund(self, order):
            self.is_paid = False

    async def answer(prompt):
        shop = Shop()
        said = [await shop.get(object(), 7), await asyncio.to_thread(shop.refund, 7)]
        said.append(await shop.get(object(), 7))
        try:
            await shop.get(None, 8)
        except Gone as error:
            return f"{said} {error}"
    """
    for options in (["--record"], []):
        [trial] = run(code, *options)
        assert trial["output"] == (
            "[Order(is_paid=True), None, Order(is_paid=False)] 8 is gone from Acme"
        )
        assert trial["tools"] == ["look_up", "refund", "look_up", "look_up"]
    assert live_calls() == 3


@pytest.mark.parametrize(
    ("tool", "said"),
    [
        ("def tool(x=1): return object()", "cannot be saved as JSON"),
        ("def tool(x=1): return (1, 2)", "annotate its return type"),
        ("def tool(x=1): raise ConnectionResetError('db')", "is transient, so it is not recorded"),
        ("def tool(x=object()): return 1", 'write @recorded(ignore=["x"])'),
    ],
)
def test_what_would_not_replay_faithfully_is_not_recorded(run, tool, said):
    [trial] = run(f"@flaketui.recorded\n{tool}\ndef answer(p): return str(tool())", "--record")
    assert (trial["outcome"], said in trial["message"]) == ("error", True)
    assert not Path("suite.recordings.json").exists()


def test_the_clock_and_ids_are_each_trial_s_own_under_concurrency(run):
    code = """
    everyone = threading.Barrier(6)
    def answer(prompt):
        first = flaketui.new_id()
        everyone.wait(30)
        return f"{flaketui.now().isoformat()} {first} {flaketui.new_id()}"
    """
    cases = [a_case(min_chars=0), a_case("b", min_chars=0) | {"clock": "2030-01-01T01:00+01:00"}]
    trials = run(code, cases=cases, runs=3, concurrency=6, clock="2026-03-01")
    a, b = (output.split() for output in sorted({each["output"] for each in trials}))
    assert (a[0], b[0]) == ("2026-03-01T00:00:00+00:00", "2030-01-01T00:00:00+00:00")
    assert len({*a[1:], *b[1:]}) == 4


@pytest.mark.parametrize(
    ("submitted", "concurrency", "outcome"),
    [
        ("find", 1, "pass"),
        ("find", 2, "error"),
        ("contextvars.copy_context().run, find", 2, "pass"),
    ],
)
def test_a_tool_on_the_agent_s_own_thread_is_never_live(run, submitted, concurrency, outcome):
    call = {"tool": "find", "arguments": {"order": 7, "region": "eu"}, "result": 1}
    write("suite.recordings.json", json.dumps({"version": 1, "calls": [call]}))
    code = f"""
    def answer(prompt):
        with ThreadPoolExecutor() as pool:
            return str(pool.submit({submitted}, 7).exception())
    """
    [trial] = run(code, concurrency=concurrency)
    assert (trial["outcome"], live_calls()) == (outcome, 0)


def test_a_clock_that_all_trials_share_needs_no_context(run):
    code = """
    def answer(prompt):
        with ThreadPoolExecutor() as pool:
            return str(pool.submit(flaketui.now, None).result())
    """
    assert run(code, concurrency=2, clock="2026-03-01")[0]["output"] == "2026-03-01 00:00:00"


def test_a_tool_in_a_child_process_is_never_live(run):
    code = """
    def answer(prompt):
        child = [sys.executable, "-B", "-c", "import bot; bot.find(7)"]
        return subprocess.run(child, capture_output=True, text=True).stderr
    """
    [trial] = run(code, cases=[a_case(never_calls="find")])
    assert (trial["outcome"], live_calls()) == ("error", 0)
    assert "find was called in a child process" in trial["message"]


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_s_call_spoils_its_own_trial_and_not_the_next(run):
    code = """
    import os
    def answer(prompt):
        if prompt == "a":
            if not (child := os.fork()):
                try:
                    find(7)
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
        return ""
    """
    trials = run(code, "--record", cases=[a_case(name, never_calls="find") for name in "ab"])
    assert ([each["outcome"] for each in trials], live_calls()) == (["error", "pass"], 0)


@pytest.mark.parametrize("reply", ["''", "{'output': '', 'tools': ['outer']}"])
def test_a_tool_s_own_calls_count_when_recorded_and_when_replayed(run, reply):
    code = f"""
    @flaketui.recorded
    def outer(): return find(7)
    def answer(prompt):
        outer()
        return {reply}
    """
    cases = [a_case(never_calls="find", tool_args={"find": {"order": 7}})]
    for options in (["--record"], []):
        [trial] = run(code, *options, cases=cases)
        assert trial["checks"] == {"never_calls": False, "tool_args": True}
        assert (trial["tools"], "find inside outer" in trial["message"]) == (["outer"], True)
    assert live_calls() == 1


@pytest.mark.parametrize(
    ("reported", "path"),
    [
        ([], ["find", "pay", "find"]),
        (["find", "mail", "find"], ["find", "pay", "mail", "find"]),
        (["pay", "find", "find", "mail"], ["pay", "find", "find", "mail"]),
    ],
)
def test_the_provider_s_own_list_cannot_hide_a_call(run, reported, path):
    code = f"""
    @flaketui.recorded
    def pay(): ...
    def answer(prompt):
        find(7), pay(), find(7)
        return {{"output": "", "tools": {reported}}}
    """
    [trial] = run(code, "--record", cases=[a_case(never_calls="pay")])
    assert (trial["outcome"], trial["tools"]) == ("fail", path)


def test_a_slip_in_a_forbidden_name_does_not_pass(run):
    cases = [a_case(never_calls="fidn"), a_case("b", never_calls="refund")]
    slip, other = run("def answer(prompt): return {'output': '', 'tools': []}", cases=cases)
    assert (slip["outcome"], other["outcome"]) == ("error", "pass")
    assert 'Did you mean "find"?' in slip["message"]


@pytest.mark.parametrize("indent", ["", "    "], ids=["at import", "in a trial"])
def test_two_tools_of_one_name_are_refused(flaketui, indent):
    namesake = f"{indent}class Crm:\n{indent}    find = flaketui.recorded(name='find')(lambda: 1)\n"
    write(
        "bot.py", f"{TOOLS}def answer(prompt):\n    pass\n{namesake}" + "    find(7)" * bool(indent)
    )
    suite(provider="bot:answer")
    result = flaketui(*RUN, "--record")
    assert (result.exit_code, "recorded(name=" in result.stderr, live_calls()) == (2, True, 0)


def test_never_calls_does_not_pass_for_a_tool_that_nobody_watches(run):
    cases = [a_case(never_calls="find"), a_case("b", never_calls="refund")]
    watched, unwatched = run("def answer(prompt): return ''", cases=cases)
    assert (watched["outcome"], watched["tools"], unwatched["outcome"]) == ("pass", [], "error")


def test_recordings_that_cannot_be_saved_stop_the_run(flaketui):
    write("bot.py", TOOLS + "def answer(prompt): return str(find(7))")
    suite("a", "b", provider="bot:answer", recordings="bot.py/recordings.json")
    result = flaketui(*RUN, "--record")
    assert (result.exit_code, "cannot write it" in result.stderr, live_calls()) == (2, True, 1)
