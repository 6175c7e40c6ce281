import json

import pytest

from tests.support import (
    REAL_DATA,
    baseline,
    case,
    entry,
    history,
    needs_real_data,
    records,
    rule,
    scored,
    workspace,
)


def ruled(rows, policy="", **options):
    ruling = workspace(rows, policy, **options).ruling
    return ruling.colour, [each.rule for each in ruling.findings if each.level != "note"]


def messages(rows, policy="", **options):
    return {each.rule: each.message for each in workspace(rows, policy, **options).ruling.findings}


def many(passes, cases=40):
    return [row for number in range(cases) for row in scored(f"c{number}", passes)]


def baseline_of_many(passes, cases=40, **more):
    baseline(**{f"c{number}": (passes, 10) for number in range(cases)}, **more)


def test_noise_is_green_and_a_real_drop_is_red_with_its_counts_and_a_command():
    baseline(a=(9, 10))
    assert ruled(scored("a", 7)) == ("green", [])
    assert ruled(scored("a", 2)) == ("red", ["baseline", "suite"])
    assert messages(scored("a", 2))["baseline"] == (
        "a: 2/10, was 9/10: a significant drop (p = 0.0027). To look: flaketui results.jsonl "
        "--case a"
    )


def test_a_drop_that_many_noisy_cases_explain_is_only_an_early_warning():
    baseline_of_many(5, cases=100, a=(9, 10))
    assert ruled(many(5, 100) + scored("a", 2)) == ("green", [])
    assert "a: 2/10, was 9/10" in messages(many(5, 100) + scored("a", 2))["early_warning"]


def test_cases_that_never_vary_cost_nothing():
    baseline_of_many(10, cases=500, a=(9, 10))
    assert "baseline" in ruled(many(10, 500) + scored("a", 2))[1]


def test_a_small_drop_everywhere_is_red_unless_the_slack_allows_it():
    baseline_of_many(10)
    assert ruled(many(9)) == ("red", ["suite"])
    assert ruled(many(9), "[policy]\nslack = 0.1") == ("green", [])
    assert ruled(many(9), "[policy.profiles.pr]\nslack = 0.1", profile="pr") == ("green", [])
    assert ruled(many(9), "[policy]\nslack = 0.09") == ("red", ["suite"])


def test_the_false_alarm_rate_is_shared_by_the_two_tests():
    baseline(a=(10, 10))  # 6/10 has p = 0.043
    assert ruled(scored("a", 6)) == ("green", [])
    assert ruled(scored("a", 6), "[policy]\nfalse_alarm_rate = 0.09")[0] == "red"


def test_a_collapse_is_never_green_and_the_trials_that_it_names_settle_it():
    baseline(a=(3, 3))
    assert ruled(scored("a", 0, 3)) == ("undecided", ["collapse"])
    assert "2 more trials would settle it" in messages(scored("a", 0, 3))["collapse"]
    assert ruled(scored("a", 0, 4))[0] == "undecided"
    assert ruled(scored("a", 0, 5))[0] == "red"


def test_with_fewer_than_three_planned_trials_any_failure_is_red():
    baseline(a=(5, 10))
    assert ruled(case("a", "PF")) == ("red", ["failure"])
    assert ruled(case("a", "F") + case("a", "PPP", origin="retry")) == ("red", ["failure"])
    assert ruled(case("a", "PFF")) == ("green", [])


@pytest.mark.parametrize("then", [(1, 1), (2, 2), (1, 2), (0, 1), (0, 2)])
def test_a_baseline_of_under_three_trials_excuses_no_failure(then):
    baseline(a=then, b=(10, 10))
    assert ruled(scored("a", 9) + scored("b", 10)) == ("red", ["failure"])
    assert ruled(scored("a", 10) + scored("b", 10)) == ("green", [])
    assert ruled(scored("b", 10)) == ("undecided", ["absent"])


def test_retries_stay_out_of_the_tests():
    baseline(a=(10, 10))
    assert ruled(scored("a", 9) + case("a", "F" * 30, origin="retry")) == ("green", [])


def test_a_case_that_never_passed_there_does_not_block():
    baseline(a=(0, 10))
    assert ruled(case("a", "F")) == ("green", [])
    assert ruled(case("a", "F", not_a_test=True)) == ("red", ["not_a_test"])


def test_a_changed_judge_is_undecided_and_never_red():
    baseline(a=(10, 10, {"judge": "old"}))
    assert ruled(scored("a", 0, judge="new")) == ("undecided", ["judge_changed"])
    assert ruled(scored("a", 10, judge="new")) == ("undecided", ["judge_changed"])
    assert ruled(scored("a", 10, judge="old")) == ("green", [])


def test_earlier_rules_come_first_and_a_pass_rate_applies_beside_it():
    baseline(a=(10, 10))
    assert ruled(scored("a", 3), entry("a", floor=0.2)) == ("green", [])
    assert ruled(scored("a", 9), rule("r", ["a"], "invariant")) == ("red", ["invariant"])
    assert ruled(scored("a", 3), rule("r", ["a"], 0.2))[0] == "red"
    assert (
        "8/10 required, got 7/10 (was 10/10)"
        in messages(scored("a", 7), rule("r", ["a"], 0.8))["min_pass_rate"]
    )


