"""What the runner and the pytest plugin keep of a trial."""

from tests.runner.suites import RUN, a_case, saved, suite
from tests.support import run_pytest, write

CALL = {"name": "find", "arguments": {"order": 7}}
EVIDENCE = {
    "context": [{"id": "doc-1", "text": "Orders ship on Monday."}],
    "transcript": [{"role": "assistant", "content": "", "tool_calls": [CALL]}],
}


def test_a_run_keeps_the_question_the_checks_and_what_a_function_adds(flaketui):
    write("bot.py", f"def answer(prompt): return {EVIDENCE | {'output': 'Friday'}!r}")
    suite(a_case("When?", contains="Monday"), provider="bot:answer")
    flaketui(*RUN)
    [trial] = saved()
    assert (trial["input"], trial["context"]) == ("When?", EVIDENCE["context"])
    assert "Monday" in str(trial["expected"])
    assert [CALL] in [message.get("tool_calls") for message in trial["transcript"]]


def test_a_test_keeps_what_it_records_and_its_trace():
    fields = EVIDENCE | {"input": "When?", "expected": "Monday"}
    write("test_it.py", f"def test_a(flaketui_record): flaketui_record('Friday', **{fields}); 1/0")
    run_pytest("--flaketui", "--flaketui-results=r.jsonl")
    [trial] = [each for each in saved() if "case" in each]
    assert {name: trial[name] for name in fields} == fields
    assert "test_it.py:1" in trial["trace"]
