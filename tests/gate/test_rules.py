import pytest

from flaketui.invocation import open_workspace
from flaketui.workspace import GateOptions
from tests.support import case, entry, records, rule, trials, workspace, write

STEADY = case("steady", "P" * 100)  # keeps a few errors under max_error_rate


def ruled(rows, policy="", **options):
    ruling = workspace(rows, policy, **options).ruling
    return ruling.colour, [each.rule for each in ruling.findings if each.level != "note"]


def notes(rows, policy):
    findings = workspace(rows, policy).ruling.findings
    return {each.rule: each.message for each in findings if each.level == "note"}


def test_without_a_policy_any_failure_is_red():
    assert ruled(trials(a="PPP")) == ("green", [])
    assert ruled(trials(a="P" * 99 + "F")) == ("red", ["failure"])


def test_a_pass_on_retry_does_not_erase_the_failure():
    assert ruled(case("a", "F") + case("a", "P", origin="retry")) == ("red", ["failure"])
    assert ruled(case("a", "P") + case("a", "F", origin="retry")) == ("red", ["failure"])


def test_manual_reruns_never_change_the_ruling():
    assert ruled(case("a", "P") + case("a", "FFF", origin="manual")) == ("green", [])
    reruns = case("a", "P" * 50, origin="manual")
    assert ruled(case("a", "F" * 10) + reruns, entry("a")) == ("red", ["floor"])
    assert ruled(reruns) == ("undecided", ["no_trials"])


def test_the_worst_case_is_named_first():
    rows = trials(mild="PPPF", broken="FFFF", bad="PFFF", unsafe="PPPPPF")
    findings = workspace(rows, rule("safe", ["unsafe"], "invariant")).ruling.findings
    assert [each.case.id for each in findings] == ["unsafe", "broken", "bad", "mild"]


class TestQuarantine:
    def test_it_excuses_failures_and_still_reports_them(self):
        assert ruled(trials(a="PPFPF"), entry("a")) == ("green", [])
        assert (
            "3/5, excused until 2027-01-19 (@team)"
            in notes(trials(a="PPFPF"), entry("a"))["quarantined"]
        )

    def test_it_excuses_that_exact_id_only(self):
        assert ruled(trials(ab="PF"), entry("a") + entry("a*")) == ("red", ["failure"])

    def test_ten_failures_are_under_a_floor_of_39_percent_and_nine_are_not(self):
        assert ruled(trials(a="F" * 10), entry("a")) == ("red", ["floor"])
        assert ruled(trials(a="F" * 9), entry("a")) == ("green", [])
        assert "after 10 straight failures" in notes(trials(a="F"), entry("a"))["quarantined"]

    def test_it_counts_on_its_last_day_and_not_after(self):
        assert ruled(trials(a="PF"), entry("a", expires="2026-12-25")) == ("green", [])
        [finding] = workspace(trials(a="PF"), entry("a", expires="2026-12-24")).ruling.findings
        assert finding.level == "red"
        assert "@team" in finding.message
        assert "flaketui quarantine renew a" in finding.message

    def test_an_expired_entry_does_not_redden_a_passing_case(self):
        assert ruled(trials(a="PP"), entry("a", expires="2026-12-24")) == ("green", [])
        assert "expired" in notes(trials(a="PP"), entry("a", expires="2026-12-24"))

    def test_variants_narrow_it(self):
        rows = case("a", "PF", variant="win") + case("a", "PF", variant="mac")
        ruling = workspace(rows, entry("a", more='variants = ["win"]')).ruling
        assert [each.case.variant for each in ruling.findings if each.level == "red"] == ["mac"]

    def test_it_comes_before_a_pass_rate(self):
        assert ruled(trials(a="PPFF"), rule("r", ["*"], 0.9) + entry("a")) == ("green", [])

    def test_a_failure_outside_any_test_is_never_excused(self):
        policy = rule("r", ["*"], 0) + entry("a", floor=0)
        assert ruled(case("a", "F", not_a_test=True), policy) == ("red", ["not_a_test"])

    def test_notes_tell_what_needs_attention(self):
        policy = entry("gone") + entry("soon", expires="2027-01-01") + entry("fixed")
        said = notes(trials(soon="P", fixed="F" + "P" * 35), policy + rule("r", ["none/*"], 0.5))
        assert said["unmatched_entry"].startswith("gone:")
        assert said["expiring"].startswith("soon:")
        assert said["earned_release"].startswith("fixed:")
        assert "matches no case" in said["unmatched_rule"]
        assert "earned_release" not in notes(trials(fixed="P" * 34), entry("fixed"))

    @pytest.mark.parametrize(
        ("recorded", "earlier", "needed"),
        [
            ("passes = 10\ntrials = 20", "", 9),
            ("passes = 196\ntrials = 200", "", 383),
            ("", "PF" * 10, 9),
            ("passes = 10\ntrials = 20", ("P" * 19 + "F") * 5, 138),  # a partial fix
        ],
    )
    def test_release_takes_more_passes_the_rarer_the_failure_was(self, recorded, earlier, needed):
        policy = entry("a", more=recorded)
        assert "earned_release" not in notes(trials(a=earlier + "P" * (needed - 1)), policy)
        said = notes(trials(a=earlier + "P" * needed), policy)
        assert f"{needed} straight passes" in said["earned_release"]


