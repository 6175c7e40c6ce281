import asyncio
import socket
import threading
import time
from email.utils import formatdate
from pathlib import Path

import httpx
import pytest

from flaketui.remote.retry_after import retry_after
from flaketui.runner.providers.retries import RateLimiter, backoff
from tests.runner.model_server import KEY, drips, drops, refuses, says, sends
from tests.runner.suites import RUN, saved, suite
from tests.support import write

TALK = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": "Ready?"},
]
TALKING = {"id": "a", "messages": TALK, "checks": {"equals": "yes"}}


def test_openai_gets_the_conversation_and_no_params_of_ours(flaketui, server):
    suite(TALKING, system_file=write("system.md", "Be brief.\r\n"))
    assert flaketui(*RUN).exit_code == 0
    [seen] = server.seen
    assert (seen.path, seen.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    system = {"role": "system", "content": "Be brief."}
    assert seen.body == {"model": "small", "messages": [system, *TALK]}


@pytest.mark.parametrize(
    ("settings", "version", "header"),
    [
        ({}, "2026-10-21", "authorization"),
        ({"params": {"temperature": 1}}, "2023-06-01", "x-api-key"),
        ({"http": {"headers": {"Anthropic-Version": "2023-01-01"}}}, "2023-01-01", "x-api-key"),
    ],
)
def test_anthropic_gets_the_version_that_the_suite_needs(
    flaketui, server, settings, version, header
):
    suite(TALKING, provider="anthropic/small", system="Be brief.", **settings)
    assert flaketui(*RUN).exit_code == 0
    [seen] = server.seen
    assert (seen.path, seen.headers["anthropic-version"]) == ("/v1/messages", version)
    assert [name for name, value in seen.headers.items() if KEY in value] == [header]
    body = {"model": "small", "max_tokens": 4096, "system": "Be brief.", "messages": TALK}
    assert seen.body == body | settings.get("params", {})


def test_calls_come_first_and_tokens_and_cost_after(flaketui, vendor):
    suite("a", "b", provider=vendor, runs=5, prices={"input": 1000, "output": 10_000})
    said = flaketui(*RUN).stderr
    assert "10 calls, 8 at a time" in said.splitlines()[0]
    assert "Used 100 input and 20 output tokens, which cost 0.3000" in said
    assert {(trial["output"], trial["model"]) for trial in saved()} == {("yes", "small-1")}


def test_eight_calls_are_in_flight_together(flaketui, server):
    together = threading.Barrier(8, timeout=60)
    server.plays(lambda handler: (together.wait(), says()(handler)))
    suite(runs=16, retries=0)
    flaketui(*RUN)
    assert [trial["outcome"] for trial in saved()] == ["pass"] * 16


@pytest.mark.parametrize(
    "trouble",
    [
        refuses(408),
        refuses(409),
        refuses(500),
        refuses(529, "Overloaded", type="overloaded_error"),
        sends(400, {}, x_should_retry="true", retry_after_ms=1),
        sends(200, {"error": {"code": 502, "message": "upstream died"}}, retry_after_ms=1),
        sends(200, {"error": {"type": "overloaded_error"}}, retry_after_ms=1),
        sends(
            200,
            {"choices": [{"message": {"content": "ye"}, "error": {"code": 502}}]},
            retry_after_ms=1,
        ),
        drops,
    ],
)
def test_passing_trouble_is_retried_and_leaves_no_mark(flaketui, server, vendor, trouble):
    suite(provider=vendor)
    server.plays(trouble, says())
    result = flaketui(*RUN)
    assert ([trial["outcome"] for trial in saved()], len(server.seen)) == (["pass"], 2)
    assert "Retrying: " in result.stderr


def test_retry_after_holds_back_the_next_trial_too(flaketui, server, vendor):
    suite("a", "b", provider=vendor, concurrency=1, retries=0)
    server.plays(sends(429, {}, retry_after="0.3"), says())
    flaketui(*RUN)
    refused, next_trial = server.seen
    assert next_trial.at - refused.at > 0.25
    assert [trial["outcome"] for trial in saved()] == ["error", "pass"]


def test_a_burst_of_429s_costs_no_trial(flaketui, server, vendor):
    suite("a", "b", provider=vendor, runs=8, retries=8)
    server.plays(*[sends(429, {}, retry_after="0.01")] * 8, says())
    flaketui(*RUN)
    assert ([trial["outcome"] for trial in saved()], len(server.seen)) == (["pass"] * 16, 24)


async def test_a_rate_limit_halves_the_calls_in_flight_until_answers_come():
    async def admitted():
        waiting = [asyncio.create_task(limiter.__aenter__()) for _ in range(10)]
        await asyncio.sleep(0)
        inside = sum(not task.cancel() for task in waiting)
        for _ in range(inside):
            await limiter.__aexit__()
        return inside

    limiter = RateLimiter(8)
    limiter.on_rate_limit(0)
    assert await admitted() == 4
    for _ in range(50):
        limiter.on_answer()
    assert await admitted() == 8
    limiter.on_rate_limit(600)
    assert await admitted() == 0


def test_waits_are_read_as_the_sdks_read_them():
    def wait(**headers):
        return retry_after(httpx.Headers({k.replace("_", "-"): v for k, v in headers.items()}))

    assert (wait(retry_after_ms="1500", retry_after="9"), wait(retry_after="9")) == (1.5, 9)
    assert 3000 < wait(retry_after=formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert {wait(retry_after=text) for text in ("soon", "nan", "-1", "inf")} == {None}
    assert 0.375 <= backoff(0) <= 0.5 < 6 <= backoff(5000) <= 8


@pytest.mark.parametrize(
    ("trouble", "calls", "said"),
    [
        (refuses(529, "Overloaded"), 2, "HTTP 529: Overloaded (after retries)"),
        (refuses(429, "Slow down"), 2, "HTTP 429: Slow down"),
        (refuses(400, "prompt is too long"), 1, "HTTP 400: prompt is too long"),
        (sends(503, b"<html>Down</html>", x_should_retry="false"), 1, "<html>Down"),
        (sends(200, b'{"choices": ['), 1, 'is not JSON: {"choices": ['),
        (sends(200, {"choices": "x"}), 1, "reply has no"),
        (sends(200, {"error": {"message": "upstream died"}}), 1, "upstream died"),
        (says(None), 1, "has no text"),
        (says("", cut=True), 1, "cut short by a token limit, before any text"),
        (drops, 2, "broke"),
    ],
)
def test_lasting_trouble_is_an_error_with_the_real_reason(
    flaketui, server, vendor, trouble, calls, said
):
    suite({"id": "a", "prompt": "", "checks": {"not_contains": "x"}}, provider=vendor, retries=1)
    server.plays(trouble)
    assert flaketui(*RUN).exit_code == 3
    [trial] = saved()
    assert (trial["outcome"], len(server.seen)) == ("error", calls)
    assert said in trial["message"]


def test_a_slow_drip_times_out(flaketui, server, vendor):
    suite(provider=vendor, retries=0)
    server.plays(drips)
    assert flaketui(*RUN, "--timeout", "0.3").exit_code == 3
    assert saved()[0]["message"] == "provider timed out after 0.3 s"


def test_a_server_that_is_not_there_is_named(flaketui):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unlistening.getsockname()[1]}"
        suite(retries=0, http={"base_url": f"http://{host}/v1"})
        assert flaketui(*RUN).exit_code == 3
    assert f"cannot connect to {host}" in saved()[0]["message"]


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (refuses(401, f"Incorrect API key provided: {KEY}"), "refused the key"),
        (refuses(403), "denied access"),
        (refuses(404, code="model_not_found"), "does not know the model"),
        (refuses(404, "model: small", type="not_found_error"), "does not know the model"),
        (sends(404, b"Not Found"), "nothing answers prompts at that address"),
        (refuses(429, code="insufficient_quota"), "out of money"),
        (refuses(429, details={"error_code": "spend_limit_reached"}), "out of money"),
        (refuses(402), "out of money"),
        (refuses(400, "Your credit balance is too low"), "out of money"),
        (refuses(400, "Unsupported value", param="top_p"), "refuses top_p"),
        (refuses(429, wait_ms=3_600_000), "a wait of 60 minutes"),
    ],
)
def test_what_would_fail_every_call_stops_the_run_at_once(flaketui, server, vendor, trouble, said):
    suite(provider=vendor, runs=1000, concurrency=2, params={"top_p": 1})
    server.plays(trouble)
    result = flaketui(*RUN)
    assert (result.exit_code, saved()) == (2, [])
    assert len(server.seen) <= 2
    assert said in result.stderr
    assert KEY not in result.output


