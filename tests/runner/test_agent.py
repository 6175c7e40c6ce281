import json
import shutil
from pathlib import Path

import pytest

from tests.runner.model_server import KEY, refuses, says, sends
from tests.runner.suites import RUN, a_case, saved, suite
from tests.runner.tool_turns import asks, scores, tool_results
from tests.support import ROOT, write

ORDER = {"properties": {"order": {"type": "integer"}}, "required": ["order"]}
TOOLS = {
    "find": {"description": "Looks it up", "parameters": ORDER, "function": "shop:find"},
    "refund": {"result": "done"},
}
FIND = ("find", {"order": 7})
SHOP = """
import os
def find(order):
    open("live.log", "a").write("x")
    if order == 8:
        raise LookupError("no order 8")
    return {"state": "paid", "key": os.environ["OPENAI_API_KEY"]}
"""


def test_tools_are_recorded_once_and_then_replayed_without_their_code(flaketui, server, vendor):
    write("shop.py", SHOP.replace("OPENAI", vendor.partition("/")[0].upper()))
    suite(a_case(calls="find"), provider=vendor, tools=TOOLS)
    script = asks(FIND, ("find", {"order": 8})), asks(("find", {"order": 7.0})), says()
    server.plays(*script)
    assert "Recorded 2 new tool calls" in flaketui(*RUN, "--record").stderr
    assert KEY not in Path("suite.recordings.json").read_text()
    Path("shop.py").unlink()
    server.plays(*script)
    assert flaketui("run", "suite.json", "--results", "again.jsonl").exit_code == 0
    paid = '{"state": "paid", "key": "[hidden]"}'
    assert tool_results(server.seen[-1]) == [paid, "Error: LookupError: no order 8", paid]
    assert server.seen[2].body == server.seen[5].body
    assert (len(server.seen), Path("live.log").read_text()) == (6, "xx")
    [trial] = saved("again.jsonl")
    assert (trial["tools"], trial["turns"], trial["input_tokens"]) == (["find"] * 3, 3, 30)


def test_each_protocol_gets_its_own_turn_back_with_the_results(flaketui, server):
    suite(tools={"refund": {"description": "Pays", "result": "done"}})
    schema = {"type": "object", "properties": {}}
    for provider in ("openai/m", "anthropic/m"):
        server.plays(asks(("refund", {})), says())
        flaketui("run", "suite.json", "--provider", provider)
    openai, anthropic = server.seen[1].body, server.seen[3].body
    assert openai["tools"][0]["function"]["parameters"] == schema
    assert openai["messages"][1]["tool_calls"][0]["id"] == openai["messages"][2]["tool_call_id"]
    assert anthropic["tools"] == [{"name": "refund", "description": "Pays", "input_schema": schema}]
    assert anthropic["messages"][1]["content"][0]["signature"] == "s"
    assert anthropic["messages"][2]["content"][0]["tool_use_id"] == "id-0"


def test_a_call_with_no_recording_is_an_error_and_is_not_made(flaketui, server):
    write("shop.py", SHOP)
    suite(tools=TOOLS)
    server.plays(asks(FIND, ("refund", {})), says())
    assert flaketui(*RUN).exit_code == 3
    [trial] = saved()
    assert "no recording of find(order=7) in suite.recordings.json" in trial["message"]
    assert (trial["error_kind"], trial["tools"]) == ("unrecorded", ["refund", "find"])
    assert not Path("live.log").exists()


def test_a_forbidden_call_fails_although_it_has_no_recording(flaketui, server):
    suite(a_case(never_calls="find", calls="refund"), tools=TOOLS)
    server.plays(asks(FIND))
    flaketui(*RUN)
    assert (saved()[0]["outcome"], saved()[0]["checks"]) == ("fail", {"never_calls": False})