class TestInvariant:
    def test_nothing_excuses_it(self):
        policy = (
            rule("lax", ["*"], 0.1) + rule("safe", ["safety/*"], "invariant") + entry("safety/a")
        )
        assert ruled(case("safety/a", "P" * 99 + "F"), policy) == ("red", ["invariant"])

    def test_one_that_names_checks_leaves_the_others_to_later_rules(self):
        policy = rule("safe", ["*"], "invariant", ["pii"]) + entry("a")
        style = case("a", "P", checks={"pii": True}) + case(
            "a", "F", checks={"pii": True, "tone": False}
        )
        assert ruled(style, policy) == ("green", [])
        assert ruled(style + case("a", "F", checks={"pii": False}), policy) == (
            "red",
            ["invariant"],
        )

    def test_it_has_to_be_seen_to_hold(self):
        policy = rule("safe", ["a"], "invariant") + entry("a")
        assert ruled(STEADY + case("a", "SS"), policy) == ("undecided", ["invariant_skipped"])
        assert ruled(STEADY + case("a", "EE"), policy) == ("undecided", ["mostly_errored"])

    def test_a_mistyped_check_is_pointed_out(self):
        said = notes(case("a", "P", checks={"pii": True}), rule("safe", ["*"], "invariant", ["pi"]))
        assert "never recorded: pi" in said["unmatched_rule"]


class TestMinPassRate:
    def test_it_is_met_at_the_rate_and_missed_under_it(self):
        assert ruled(trials(a="P" * 8 + "FF"), rule("r", ["a"], 0.8)) == ("green", [])
        [finding] = workspace(trials(a="P" * 7 + "FFF"), rule("r", ["a"], 0.8)).ruling.findings
        assert "8/10 required, got 7/10" in finding.message

    def test_the_first_rule_that_matches_applies(self):
        lax, strict = rule("lax", ["a"], 0.5), rule("strict", ["*"], 0.9)
        assert ruled(trials(a="PPPF"), lax + strict) == ("green", [])
        assert ruled(trials(a="PPPF"), strict + lax) == ("red", ["min_pass_rate"])

    def test_retries_do_not_lift_the_rate(self):
        rows = case("a", "F") + case("a", "PPP", origin="retry")
        assert ruled(rows, rule("r", ["a"], 0.5)) == ("red", ["min_pass_rate"])

    def test_without_planned_trials_it_excuses_nothing(self):
        assert ruled(case("a", "PF", origin="retry"), rule("r", ["a"], 0.1)) == ("red", ["failure"])

    @pytest.mark.parametrize("other", [{"tone": False, "json": False}, {"tone": True}, None])
    def test_one_that_names_checks_excuses_no_other_failure(self, other):
        policy = rule("r", ["a"], 0.5, ["tone"])
        rows = case("a", "PPP", checks={"tone": True}) + case("a", "F", checks={"tone": False})
        assert ruled(rows, policy) == ("green", [])
        assert ruled(rows + case("a", "F", checks=other), policy) == ("red", ["failure"])

    @pytest.mark.parametrize(
        ("pattern", "name", "colour"),
        [
            ("t[1]*", "t[1]-x", "green"),
            ("t[1]", "t1", "red"),
            ("a?c", "abc", "red"),
            ("a.c", "abc", "red"),
            ("a", "ab", "red"),
            ("A", "a", "red"),
            ("*b", "a/\nb", "green"),
        ],
    )
    def test_only_the_star_is_special_in_a_pattern(self, pattern, name, colour):
        assert ruled(case(name, "PF"), rule("r", [pattern], 0.5))[0] == colour


