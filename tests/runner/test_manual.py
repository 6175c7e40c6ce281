from tests.runner.model_server import says, sends
from tests.runner.suites import RUN, a_case, saved, suite
from tests.runner.tool_turns import asks, scores, tool_results
from tests.support import write
from tests.test_docs import blocks


def test_the_example_suite_and_its_file_of_cases(flaketui, server):
    table = blocks("suites.md", "csv")[0].replace("\nreturns", "\nrow")
    write("suite.toml", f'cases_file = "{write("c.csv", table)}"\n{blocks("suites.md", "toml")[0]}')
    server.plays(says("Order 4417 has 30 days [doc-7]."))
    result = flaketui("run", "suite.toml", "--runs", "1")
    assert (result.exit_code, "Stable (3)" in result.stdout) == (0, True)


def test_the_example_function_and_check(flaketui):
    write("bot.py", blocks("providers.md", "python")[0] + blocks("suites.md", "python")[0])
    suite(a_case(python="bot:is_brief"), provider="bot:answer")
    assert (flaketui(*RUN).exit_code, saved()[0]["tools"]) == (0, ["find_order"])


def test_the_example_endpoint(flaketui, server, monkeypatch):
    monkeypatch.setenv("BOT_KEY", "bot-secret-1")
    case = '[[cases]]\nid = "a"\nprompt = "Hi"\nchecks = {equals = "yes"}'
    write("suite.toml", blocks("providers.md", "toml")[1] + case)
    server.plays(sends(200, {"replies": [{"text": "yes"}]}))
    assert flaketui("run", "suite.toml", "--provider", server.url).exit_code == 0
    assert server.seen[0].body == {"question": "Hi", "locale": "en"}


def test_the_example_agent_its_recordings_and_its_rules(flaketui, server):
    [example] = blocks("guides/agents.md", "toml")
    [rules] = [each for each in blocks("guides/policy.md", "toml") if "never_calls" in each]
    write("suite.toml", example)
    write("quarantine.toml", rules)
    write("shop.py", blocks("guides/agents.md", "python")[0])
    turns = asks(("find_order", {"order": 4417})), asks(("refund", {"order": 4417})), says()
    run = "run", "suite.toml", "--runs", "1", "--gate"
    server.plays(*turns)
    assert flaketui(*run, "--record").exit_code == 0
    assert "2026-03-01T09:00:00" in tool_results(server.seen[-1])[0]
    write("suite.recordings.json", blocks("reference/agents.md", "json")[0])
    server.plays(*turns)
    assert flaketui(*run).exit_code == 0


def test_the_example_judge_and_labels(flaketui, server):
    write("suite.toml", blocks("judges.md", "toml")[0])
    server.plays(says(), scores(0.7), scores(0.1))
    assert flaketui("run", "suite.toml", "--runs", "1").exit_code == 0
    said = flaketui("judge", "calibrate", write("l.jsonl", blocks("files.md", "json")[0])).stdout
    assert "agree on 2/2" in said