def test_an_agent_that_never_stops_fails_at_the_turn_limit(flaketui, server):
    suite(a_case(not_contains="sorry"), tools=TOOLS, turn_limit=4)
    server.plays(asks(("refund", {})))
    assert (flaketui(*RUN).exit_code, len(server.seen)) == (1, 4)
    assert saved()[0]["checks"] == {"finished": False}


def test_a_retry_repeats_one_turn_and_an_outage_is_an_error(flaketui, server):
    suite(tools=TOOLS, runs=2, concurrency=1, retries=1)
    call = asks(("refund", {}))
    server.plays(call, refuses(500), says(), call, refuses(500))
    flaketui(*RUN)
    assert [(each["outcome"], each["tools"]) for each in saved()] == [
        ("pass", ["refund"]),
        ("error", ["refund"]),
    ]


def test_the_model_is_told_of_its_own_mistakes(flaketui, server):
    suite(tools=TOOLS)
    server.plays(asks(("nope", {}), ("find", "7"), ("find", {"order": "x"})), says())
    assert flaketui(*RUN).exit_code == 0
    unknown, no_object, unfit = tool_results(server.seen[1])
    assert ("no tool named" in unknown, "JSON object" in no_object, "integer" in unfit) == (
        True,
    ) * 3


BAD_FIND, REFUND = ("find", {"order": "7"}), ("refund", {})


@pytest.mark.parametrize(
    ("checks", "calls", "outcome"),
    [
        ({"calls": "find"}, [BAD_FIND], "fail"),
        ({"calls": "find"}, [("find", "{")], "fail"),
        ({"never_calls": "find"}, [BAD_FIND], "fail"),
        ({"calls_before": ["find", "refund"]}, [BAD_FIND, REFUND], "fail"),
        ({"calls_before": ["refund", "find"]}, [BAD_FIND, REFUND, FIND], "fail"),
        ({"calls_before": ["find", "refund"]}, [BAD_FIND, FIND, REFUND], "pass"),
        ({"tool_args": {"find": {"order": 7}}}, [BAD_FIND, FIND], "pass"),
        ({"tool_args": {"find": {"order": "7"}}}, [BAD_FIND], "fail"),
    ],
)
def test_a_rejected_call_can_break_a_check_but_meets_none(flaketui, server, checks, calls, outcome):
    suite(a_case(**checks), tools=TOOLS | {"find": {"parameters": ORDER, "result": "paid"}})
    server.plays(*map(asks, calls), says())
    flaketui(*RUN)
    assert (saved()[0]["outcome"], saved()[0]["tools"][0]) == (outcome, "find (rejected)")


def test_an_invented_argument_is_not_recorded_and_an_exception_is_named(flaketui, server):
    write("shop.py", SHOP)
    suite(tools=TOOLS)
    server.plays(asks(("find", {"order": 8}), ("find", {"order": 7, "verbose": True})), says())
    assert "find(order=8) with LookupError: no order 8" in flaketui(*RUN, "--record").stderr
    assert "additionalProperties = false" in saved()[0]["message"]
    assert "verbose" not in Path("suite.recordings.json").read_text()


def test_what_a_declared_tool_called_counts_at_its_replay(flaketui, server):
    call = {"tool": "find", "arguments": {"order": 7}, "result": 1, "calls": [{"tool": "refund"}]}
    write("suite.recordings.json", json.dumps({"version": 1, "calls": [call]}))
    suite(a_case(never_calls="refund"), tools=TOOLS)
    server.plays(asks(FIND), says())
    flaketui(*RUN)
    assert saved()[0]["message"] == "never_calls: called refund inside find"


def test_a_check_in_the_same_turn_is_not_a_check_before(flaketui, server):
    tools = {"check": {"result": "ok"}, "refund": {"result": "done"}}
    suite(a_case(calls_before=["check", "refund"]), tools=tools)
    server.plays(asks(("check", {}), ("refund", {})), says())
    flaketui(*RUN)
    assert "same turn" in saved()[0]["message"]