@pytest.mark.parametrize("concurrency", [1, 8])
def test_the_run_stops_when_its_first_calls_are_all_refused_alike(flaketui, server, concurrency):
    suite(runs=1000, concurrency=concurrency)
    server.plays(refuses(500), refuses(400, "This account is on hold."))
    result = flaketui(*RUN)
    assert (result.exit_code, "on hold" in result.stderr) == (2, True)
    assert len(server.seen) < 1000


def test_quick_refusals_do_not_stop_a_run_whose_answer_is_slow(flaketui, server):
    def answers_only_a(handler):
        if handler.body["messages"][0]["content"] != "a":
            return refuses(400)(handler)
        server.wait_for_requests(20)
        return says()(handler)

    suite("a", *map(str, range(19)), concurrency=2)
    server.plays(answers_only_a)
    flaketui(*RUN)
    assert sorted(trial["outcome"] for trial in saved()) == ["error"] * 19 + ["pass"]


def test_filtered_prompts_at_the_start_do_not_stop_the_run(flaketui, server):
    suite(runs=7, concurrency=1)
    server.plays(*[refuses(400, code="content_filter")] * 6, says())
    flaketui(*RUN)
    assert [trial["outcome"] for trial in saved()] == ["error"] * 6 + ["pass"]


def test_a_refusal_of_one_prompt_does_not_stop_the_rest(flaketui, server):
    suite(runs=4, concurrency=1)
    server.plays(refuses(403, "flagged by moderation"), says(), refuses(403), says())
    flaketui(*RUN)
    assert [trial["outcome"] for trial in saved()] == ["error", "pass", "error", "pass"]


