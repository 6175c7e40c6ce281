import tomllib

from tests.support import case, records, scored
from tests.tui.driver import opened


def answers(*values):
    return [row for value in values for row in case("cite", "P", scores={"faithful": value})]


async def test_a_fallen_score_is_shown_against_the_baseline_and_made_a_rule(flaketui, policy_path):
    flaketui("baseline", "accept", records(answers(*[0.9, 0.8, 1] * 4)))
    async with opened(answers(*[0.5, 0.6] * 5, None), size=(120, 40)) as console:
        await console.press("3")
        await console.click("Scores")
        assert "1 trial gave no usable value" in console.line_with("faithful")
        assert "█·█·········  0.55" in console.line_with("now ")
        assert "·······█·█·█  0.9" in console.line_with("baseline ")

        await console.press("p", "j", "enter")
        assert "Afterwards: RED" in console.text()
        assert "0.55  was 0.9" in console.line_with("cite")
        await console.press("tab", *"lots")
        assert 'The tolerance cannot be "lots"' in console.text()
        await console.press("ctrl+u", *"50%", "tab", *"0.5", "enter")
        assert "GREEN" in console.top_line()
        await console.press("w", "enter")
        rules = tomllib.loads(policy_path.read_text())["policy"]["metrics"]
        assert rules == {"faithful": {"tolerance": "50%", "limit": 0.5}}
        await console.press("d", "w", "enter")
        assert "faithful" not in policy_path.read_text()


async def test_a_mean_rate_is_typed_into_a_rule(policy_path):
    async with opened(scored("a", 10) + scored("b", 4), size=(80, 24)) as console:
        await console.press("p", "a", "*", "tab", *"mean 65%")
        assert "Its 2 cases average 70.0%, which meets it." in console.text()
        await console.press("enter", "w", "enter")
        assert "GREEN" in console.top_line()
    [rule] = tomllib.loads(policy_path.read_text())["policy"]["rules"].values()
    assert rule == {"cases": ["*"], "min_mean_pass_rate": 0.65}
