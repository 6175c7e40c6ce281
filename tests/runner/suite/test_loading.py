import json
from pathlib import Path

import msgspec
import pytest

from flaketui.model.errors import FlaketuiError
from flaketui.runner.suite.loading import load_suite
from flaketui.runner.suite.settings import Http, Prices
from flaketui.store.runs import Recipe
from tests.runner.suites import a_case, suite
from tests.support import ROOT, write

SAMPLES = ROOT / "tests" / "formats"
CASE = '[[cases]]\nid = "a"\nchecks = {contains = "x"}\n'


def only_case(name):
    [case] = load_suite(Path(name)).cases.values()
    return case


def refusal(name, text):
    with pytest.raises(FlaketuiError) as raised:
        load_suite(Path(write(name, text)))
    return str(raised.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[]", "one case or more"),
        ('{"cases": []}', "one case or more"),
        ("3", "a list of cases"),
        ('{"runs": 1, "runs": 2}', "given twice"),
        ('{"sytem": "x"}', 'Did you mean "system"'),
        (json.dumps([a_case(json_schema={"type": "thing"})]), "not a JSON Schema"),
        (json.dumps([a_case(json_schema="gone.json")]), "gone.json: cannot read it"),
        (json.dumps([a_case(max_seconds="soon")]), "number of seconds"),
        (json.dumps([a_case(python="check")]), "not module:function"),
        ('[{"id": "a",}]', "line 1, column"),
        ("[3]", "case 1: this is not a JSON object"),
        (json.dumps([a_case(), a_case()]), 'case 2 ("a"): case 1 has the same id'),
        (json.dumps([a_case(contain="x")]), 'Did you mean "contains"'),
        (json.dumps([a_case() | {"promt": ""}]), 'Did you mean "prompt"'),
        (json.dumps([a_case() | {"checks": {}}]), "could never fail"),
        (json.dumps([a_case(contains=[])]), "check contains"),
        (json.dumps([a_case(contains="")]), "check contains"),
        (json.dumps([a_case(regex="(")]), "not a regular expression"),
        (json.dumps([a_case(is_json=False)]), "check is_json"),
        (json.dumps([a_case(max_chars=-1)]), "whole number"),
        (json.dumps([a_case(equals=["a"])]), "one text"),
        ('[{"id": "a", "prompt": "", "checks": {"regex": "a", "regex": "b"}}]', "given twice"),
    ],
)
def test_a_bad_suite_is_located(text, said):
    with pytest.raises(FlaketuiError) as raised:
        load_suite(Path(write("cases.json", text)))
    assert str(raised.value).startswith("cases.json")
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("runs = 0", "line 1 (runs): runs cannot be 0"),
        (
            "\n[http]\nanser = 'a'",
            'line 3 (http.anser): unknown key "anser". Did you mean "answer"',
        ),
        ("version = 2\nnovelty = 1", "Upgrade flaketui"),
        ("[params]\nstream = true", "line 2 (params.stream)"),
        ("[prices]\ninput = 1", "line 1 (prices): output is missing"),
        ("[checks]\ncontain = 'x'", 'Did you mean "contains"'),
        ("system = 'a'\nsystem_file = 'b'", "Keep one"),
        ("[cases]\nid = 'a'", "[[cases]]"),
        (CASE, 'case 1 ("a"): it needs a "prompt"'),
        (
            CASE + "prompt = '{{nme}}'\nvars = {name = 1}",
            '{{nme}} has no value. Did you mean "name"',
        ),
        (CASE + "messages = [{role = 'assistant', content = 'a'}]", "must be the user's"),
        (CASE + "messages = [{role = 'bot', content = 'a'}]", "messages cannot be"),
    ],
)
def test_a_bad_toml_suite_is_located(text, said):
    message = refusal("suite.toml", text)
    assert message.startswith("suite.toml")
    assert said in message


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("c.csv", "id,prompt,contain\na,b,c", 'line 1: column "contain" is neither'),
        ("c.csv", "name,prompt,contains", 'there is no "id" column'),
        ("c.csv", 'id,prompt,contains\na,"b\nb",c\nd,e, f,g', "line 4: this row has 4 cells"),
        ("c.csv", 'id,prompt,contains\na,"b,c\nd,e,f', "line 2: its quotes"),
        ("c.csv", "id,prompt,contains\na,b,c\na,b,c", 'line 3 ("a"): line 2 has the same id'),
        ("c.csv", "id,prompt,contains\na,b,", "could never fail"),
        ("c.csv", "id,prompt,contains", "one case or more"),
        ("c.jsonl", json.dumps(a_case()) + "\n\n{oops}", "line 3, column 2"),
    ],
)
def test_a_bad_file_of_cases_is_located(name, text, said):
    message = refusal(name, text)
    assert message.startswith(name)
    assert said in message


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", 'id,prompt,contains\na,"é, ""b""\nc",007\n'),
        ("c.csv", '\ufeffsep=;\r\nID;Prompt;Contains;\r\n;;;\r\na;"é, ""b""\r\nc";007;\r\n'),
        (
            "c.csv",
            'My cases\n\nid,prompt,contains\na,"é, ""b""\nc",007'.encode("cp1252"),
        ),
        ("c.tsv", 'id\tprompt\tcontains\na\t"é, ""b""\nc"\t007'.encode("utf-16")),
        ("c.jsonl", '{"id": "a", "prompt": "é, \\"b\\"\\nc", "checks": {"contains": "007"}}\r\n'),
    ],
)
def test_a_case_is_the_same_in_whichever_file(name, text):
    listed = write("c.json", json.dumps([a_case(contains="007") | {"prompt": 'é, "b"\nc'}]))
    write("suite.toml", f'cases_file = "{write(name, text)}"')
    found, wanted = only_case("suite.toml"), only_case(listed)
    assert (found.id, found.request, found.hash) == ("a", wanted.request, wanted.hash)


