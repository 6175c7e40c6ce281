import json

from flaketui.readers.paths import load
from tests.readers.samples import lm_eval_line as line
from tests.readers.samples import outcomes, read, trials_of
from tests.support import write

DATE = "2027-01-15T08-00-00.5"
NAME = f"samples_easy_sums_{DATE}.jsonl"


def lines(*values):
    return "".join(json.dumps(each) + "\n" for each in values)


def test_an_answer_is_one_trial_and_every_filter_must_pass():
    strict = [line(0, "strict", em=1), line(1, "strict", em=0)]
    loose = [line(0, "loose", em=1), line(1, "loose", em=1)]
    loaded = read(lines(*strict, *loose), NAME)
    assert outcomes(loaded) == {"easy_sums::0": "P", "easy_sums::1": "F"}
    trial = trials_of(loaded)[1]
    assert (trial.input, trial.output, trial.expected) == ("2+2?", "It is 4.", "4")
    assert trial.scores == {"em.strict": 0, "em.loose": 1}
    assert set(outcomes(read(lines(*strict, *loose), NAME, scorer="em.loose")).values()) == {"P"}
    assert read(lines(*strict, loose[0]), NAME).results.runs[0].incomplete


def test_a_choice_is_shown_as_its_text_and_numbers_do_not_decide():
    choice = line(0, acc=1.0, f1=[1, 1], perplexity=-2.5, each=[True, False]) | {
        "target": "1",
        "arguments": {f"gen_args_{n}": {"arg_0": "2+2?", "arg_1": n} for n in "34"},
        "filtered_resps": [["-9.0", "False"], ["-0.5", "True"]],
    }
    [trial] = trials_of(read(lines(choice), NAME))
    assert (trial.outcome, trial.output, trial.expected) == ("pass", "4", "4")
    assert trial.scores == {"acc": 1, "perplexity": -2.5, "each": 0.5}


def test_a_task_that_only_scores_a_corpus_passes_nothing():
    assert outcomes(read(lines(line(0, bleu=["a", "b"])), NAME)) == {"easy_sums::0": "E"}


def test_the_summary_gives_the_model_and_shows_lost_samples():
    for model, planned in ("big", 1), ("small", 2):
        summary = {"model_name": model, "n-samples": {"easy_sums": {"effective": planned}}}
        write(f"out/{model}/results_{DATE}.json", json.dumps({"results": {}} | summary))
        write(f"out/{model}/{NAME}", lines(line(0, acc=int(model == "big"))))
    loaded = load(["out"])
    assert outcomes(loaded) == {"easy_sums::0 (big)": "P", "easy_sums::0 (small)": "F"}
    [warning] = loaded.warnings
    assert "1 of 2 samples" in warning


def test_a_summary_without_samples_is_refused():
    write(f"out/results_{DATE}.json", '{"results": {}}')
    assert "--log_samples" in str(load(["out"]).unread[0])
