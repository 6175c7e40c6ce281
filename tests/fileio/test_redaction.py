import json
import os
import sys
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

import pytest

from flaketui.fileio.redaction import hide, hide_in_trials, remember
from flaketui.model.trial import Trial
from tests.support import case, in_subprocess, records, write

KEY = "made-up-0123456789abcdefghij-end"


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        *((name, KEY, KEY) for name in ("A_API_KEY", "STRIPE_KEY_LIVE", "PGPASSWORD", "npm_token")),
        ("DB_PASS", "hunter42", "hunter42"),
        ("DATABASE_URL", "postgres://app:p%40ssw0rd1@db/app", "p@ssw0rd1"),
        ("SEARCH_URL", f"https://search.test/q?lang=en&api_key={KEY}", KEY),
        ("SQL", "Server=db;Password=hunter42;User=app", "hunter42"),
        ("SQL", "Server=db;Pwd=hunter42;Uid=app", "hunter42"),
        ("BLOB", f"https://store.test/a?sv=1&sig={KEY}", KEY),
        ("REMOTE", f"https://{KEY}@git.test/a", KEY),
        *((name, KEY, KEY) for name in ("OPENAI_API_KEYS", "DB_PW", "SERVICE_CREDS")),
        ("SIGNING_KEY", f"first line\n{KEY}\nlast line", KEY),
    ],
)
def test_the_environment_s_secrets_are_hidden(monkeypatch, name, value, secret):
    assert hide(f"got {secret}.") == f"got {secret}."
    monkeypatch.setenv(name, value)
    assert hide(f"got {secret}.") == "got [hidden]."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("POSTGRES_PASSWORD", "postgres"),
        ("KEYBOARD_LAYOUT", KEY),
        ("STOP_TOKENS", "<|im_end|>"),
        ("REMOTE", "ssh://deploy2027@git.test/a"),
        ("TOKEN_URL", "https://login.test/oauth2/token"),
        ("SECRET_NAME", "projects-2027-production"),
        ("SSH_KEY", sys.executable),
        ("PYTEST_CURRENT_TEST", "test_url[?key=abcd1234efgh] (call)"),
    ],
)
def test_what_only_sounds_like_a_secret_stays(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert hide(value) == value


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        (f"'{KEY[:12]}...{KEY[-13:]}' == 'x'", "'[hidden]...[hidden]' == 'x'"),
        (f"{KEY[:20]}…", "[hidden]…"),
        ("made-up words, to the hij-end...", "made-up words, to the hij-end..."),
        ("redis://:pw@cache:6379/0", "redis://:[hidden]@cache:6379/0"),
        ("http://host:8080/a@b", "http://host:8080/a@b"),
        (f"Authorization: Bearer {'a1' * 12}", "Authorization: Bearer [hidden]"),
        (f"key sk-proj-{'a1' * 12}.", "key [hidden]."),
        (f"GET /v1?api_key={'a1' * 10}&q=1", "GET /v1?api_key=[hidden]&q=1"),
        (f"{{'X-Api-Key': '{'a1' * 10}'}}", "{'X-Api-Key': '[hidden]'}"),
        (f"AWS_SECRET_ACCESS_KEY={'a/1' * 10}", "AWS_SECRET_ACCESS_KEY=[hidden]"),
        (f"Authorization: Basic {'aB' * 11}==", "Authorization: Basic [hidden]"),
        (f"hf_{'ab' * 17} gsk_{'a1' * 26}", "[hidden] [hidden]"),
        (f"session=eyJ{'a' * 17}.eyJ{'b' * 30}.{'c' * 43};", "session=[hidden];"),
        ("api_key=settings_for_the_model", "api_key=settings_for_the_model"),
        (f"cache_key={'a1' * 10}", f"cache_key={'a1' * 10}"),
        ("Basic internationalization", "Basic internationalization"),
        ("task-2027-01-24-nightly-build", "task-2027-01-24-nightly-build"),
    ],
)
def test_shortened_secrets_and_well_known_shapes_are_hidden(text, hidden):
    remember(KEY)
    assert hide(text) == hidden


def test_a_secret_is_hidden_however_a_message_spells_it():
    secret = 'p"a/s\\s-é-12345'
    remember(secret)
    text = f"{secret} {quote(secret, safe='')} {json.dumps(secret)}"
    assert hide(text) == '[hidden] [hidden] "[hidden]"'


def test_every_field_of_a_trial_is_cleaned_and_its_numbers_stay():
    def trial(text):
        return Trial("a", "fail", duration=1.5, trace=text, input={text: [text, 7]})

    remember(KEY)
    clean = Trial("b", "pass")
    assert hide_in_trials([trial(KEY), clean]) == [trial("[hidden]"), clean]


def test_cases_that_differ_only_in_a_secret_stay_apart(monkeypatch):
    monkeypatch.setenv("A_KEY", KEY + "a")
    monkeypatch.setenv("B_KEY", KEY + "b")
    ids = [f"t[{KEY}a]", f"t[{KEY}b]", "t[ftp://u:1@h]", "t[ftp://u:2@h]"]
    trials = hide_in_trials([Trial(each, "pass") for each in ids])
    assert [each.case for each in trials] == ["t[[hidden A_KEY]]", "t[[hidden B_KEY]]", *ids[2:]]


def test_nothing_that_a_gate_publishes_holds_a_secret_from_another_tool_s_report():
    secret = 'zq7_<a>&"b"*c*_9vx'  # each format escapes some of it
    failure = f"<failure message={quoteattr(f'refused {secret}')}/>"
    write("j.xml", f'<testsuite><testcase classname="c" name="a">{failure}</testcase></testsuite>')
    done = in_subprocess(
        *("gate", "j.xml", "--json=r.json", "--out=r.md", "--junit=r.xml"),
        API_TOKEN=secret,
        GITHUB_ACTIONS="true",
        GITHUB_STEP_SUMMARY="summary.md",
    )
    files = [Path(name).read_text() for name in ("r.json", "r.md", "r.xml", "summary.md")]
    published = done.stdout + done.stderr + "".join(files)
    assert (done.returncode, "zq7" in published, "9vx" in published) == (1, False, False)
    assert "refused [hidden]" in published


def test_the_log_hides_a_secret_that_is_in_no_trial():
    done = in_subprocess("report", records(case("a", "P")), f"--{KEY}", API_TOKEN=KEY)
    assert (done.returncode, KEY in done.stderr, "[hidden]" in done.stderr) == (2, False, True)


def test_a_key_that_is_given_before_a_command_is_in_nothing_that_is_stored(flaketui):
    write(
        "leak.py",
        "import json, os, sys\n"
        "trial = {'case': 'a', 'outcome': 'fail', 'message': os.environ['MY_KEY']}\n"
        "open(sys.argv[1], 'w').write(json.dumps(trial))\n"
        "sys.exit(1)\n",
    )
    flaketui("run", "--runs=1", "--", f"MY_KEY={KEY}", sys.executable, "leak.py", "{report}")
    stored = "".join(
        each.read_text() for each in Path(os.environ["XDG_DATA_HOME"]).rglob("*.json*")
    )
    assert ('"message":"[hidden]"' in stored, KEY in stored) == (True, False)