def test_a_flakelens_case_keeps_its_braces_and_its_hash():
    case = only_case(write("c.json", json.dumps([a_case(contains="x") | {"prompt": "{{a}}"}])))
    assert (case.request.prompt, case.hash) == ("{{a}}", "a3c6c46da1be9050")


def test_a_value_is_not_a_template_and_a_backslash_keeps_braces():
    item = a_case() | {
        "prompt": r'{{a}} {{ b }} \{{a}} {"c": {}}',
        "vars": {"a": "{{b}}", "b": [1]},
    }
    assert only_case(suite(item)).request.prompt == '{{b}} [1] {{a}} {"c": {}}'


def test_the_hash_follows_the_case_and_not_what_is_under_test():
    item = {"id": "a", "vars": {"q": "one"}, "checks": {"contains": "x"}}
    first = only_case(suite(item, prompt="Q: {{q}}")).hash
    assert only_case(suite(item | {"sets": "s"}, prompt="Ask: {{q}}", system="Hi")).hash == first
    assert only_case(suite(item | {"vars": {"q": "two"}}, prompt="Q: {{q}}")).hash != first
    assert only_case(suite(item, prompt="Q: {{q}}", checks={"contains": "y"})).hash != first


def test_suite_version_1():
    loaded = load_suite(SAMPLES / "suite-1.toml")
    settings, (talk, row) = loaded.settings, loaded.cases.values()
    assert (settings.runs, settings.concurrency, settings.timeout, settings.retries) == (
        4,
        2,
        30,
        1,
    )
    assert (settings.params, settings.prices) == ({"temperature": 0.5}, Prices(2.5, 10))
    assert (settings.provider, settings.watch) == ("https://bot.example.com/ask", ("suite-1.*",))
    request = {"system": "{{system}}", "history": "{{messages}}"}
    assert settings.http == Http(
        None, {"Authorization": "Bearer ${BOT_KEY}"}, request, "reply.text"
    )
    assert (talk.request.system, talk.request.prompt) == ("You work for Acme.", "Is Acme open?")
    assert list(talk.checks) == ["not_contains", "json_schema", "max_seconds", "python"]
    assert row.request.prompt == "Customer: Can I return it, and when?"
    assert (row.sets, talk.hash, row.hash) == (
        ("smoke", "policy"),
        "ee8bf12c056ab2ed",
        "9098c020012799ea",
    )


def test_stored_run_version_1_with_limits():
    recipe = msgspec.json.decode((SAMPLES / "recipe-1-limits.json").read_bytes(), type=Recipe)
    assert (recipe.provider, recipe.concurrency, recipe.timeout) == ("openai/small", 2, 30)