def test_an_absent_case_is_undecided_unless_that_was_meant():
    baseline(a=(10, 10), b=(10, 10))
    assert ruled(scored("a", 10)) == ("undecided", ["absent"])
    assert ruled(scored("a", 10) + case("b", "SS")) == ("undecided", ["absent"])
    assert ruled(scored("a", 10), partial=True) == ("green", [])
    assert ruled([{"flaketui": 1, "selection": "--set smoke"}, *scored("a", 10)]) == ("green", [])


def test_another_suite_s_baseline_is_left_out():
    baseline(other=(10, 10))
    assert ruled(scored("a", 10)) == ("green", [])
    assert "other_baseline" in messages(scored("a", 10))


def test_a_forgotten_label_is_not_another_suite():
    baseline(a=(10, 10, {"variant": "linux"}))
    assert ruled(scored("a", 10)) == ("undecided", ["absent"])
    assert "flaketui baseline forget --variant linux a" in messages(scored("a", 10))["absent"]


def test_many_flaky_cases_are_advised_a_baseline():
    assert "flaketui baseline accept results.jsonl" in messages(many(8))["many_flaky"]


class TestHistory:
    def past(self, outcomes):
        return {"history": (records(history("a", outcomes), "past.jsonl"),)}

    @pytest.mark.parametrize(
        ("known", "past", "now", "colour"),
        [
            ({}, "P" * 10, "F" * 10, "red"),
            ({}, "P", "F", "red"),
            ({}, "F" * 40 + "P" * 10 + "F" * 40, "F" * 10, "red"),
            ({}, "F" * 10, "F" * 10, "green"),
            ({}, "P" + "F" * 40 + "P", "F" * 10, "green"),
            # These passes came before the breakage was accepted, or after it.
            ({"time": "2026-06-04T12:00:00Z"}, "PPPFF", "F", "green"),
            ({"time": "2026-06-04T12:00:00Z"}, "PPPFP", "F", "red"),
            ({"commit": "d" * 8}, "PPPFF", "F", "green"),
            ({"commit": "d" * 8}, "PPPFP", "F", "red"),
        ],
    )
    def test_it_overrides_never_passed(self, known, past, now, colour):
        baseline(a=(0, 30, known))
        earlier = history("a", past, commits="abcde" if known else None)
        assert ruled(case("a", now), history=(records(earlier, "past.jsonl"),))[0] == colour

    def test_old_failures_do_not_redden_the_build(self):
        assert ruled(case("a", "P"), **self.past("FFF")) == ("green", [])

    def test_a_streak_through_it_can_breach_a_floor(self):
        assert ruled(case("a", "F"), entry("a"), **self.past("P" + "F" * 9)) == ("red", ["floor"])
        assert ruled(case("a", "F"), entry("a"), **self.past("FP" + "F" * 8)) == ("green", [])
        assert ruled(case("a", "P"), entry("a"), **self.past("F" * 20)) == ("green", [])

    def test_straight_passes_through_it_earn_release(self):
        assert "earned_release" in messages(case("a", "P"), entry("a"), **self.past("F" + "P" * 34))
        assert "earned_release" not in messages(
            case("a", "P"), entry("a"), **self.past("F" + "P" * 33)
        )

    def test_a_rising_flip_rate_is_an_early_warning(self):
        assert "flip_rate" in messages(case("a", "P"), **self.past("P" * 60 + "FPP" * 6))
        assert "flip_rate" not in messages(case("a", "P"), **self.past("FPP" * 26))

    def test_an_older_edition_in_it_does_not_make_the_case_edited(self):
        baseline(a=(8, 10, {"hash": "new"}))
        past = records(history("a", "PP", hash="old"), "past.jsonl")
        assert ruled(scored("a", 8, hash="new"), history=(past,)) == ("green", [])

    def test_what_came_after_the_build_is_no_part_of_it(self):
        rows = history("a", "F" * 10 + "PP")
        past = records(rows[:9] + rows[10:], "past.jsonl")
        assert ruled(rows[9:10], entry("a"), history=(past,)) == ("red", ["floor"])
        past = records(rows[2:10] + [rows[-1] | {"outcome": "fail"}] * 9, "past.jsonl")
        assert ruled(rows[1:2], entry("a"), history=(past,)) == ("green", [])

    def test_history_alone_is_not_a_build(self):
        assert ruled([{"flaketui": 1}], **self.past("PPP")) == ("undecided", ["no_trials"])


@needs_real_data
@pytest.mark.parametrize(
    ("name", "code", "rules"),
    [
        ("gpt-4-0613_t0.2", 0, set()),
        ("gpt-3.5-turbo-0613_t0.2", 1, {"baseline", "suite"}),
        ("gpt-4-0613-cot_t0.2", 1, {"baseline"}),
    ],
)
def test_real_models_against_gpt_4(flaketui, name, code, rules):
    then, now = (
        str(REAL_DATA / "trials" / f"cruxeval_{each}.jsonl") for each in ("gpt-4-0613_t0.2", name)
    )
    assert flaketui("baseline", "accept", then).exit_code == 0
    result = flaketui("gate", now, "--json", "-")
    red = [each for each in json.loads(result.stdout)["gate"]["findings"] if each["level"] == "red"]
    assert (result.exit_code, {each["rule"] for each in red}) == (code, rules)
    if "cot" in name:
        assert ["0/10, was 10/10" in each["message"] for each in red[:6]] == [True] * 5 + [
            False
        ] * len(red[5:6])
