import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support import (
    AWKWARD_TEXTS,
    case,
    entry,
    git,
    history,
    needs_git,
    records,
    rule,
    trials,
    write,
)


@pytest.fixture
def audit(flaketui):
    return lambda *options: json.loads(
        flaketui("quarantine", "audit", *options, "--json", "-").stdout
    )


def commit(author, policy=None, day=20, file="quarantine.toml"):
    if not Path(".git").exists():
        git("init", "-q", "-b", "main")
    if policy is not None:
        write(file, policy)
    git("add", "-A")
    by = f"--author={author} <{author}@example.com>"
    git("commit", "-q", "--allow-empty", "-m", "Change", by, f"--date=2026-12-{day}T12:00:00Z")


def who_did_what(audited):
    return [
        ((each["author"] or "?").split()[0], each["action"], each["name"])
        for each in audited["changes"]
    ]


@pytest.mark.parametrize(
    ("expires", "outcomes", "flags", "code"),
    [
        ("2027-01-02", "PF", [], 0),
        ("2027-01-01", "PF", ["expiring"], 1),
        ("2026-12-25", "PF", ["expiring"], 1),
        ("2026-12-24", "PF", ["expired"], 1),
        ("2027-01-19", "F" * 20, ["collapsed"], 1),
        ("2026-12-24", "F" * 20, ["collapsed", "expired"], 1),
        ("2027-01-19", "P" * 35, ["earned_release"], 0),
        ("2027-01-19", "", ["unmatched"], 0),
    ],
)
def test_what_needs_attention_is_exit_1(flaketui, audit, expires, outcomes, flags, code):
    write("quarantine.toml", entry("a", expires=expires))
    results = records(trials(a=outcomes, other="P"))
    assert audit("--from", results)["entries"][0]["flags"] == flags
    assert flaketui("quarantine", "audit", "--from", results).exit_code == code


def test_a_collapse_is_counted_through_the_builds_and_comes_first(audit):
    write("quarantine.toml", entry("a", expires="2026-12-24") + entry("b"))
    results = records(history("b", "PFPP" + "F" * 14) + history("a", "P" * 18))
    first = audit("--from", results)["entries"][0]
    assert (first["id"], first["flags"]) == ("b", ["collapsed"])


def test_it_gives_the_rate_now_against_then_and_says_what_it_cannot_see(flaketui):
    write("quarantine.toml", entry("a", more="passes = 7\ntrials = 10"))
    blind = flaketui("quarantine", "audit")
    assert "a drop there would not show" in blind.stdout
    assert "no git history" in blind.stderr
    said = flaketui("quarantine", "audit", "--from", records(case("a", "PPF", variant="mac")))
    assert "7/10 then, 2/3 (21–94%) on mac now; floor 0.39" in said.stdout
    assert "5 days from 2026-12-20; until 2027-01-19 (25 days left)" in said.stdout
    assert "would not show" not in said.stdout


def test_results_that_were_cut_short_are_named(audit):
    header = {"flaketui": 1, "plan": {"cases": ["a", "b"], "runs": 1}}
    warnings = audit("--from", records([header, *trials(a="P")]))["warnings"]
    assert "results.jsonl" in warnings[0]


@needs_git
def test_git_tells_who_added_renewed_and_loosened_and_when(flaketui, audit):
    safety = rule("safety", ["safety/*"], "invariant")
    commit("ada", safety + entry("a") + entry("b"))
    commit("bo", safety + entry("a", expires="2027-02-01", more="renewed = 2026-12-21"), day=21)
    later = entry("a", floor=0.1, expires="2027-02-01", more="renewed = 2026-12-21")
    commit("cy", "[policy]\nslack = 0.2\n" + safety.replace("/*", "/pii") + later, day=22)
    write("quarantine.toml", Path("quarantine.toml").read_text().replace("@team", "@other"))
    audited = audit()
    assert who_did_what(audited) == [
        ("ada", "added", "a"),
        ("ada", "added", "b"),
        ("ada", "added", "safety"),
        ("bo", "renewed", "a"),
        ("bo", "removed", "b"),
        ("cy", "loosened", "a"),
        ("cy", "loosened", "safety"),
        ("cy", "loosened", "slack"),
        ("?", "changed", "a"),
    ]
    assert audited["changes"][3]["time"] == "2026-12-21T12:00:00+00:00"
    assert audited["changes"][5]["commit"] == git("rev-parse", "HEAD").strip()
    text = flaketui("quarantine", "audit").stdout
    assert 'not committed, changed: owner from "@team" to "@other"' in text
    assert "loosened setting slack: slack rose from 0 to 0.2" in text


