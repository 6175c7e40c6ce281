import json
from pathlib import Path

from flaketui.model.trial import Prompting
from flaketui.store.baseline_file import parse_baseline, render_baseline
from tests.support import ROOT, baseline, history, records, scored, workspace, write


def header(**prompting):
    return {"flaketui": 2, "prompting": prompting}


def phrases(ruling):
    return [change.phrase for change in ruling.changes]


def test_a_build_is_compared_with_the_baseline_that_was_accepted(flaketui):
    old = header(system="Be brief.", params={"temperature": 0, "max_tokens": 9})
    flaketui("baseline", "accept", records([old, *scored("a", 10, model="s-1", judge="j")]))
    new = header(system="Be kind.", params={"temperature": 0.7, "max_tokens": 9})
    ruling = workspace([new, *scored("a", 0, model="s-2", judge="j")]).ruling
    assert phrases(ruling) == ["system prompt", "model s-1 → s-2", "temperature 0 → 0.7"]
    assert (ruling.changes[0].before, ruling.changes[0].after) == ("Be brief.", "Be kind.")
    # With three changes, nothing shows that the model is to blame.
    assert ruling.cause(next(iter(ruling.verdicts))).name == "regression"


def test_a_suite_run_records_its_prompts_and_the_baseline_keeps_no_secret(flaketui):
    write("bot.py", "def answer(prompt): return 'hi'")
    suite = 'provider = "bot:answer"\nsystem = "Greet."\nruns = 3\nparams.api_key = "swordfish"\n'
    write("suite.toml", suite + '[[cases]]\nid = "a"\nprompt = "x"\nchecks.contains = "hi"\n')
    flaketui("run", "suite.toml", "--results", "1.jsonl")
    flaketui("baseline", "accept", "1.jsonl")
    stored = json.loads(Path("flaketui-baseline.json").read_text())
    assert stored["promptings"] == [{"system": "Greet.", "params": {"api_key": "[hidden]"}}]


def test_without_a_baseline_the_previous_build_is_the_reference():
    ruling = workspace(history("a", "PPF", "abc")).ruling
    assert phrases(ruling) == ["commit bbbbbbbb → cccccccc"]
    assert ruling.changes[0].since == "the previous build"


def test_what_is_unknown_on_one_side_or_only_abbreviated_has_not_changed():
    baseline(a=(10, 10, {"commit": "abcdef1"}), b=(10, 10, {"model": "big"}))
    rows = scored("a", 0, model="small", commit="abcdef1234") + scored("b", 0)
    assert not workspace([header(system="Be kind."), *rows]).ruling.changes


def test_only_a_significant_rise_under_the_same_judge_is_an_improvement():
    baseline(fixed=(1, 10), lucky=(7, 10), rejudged=(0, 10, {"judge": "strict"}))
    rows = scored("fixed", 10) + scored("lucky", 10) + scored("rejudged", 10, judge="lax")
    [better] = workspace(rows).ruling.improvements
    assert (better.key.id, better.then.fraction, better.now.fraction) == ("fixed", "1/10", "10/10")


def test_one_pass_is_an_improvement_only_after_a_long_breakage():
    rows = history("broken", "F" * 30 + "P") + history("flaky", "PPF" * 10 + "P")
    assert [each.key.id for each in workspace(rows).ruling.improvements] == ["broken"]


def test_a_baseline_of_several_suites_keeps_each_ones_prompts():
    path = ROOT / "tests" / "formats" / "baseline-1-promptings.json"
    stored = parse_baseline(path.read_text(), path)
    assert [each.prompting for each in stored.cases.values()] == [
        Prompting(prompt="Greet {{name}}."),
        Prompting("Be brief.", params={"temperature": 0}),
        None,
    ]
    assert parse_baseline(render_baseline(stored), path) == stored


def test_a_parameter_that_json_cannot_hold_is_no_change_from_itself(flaketui, report):
    path = records([header(params={"limit": float("nan")}), *scored("a", 10)])
    assert flaketui("baseline", "accept", path).exit_code == 0
    assert report(path)["changes"] == []