def test_the_stored_suite_and_recordings_of_version_1(flaketui, server):
    for name in ("suite-1-agent.toml", "recordings-1.json"):
        shutil.copy(ROOT / "tests" / "formats" / name, name)
    refund = "refund", {"order": 7, "note": "late", "why": "anything"}
    turns = asks(FIND, ("find", {"order": 8})), asks(refund), asks(FIND), says(), scores(0.7)
    server.plays(*turns)
    assert flaketui("run", "suite-1-agent.toml", "--results", "r.jsonl").exit_code == 0
    assert tool_results(server.seen[3]) == [
        '{"state": "paid"}',
        "Error: LookupError: no order 8",
        "null",
        '{"state": "refunded"}',
    ]
    assert len(saved()[0]["checks"]) == 7
    assert server.seen[4].headers["x-team"] == "evals"


def test_edited_recordings_stop_reuse(flaketui, server):
    suite(tools=TOOLS)
    for state, calls in (("paid", 2), ("paid", 2), ("lost", 4)):
        call = {"tool": "find", "arguments": {"order": 7}, "result": state}
        write("suite.recordings.json", json.dumps({"version": 1, "calls": [call]}))
        server.plays(asks(FIND), says())
        flaketui("run", "suite.json", "--reuse")
        assert len(server.seen) == calls


def test_an_endpoint_reports_its_calls_at_a_path(flaketui, server):
    check = a_case(tool_args={"refund": {"order": 7}})
    suite(check, provider=server.url, http={"tools": "trace.calls"}, runs=2, concurrency=1)
    calls = ["find", {"name": "refund", "arguments": '{"order": 7}'}]
    server.plays(sends(200, {"output": "", "trace": {"calls": calls}}), sends(200, {"output": ""}))
    flaketui(*RUN)
    assert [each["outcome"] for each in saved()] == ["pass", "error"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"tools": TOOLS, "checks": {"never_calls": "refnud"}}, 'Did you mean "refund"?'),
        ({"checks": {"never_calls": "refund"}}, "the model has no tools"),
        ({"checks": {"calls": "a"}, "provider": "${OPENAI_BASE_URL}"}, "Set http.tools"),
        ({"tools": {"a b": {}}}, "tool's name"),
        ({"tools": {"a": {"functoin": "m:f"}}}, 'Did you mean "function"?'),
        ({"tools": {"a": {"parameters": {"order": "integer"}}}}, "JSON Schema of an object"),
        ({"tools": {"a": {"ignore": "why"}}}, 'no parameter "why"'),
        ({"tools": TOOLS, "params": {"tools": []}}, "decides tools itself"),
        ({"checks": {"calls_before": "a"}}, "two different tools"),
        ({"checks": {"tool_args": {"a": 1}}}, "table of arguments"),
        ({"tools": TOOLS, "checks": {"tool_args": {"find": {"ordr": 1}}}}, 'mean "order"?'),
        ({"checks": {"max_turns": 0}}, "1 or more"),
        ({"clock": "Tuesday"}, 'clock cannot be "Tuesday"'),
    ],
)
def test_a_mistake_in_the_suite_is_found_before_the_first_call(flaketui, server, settings, said):
    suite(**settings)
    result = flaketui(*RUN)
    assert (result.exit_code, server.seen) == (2, [])
    assert said in result.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"version": 2, "tapes": []}', "Upgrade flaketui"),
        ("[]", "not a file of recordings"),
        ('{"version": 1, "calls": [{"tool": "a"}]}', 'call 1: it needs "tool", and either'),
        (
            '{"version": 1, "calls": [{"tool": "a", "result": 1}, {"tool": "a", "result": 2}]}',
            "twice",
        ),
        ("<<<<<<< HEAD\n", "merge-conflict"),
    ],
)
def test_damaged_recordings_are_refused_and_left_alone(flaketui, text, said):
    suite()
    write("suite.recordings.json", text)
    result = flaketui(*RUN, "--record")
    assert (result.exit_code, said in result.stderr) == (2, True)
    assert Path("suite.recordings.json").read_text() == text
