import pytest

from tests.runner.model_server import KEY, refuses, says, sends
from tests.runner.suites import RUN, a_case, saved, suite
from tests.runner.tool_turns import asks

TOOLS = {"refund": {"description": "Pays", "result": "done"}}
NEEDS_RESPONSES = refuses(400, "No tools with reasoning here.", param="reasoning_effort")
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "refund", "arguments": "{}"}


def message(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def responds(*items, **fields):
    usage = {"input_tokens": 10, "output_tokens": 2}
    body = {"status": "completed", "error": None, "output": items, "usage": usage, "model": "m-1"}
    return sends(200, body | fields, retry_after_ms=1)


def newer_model(handler):
    if handler.path.endswith("/chat/completions"):
        return NEEDS_RESPONSES(handler)
    if len(handler.body["input"]) == 1:
        return responds(REASONING, CALL)(handler)
    return responds(message("One moment.", phase="commentary"), message("yes"))(handler)


def test_a_model_that_takes_tools_only_there_runs_its_loop_on_responses(flaketui, server):
    server.plays(newer_model)
    suite(a_case(calls="refund", equals="yes"), tools=TOOLS, system="Be brief.", runs=6)
    flaketui(*RUN, "--concurrency", "2")
    found = {(each["outcome"], each["model"], each["input_tokens"]) for each in saved()}
    assert found == {("pass", "m-1", 20)}
    assert sum(each.path == "/v1/chat/completions" for each in server.seen) <= 2
    last = server.seen[-1]
    assert (last.path, last.headers["authorization"]) == ("/v1/responses", f"Bearer {KEY}")
    result = {"type": "function_call_output", "call_id": "c1", "output": "done"}
    assert last.body["input"] == [{"role": "user", "content": "a"}, REASONING, CALL, result]
    assert (last.body["instructions"], last.body["store"]) == ("Be brief.", False)
    [tool] = last.body["tools"]
    assert (tool["type"], tool["name"], tool["strict"]) == ("function", "refund", False)


def test_a_server_that_takes_tools_on_chat_completions_stays_there(flaketui, server):
    server.plays(refuses(400, "prompt is too long"), asks(("refund", {})), says())
    suite(provider="openai/gpt-6-sol", tools=TOOLS, runs=2, concurrency=1)
    flaketui(*RUN)
    assert {each.path for each in server.seen} == {"/v1/chat/completions"}
    assert [trial["outcome"] for trial in saved()] == ["error", "pass"]


def test_params_get_the_names_that_they_have_there(flaketui, server):
    schema = {"name": "answer", "schema": {"type": "object"}}
    params = {
        "max_completion_tokens": 9,
        "reasoning_effort": "low",
        "verbosity": "low",
        "response_format": {"type": "json_schema", "json_schema": schema},
        "tools": [{"type": "function", "function": {"name": "refund"}}],
        "tool_choice": {"type": "function", "function": {"name": "refund"}},
        "top_p": 1,
    }
    server.plays(refuses(404, "This model is only supported in v1/responses."), responds(CALL))
    suite(a_case(calls="refund"), params=params)
    assert flaketui(*RUN).exit_code == 0
    body = server.seen[1].body
    assert {key: body[key] for key in body.keys() - {"model", "input", "store", "include"}} == {
        "max_output_tokens": 9,
        "reasoning": {"effort": "low"},
        "text": {"verbosity": "low", "format": {"type": "json_schema", **schema}},
        "tools": [{"type": "function", "name": "refund", "strict": False}],
        "tool_choice": {"type": "function", "name": "refund"},
        "top_p": 1,
    }


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "error"),
        ({"status": "incomplete", "incomplete_details": {"reason": "max_messages"}}, "error"),
        ({"status": "cancelled"}, "error"),
        ({"status": "failed", "error": {"code": "server_error", "message": "Oops"}}, "pass"),
    ],
)
def test_a_response_that_did_not_complete_is_retried_or_no_pass(flaketui, server, fields, outcome):
    server.plays(NEEDS_RESPONSES, responds(message("yes"), **fields), responds(message("yes")))
    suite(tools=TOOLS)
    flaketui(*RUN)
    assert (saved()[0]["outcome"], len(server.seen)) == (outcome, 3 if outcome == "pass" else 2)
