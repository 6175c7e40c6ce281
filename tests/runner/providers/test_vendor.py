from pathlib import Path

import pytest

from flaketui.model.errors import FlaketuiError
from flaketui.runner.providers.vendor import find_access
from flaketui.runner.suite.loading import Suite
from flaketui.runner.suite.settings import Http, Settings
from tests.runner.model_server import KEY, refuses, says, sends, serving
from tests.runner.suites import RUN, a_case, saved, suite
from tests.runner.tool_turns import asks

VENDOR = "https://api.vendor.invalid/v1"
TOOLS = {"refund": {"result": "done"}}


def access(**http):
    """Only reads settings: no address here is called."""
    return find_access("ACME", VENDOR, Suite(Path("suite.toml"), Settings(http=Http(**http)), {}))


@pytest.mark.parametrize(
    ("base_url", "gets_key"),
    [
        (None, True),
        (VENDOR, True),
        ("https://eu.api.vendor.invalid/v1", True),
        ("https://gateway.invalid/mine/v1/", True),
        ("${ACME_PROXY}/v1", True),
        ("https://gateway.invalid/theirs/v1", False),
        ("https://other.invalid/v1", False),
        ("http://api.vendor.invalid/v1", False),
        ("https://api.vendor.invalid.other.invalid/v1", False),
        ("https://myapi.vendor.invalid/v1", False),
        ("${ACME_PROXY}.other.invalid/v1", False),
    ],
)
def test_the_key_is_for_the_vendor_and_the_user_s_own_address(monkeypatch, base_url, gets_key):
    monkeypatch.setenv("ACME_API_KEY", KEY)
    monkeypatch.setenv("ACME_BASE_URL", "https://gateway.invalid/mine/v1")
    monkeypatch.setenv("ACME_PROXY", "https://proxy.invalid")
    assert access(base_url=base_url).key == (KEY if gets_key else "")


def test_only_the_vendor_s_own_server_needs_a_key(flaketui, server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert flaketui("run", suite()).exit_code == 0
    assert "authorization" not in server.seen[0].headers
    with pytest.raises(FlaketuiError, match="ACME_API_KEY is not set"):
        access()


@pytest.mark.parametrize("role", ["product", "judge"])
def test_a_server_that_only_the_suite_names_gets_no_key_and_the_user_is_told(
    flaketui, vendor, role
):
    with serving() as other:
        other.plays(refuses(401))
        named = {"provider": vendor, "http": {"base_url": other.url}}
        suite(**named) if role == "product" else suite(a_case(judge="Kind"), judge=named)
        result = flaketui(*RUN)
    assert (result.exit_code, "_BASE_URL" in result.stderr) == (2, True)
    assert KEY not in str(other.seen[0].headers)


def ends_with(ending, text="The code is"):
    choice = {"message": {"content": text}, "finish_reason": ending}
    blocks = [{"type": "text", "text": text}] if text else []
    return sends(200, {"choices": [choice], "content": blocks, "stop_reason": ending})


def test_an_answer_that_is_not_whole_can_fail_but_never_pass(flaketui, server, vendor):
    bad = ["length", "max_tokens", "model_context_window_exceeded", "content_filter", "refusal"]
    bad += ["pause_turn", "schema_enforcement_failed", "insufficient_system_resource", "SAFETY"]
    whole = ["stop", "end_turn", "eos", "eos_token", None]
    server.plays(*map(ends_with, bad + whole), ends_with("refusal", "It is 1234"))
    suite(a_case(not_contains="1234"), provider=vendor, runs=len(bad + whole) + 1, concurrency=1)
    flaketui(*RUN)
    outcomes = [trial.get("error_kind", trial["outcome"]) for trial in saved()]
    assert outcomes == ["incomplete"] * len(bad) + ["pass"] * len(whole) + ["fail"]


def test_the_suite_s_own_limit_may_cut_an_answer_that_passes(flaketui, server, vendor):
    server.plays(says(cut=True), ends_with("model_context_window_exceeded", "yes"))
    suite(provider=vendor, params={"max_tokens": 2}, runs=2, concurrency=1)
    flaketui(*RUN)
    assert [trial["outcome"] for trial in saved()] == ["pass", "error"]


def test_an_endpoint_that_passes_the_ending_on_is_held_to_it(flaketui, server):
    server.plays(ends_with("content_filter", "yes"))
    suite(provider=server.url, http={"answer": "choices.0.message.content"})
    flaketui(*RUN)
    assert saved()[0]["error_kind"] == "incomplete"


def test_a_judge_s_score_in_an_answer_that_is_not_whole_is_no_verdict(flaketui, server):
    server.plays(says(), ends_with("length", '<think>Perhaps {"score": 1}, but'))
    suite(a_case(judge="Kind"), judge={"provider": "openai/judge"})
    flaketui(*RUN)
    assert saved()[0]["error_kind"] == "judge"


def test_silence_is_an_answer_only_after_a_tool(flaketui, server, vendor):
    silence = ends_with("end_turn", None)
    server.plays(asks(("refund", {})), silence, silence)
    suite(a_case(not_contains="sorry"), provider=vendor, tools=TOOLS, runs=2, concurrency=1)
    flaketui(*RUN)
    assert [trial["outcome"] for trial in saved()] == ["pass", "error"]


def test_the_calls_of_a_reply_that_is_not_whole_are_not_answered(flaketui, server):
    call = {"type": "tool_use", "id": "1", "name": "refund", "input": {}}
    server.plays(sends(200, {"content": [call], "stop_reason": "schema_enforcement_failed"}))
    suite(a_case(calls="refund"), provider="anthropic/small", tools=TOOLS)
    flaketui(*RUN)
    assert (saved()[0]["error_kind"], len(server.seen)) == ("incomplete", 1)