@needs_git
@pytest.mark.parametrize(("floor", "by_the_merge"), [(0.39, []), (0.1, [("cy", "loosened", "m")])])
def test_a_merge_answers_only_for_what_it_changed_itself(audit, floor, by_the_merge):
    commit("ada", entry("m"))
    git("checkout", "-q", "-b", "side")
    commit("bo", entry("m") + entry("z"))
    git("checkout", "-q", "main")
    commit("ada", entry("a") + entry("m"))
    git("merge", "-q", "--no-commit", "-s", "ours", "side")
    commit("cy", entry("a") + entry("m", floor=floor) + entry("z"))
    added = [("ada", "added", "a"), ("ada", "added", "m"), ("bo", "added", "z")]
    assert sorted(who_did_what(audit())) == added + by_the_merge


@needs_git
def test_the_trail_outlasts_a_rename_and_a_commit_that_broke_the_file(audit):
    commit("ada", entry("a"), file="old [1].toml")
    git("mv", "old [1].toml", "quarantine.toml")
    commit("bo")
    commit("cy", "[quarantine")
    commit("di", entry("a", floor=0.1))
    audited = audit()
    assert who_did_what(audited) == [("ada", "added", "a"), ("di", "loosened", "a")]
    assert "by cy <cy@example.com>" in audited["warnings"][0]


@needs_git
def test_a_shallow_clone_blames_nobody_for_what_is_older(audit, monkeypatch):
    commit("ada", entry("a"))
    commit("bo")
    commit("cy", entry("a") + entry("b"))
    git("clone", "-q", "--depth=2", Path.cwd().as_uri(), "../clone")
    monkeypatch.chdir("../clone")
    audited = audit()
    assert who_did_what(audited) == [("?", "added", "a"), ("cy", "added", "b")]
    assert "--unshallow" in audited["warnings"][0]


@needs_git
def test_a_repo_without_a_policy_has_nothing_to_review(flaketui):
    commit("ada")
    result = flaketui("quarantine", "audit")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "Nothing is quarantined." in result.stdout


@needs_git
def test_users_text_stays_text_in_every_format(flaketui, monkeypatch):
    policy = ""
    for text in AWKWARD_TEXTS:
        quoted = json.dumps(text)
        policy += entry(text, expires="2026-12-24").replace('"ties"', quoted)
        policy += rule(quoted, [text], 0.5)
    commit("*ada*", policy)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    result = flaketui("quarantine", "audit", "--out", "audit.md")
    assert not {"\x1b", "\r", "\u202e"} & set(result.stdout)
    markdown = Path("audit.md").read_text("utf-8")
    tokens = MarkdownIt("gfm-like").parse(markdown)
    assert {child.type for token in tokens for child in token.children or ()} == {"text"}
    assert Path("summary.md").read_text("utf-8") == markdown


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--out", "quarantine.toml"], "would overwrite"),
        (["--quarantine", "typo.toml"], "no such file"),
        (["--from", "nowhere"], "nowhere"),
    ],
)
def test_unusable_arguments_are_exit_2(flaketui, options, said):
    write("quarantine.toml", entry("a"))
    result = flaketui("quarantine", "audit", *options)
    assert (result.exit_code, said in result.stderr) == (2, True)
