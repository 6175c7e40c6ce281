import pytest

from tests.support import entry, records, rule, trials, workspace, write

BAD_POLICIES = {
    "syntax": ("version = 1\nowner = @me", "line 2", "straight quotes"),
    "conflict": (
        "<<<<<<< HEAD\nversion = 1\n=======\n>>>>>>> b\n",
        "line 1",
        "Resolve the conflict",
    ),
    "bare CR": ("version = 1\r[policy]\r", "line 1", "bare CR"),
    "fence": ("```toml\nversion = 1\n```", "line 1", "code fence"),
    "no-break space": ("version =\xa01", "line 1", "no-break space"),
    "curly quotes": (entry("a").replace('"ties"', "\u201cties\u201d"), "line 3", "curly quotes"),
    "newer": ("version = 3", "line 1", "Upgrade flaketui"),
    "typo": ("[policy]\n\nmax_eror_rate = 0.2", "line 3", 'Did you mean "max_error_rate"'),
    "typo in a table": ("[polcy.rules.a]\ninvariant = true", "line 1", 'Did you mean "policy"'),
    "stray rule": ("[rules.a]\ninvariant = true", "line 1", "Move it under [policy]"),
    "typo in a profile": ("[policy.profiles.pr]\nslak = 0.1", "line 2", 'Did you mean "slack"'),
    "percent": (rule("r", ["a"], 80), "line 3", "from 0 to 1"),
    "nan": (rule("r", ["a"], "nan"), "line 3", "from 0 to 1"),
    "no demand": ('[policy.rules.r]\ncases = ["a"]', "line 1", "exactly one"),
    "two demands": (rule("r", ["a"], 0.5) + "invariant = true", "line 1", "exactly one"),
    "no cases": (rule("r", [], 0.5), "line 2", "every case"),
    "regex": ('[policy]\ninfrastructure = ["(oops"]', "line 2", "backslash"),
    "catch-all": ('[policy]\ninfrastructure = ["timeout|"]', "line 2", "only an outage"),
    "missing key": (entry("a").replace('owner = "@team"\n', ""), "line 1", "Add owner"),
    "blank reason": (entry("a").replace("ties", " "), "line 3", "some text"),
    "overlong": (entry("a", expires="2027-03-21"), "line 5", "expire by 2027-03-20"),
    "future": (entry("a", added="2026-12-27"), "line 4", "Today is 2026-12-25"),
    "renewed ahead": (entry("a", more="renewed = 2027-01-10"), "line 7", "Today is"),
    "not a date": (entry("a", expires='"soon"'), "line 5", "a date"),
    "unquoted dots": (entry("a").replace('"a"', "tests.a"), "line 1", "whole id in quotes"),
    "variant": (entry("a", more='variant = "win"'), "line 7", 'Did you mean "variants"'),
    "twice": (entry("a") + entry("a"), "line 8", "Merge the two"),
    "array": ('[[quarantine]]\nid = "a"', "line 1", "a table"),
    "profile's key": ("[policy]\nruns = 5", "line 2", 'unknown key "runs"'),
}


@pytest.mark.parametrize(("text", "place", "fix"), BAD_POLICIES.values(), ids=BAD_POLICIES)
def test_a_bad_policy_is_located_and_never_overwritten(flaketui, policy_path, text, place, fix):
    write(policy_path, text)
    before, results = policy_path.read_bytes(), records(trials(b="PF"))
    for command in (
        ["gate", results],
        ["quarantine", "add", "b", "--reason", "r", "--from", results],
    ):
        result = flaketui(*command)
        assert result.exit_code == 2
        assert f"quarantine.toml, {place}" in result.stderr
        assert fix in result.stderr
    assert policy_path.read_bytes() == before


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("# café\n" + text).encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("2027-01-19", '"2027-01-19"').encode(),
        lambda text: (text + 'reviewed = true\n[team]\nchannel = "ci"').encode(),
    ],
)
def test_a_policy_means_the_same_however_it_was_saved(saved):
    expected = workspace(trials(a="P"), entry("a")).ruling.policy
    assert workspace(trials(a="P"), saved(entry("a"))).ruling.policy == expected


def test_the_limit_on_length_runs_from_the_last_renewal():
    policy = entry("a", added="2025-01-01", expires="2027-03-20", more="renewed = 2026-12-20")
    assert workspace(trials(a="PF"), policy).ruling.colour == "green"


def test_the_nearest_policy_up_to_the_git_root_is_used(flaketui, monkeypatch):
    write("../quarantine.toml", "this is outside the repo")
    write(".git/HEAD", "")
    records(trials(a="PF"), "sub/deep/results.jsonl")
    monkeypatch.chdir("sub/deep")
    assert flaketui("gate", "results.jsonl").exit_code == 1
    flaketui("quarantine", "add", "a", "--reason", "r", "--owner", "o", "--from", "results.jsonl")
    assert flaketui("gate", "results.jsonl", "--quarantine", "../../quarantine.toml").exit_code == 0
    write("../quarantine.toml", "version = 1")
    assert flaketui("gate", "results.jsonl").exit_code == 1