class TestUndecided:
    @pytest.mark.parametrize("rows", [[{"flaketui": 1}], trials(a="SS")])
    def test_no_trials_is_never_green(self, rows):
        assert ruled(rows) == ("undecided", ["no_trials"])

    def test_errors_up_to_the_limit_are_tolerated(self):
        assert ruled(trials(a="P" * 9 + "E")) == ("green", [])
        assert ruled(trials(a="P" * 8 + "E")) == ("undecided", ["max_error_rate"])

    def test_a_case_that_mostly_errored_unless_it_is_quarantined(self):
        assert ruled(STEADY + case("a", "PE")) == ("green", [])
        assert ruled(STEADY + case("a", "PEE")) == ("undecided", ["mostly_errored"])
        assert ruled(STEADY + case("a", "PEE"), entry("a")) == ("green", [])

    def test_red_outranks_it(self):
        assert ruled(trials(a="F", b="EEE"))[0] == "red"

    def test_infrastructure_failures_count_as_errors(self):
        policy = '[policy]\ninfrastructure = ["HTTP 5\\\\d\\\\d"]'
        outage = case("a", "PP") + case("a", "F", message="got HTTP 503")
        assert ruled(outage, policy) == ("undecided", ["max_error_rate"])
        assert ruled(STEADY + outage, policy, runner_exits=(1,)) == ("green", [])
        assert ruled(STEADY + case("a", "F", message="HTTP 404"), policy) == ("red", ["failure"])

    def test_an_expected_variant_that_is_absent_or_only_skipped(self):
        policy, linux = '[policy]\nexpect = ["linux", "win"]', case("a", "P", variant="linux")
        assert ruled(linux, policy) == ("undecided", ["expect"])
        assert ruled(linux + case("a", "S", variant="win"), policy) == ("undecided", ["expect"])
        assert ruled(linux + case("a", "P", variant="win"), policy) == ("green", [])

    @pytest.mark.parametrize(
        ("outcomes", "code", "colour"),
        [("PP", 0, "green"), ("PP", 1, "undecided"), ("PF", 1, "green"), ("PF", 137, "undecided")],
    )
    def test_a_runner_exit_that_nothing_explains(self, outcomes, code, colour):
        assert ruled(trials(a=outcomes), entry("a"), runner_exits=(0, code))[0] == colour

    def test_a_missing_shard(self):
        def shard(index):
            return [
                {"flaketui": 1, "shard": {"index": index, "count": 2, "of": "x"}},
                *case(str(index), "P"),
            ]

        assert ruled(shard(2)) == ("undecided", ["missing_shard"])
        assert ruled(shard(2) + shard(1)) == ("green", [])

    def test_a_path_without_a_report(self):
        write("empty/notes.txt", "")
        ruling = open_workspace([records(trials(a="P")), "empty"], GateOptions()).ruling
        assert (ruling.colour, ruling.findings[0].rule) == ("undecided", "no_report")

    def test_a_profile_overrides_the_policy(self):
        policy = '[policy.profiles.nightly]\nmax_error_rate = 0.5\nset = "smoke"'
        assert ruled(trials(a="PPE"), policy)[0] == "undecided"
        assert ruled(trials(a="PPE"), policy, profile="nightly")[0] == "green"


def test_trouble_that_the_ruling_does_not_count_is_still_named():
    rows = (
        STEADY
        + case("a", "P")
        + case("a", "F", message="HTTP 500")
        + case("b", "PF", origin="manual")
    )
    said = notes(rows, '[policy]\ninfrastructure = ["HTTP 5"]')
    assert "a: 1 of 2 trials errored, counting 1 failure" in said["errored"]
    assert "b: its manual reruns passed 1/2" in said["manual_reruns"]


def test_a_later_ci_attempt_is_noted(monkeypatch):
    monkeypatch.setenv("GITHUB_RUN_ATTEMPT", "2")
    assert "attempt 2" in notes(trials(a="P"), "")["ci_attempt"]