def test_an_answer_that_was_cut_short_says_so(flaketui, server, vendor):
    suite(provider=vendor)
    server.plays(says("y", cut=True))
    assert "1 answer was cut short" in flaketui(*RUN).stderr
    [trial] = saved()
    assert (trial["outcome"], trial["truncated"]) == ("fail", True)
    assert "cut short" in trial["message"]


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        (
            "openai/m",
            {
                "choices": [
                    {"message": {"tool_calls": [{"function": {"name": "find", "arguments": "{"}}]}}
                ]
            },
        ),
        ("anthropic/m", {"content": [{"type": "tool_use", "name": "find", "input": {}}]}),
    ],
)
def test_tool_calls_are_recorded(flaketui, server, provider, body):
    suite(provider=provider)
    server.plays(sends(200, body))
    flaketui(*RUN)
    assert (saved()[0]["tools"], saved()[0]["output"]) == (["find"], "")


def test_a_key_that_the_server_echoes_reaches_no_file_and_no_screen(
    flaketui, server, vendor, tmp_path
):
    suite(provider=vendor, runs=3, concurrency=1, retries=0)
    server.plays(says(f"yes {KEY}"), refuses(500, "x" * 295 + KEY), sends(200, KEY.encode()))
    result = flaketui(*RUN, "--json", "r.json", "--out", "r.md")
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert saved()[0]["output"] == "yes [hidden]"
    assert KEY[:4].encode() not in b"".join([*files, result.output_bytes])


def test_advice_on_aliases_seeds_and_a_model_that_changed(flaketui, server):
    suite(provider="openai/small-latest", runs=2, params={"seed": 0})
    server.plays(says(model="small-1"), says(model="small-2"))
    said = flaketui(*RUN).stderr
    assert "alias that moves" in said
    assert "A fixed seed" in said
    assert "served model changed" in said
    suite(runs=2)
    assert "Warning" not in flaketui("run", "suite.json").stderr


def test_the_user_s_own_endpoint(flaketui, server, monkeypatch):
    monkeypatch.setenv("BOT_KEY", "bot-secret-1")
    http = {
        "headers": {"X-Token": "${BOT_KEY}"},
        "request": {"q": "Ask: {{prompt}}", "history": "{{messages}}", "user": {"id": "{{id}}"}},
        "answer": "replies[0].text",
    }
    url = f"{server.url}/ask?key=${{BOT_KEY}}"
    suite(TALKING, provider=url, vars={"id": 7}, http=http, runs=2, concurrency=1)
    server.plays(sends(200, {"replies": [{"text": "yes"}]}, set_cookie="a=b"), sends(200, {}))
    result = flaketui(*RUN)
    first, second = server.seen
    assert first.body == {"q": "Ask: Ready?", "history": TALK, "user": {"id": 7}}
    assert (first.path, first.headers["x-token"]) == ("/ask?key=bot-secret-1", "bot-secret-1")
    assert {"authorization", "cookie"}.isdisjoint(second.headers)
    assert [trial["outcome"] for trial in saved()] == ["pass", "error"]
    assert "has no replies[0].text" in saved()[1]["message"]
    assert "bot-secret" not in result.output


@pytest.mark.parametrize(
    ("query", "http", "said"),
    [
        ("?api_key=hunter2", {}, "seems to hold a key"),
        ("", {"headers": {"A": "${NOT_SET}"}}, "http.headers: NOT_SET is not set"),
        ("", {"headers": {"A": "hunter2\nB"}}, "line break"),
        ("", {"request": {"q": "{{promt}}"}}, 'Did you mean "prompt"'),
        ("", {"request": {"q": "fixed"}}, "the prompt would not be sent"),
    ],
)
def test_an_unusable_endpoint_is_found_before_the_first_call(flaketui, server, query, http, said):
    suite(provider=server.url + query, http=http)
    result = flaketui(*RUN)
    assert (result.exit_code, server.seen, Path("r.jsonl").exists()) == (2, [], False)
    assert said in result.stderr
    assert "hunter2" not in result.output
