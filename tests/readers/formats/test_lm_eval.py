import json
import math
import shutil

import pytest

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


@pytest.mark.parametrize(
    ("requests", "chosen"),
    [
        ([("2+2?", "3"), ("2+2?", "4"), ("", "3"), ("", "4")], "4"),
        ([("Ann", " won"), ("Bo", " won")], "Bo"),
    ],
)
def test_the_choice_is_among_what_the_task_offers(requests, chosen):
    answers = [[likelihood, False] for likelihood in (-3, -2, -1, -4)][: len(requests)]
    sample = line(0, acc=1) | {"arguments": requests, "filtered_resps": answers}
    assert trials_of(read(lines(sample), NAME))[0].output == chosen


def test_a_text_has_its_own_perplexity_which_needs_a_threshold():
    text = lines(line(0, word_perplexity=[-3 * math.log(20), 3], bits_per_byte=[-math.log(4), 2]))
    [trial] = trials_of(read(text, NAME))
    assert trial.scores == pytest.approx({"word_perplexity": 20, "bits_per_byte": 1})
    assert (trial.outcome, "--threshold" in trial.message) == ("error", True)
    for threshold, outcome in (21, "P"), (19, "F"):
        loaded = read(text, NAME, scorer="word_perplexity", threshold=threshold)
        assert outcomes(loaded) == {"easy_sums::0": outcome}


def test_a_file_cut_between_two_filters_is_incomplete():
    write(f"results_{DATE}.json", '{"results": {"easy_sums": {"em,a": 1, "em,b": 0, "alias": ""}}}')
    [run] = load([write(NAME, lines(line(0, "a", em=1)))]).results.runs
    assert "filters" in run.incomplete


def test_a_second_download_has_the_same_ids():
    loaded = read(lines(line(0, em=1)), NAME.replace(".jsonl", " (1).jsonl"))
    assert outcomes(loaded) == {"easy_sums::0": "P"}


def test_a_task_that_only_scores_a_corpus_passes_nothing():
    assert outcomes(read(lines(line(0, bleu=["a", "b"])), NAME)) == {"easy_sums::0": "E"}


@pytest.mark.parametrize("path", ["out", "out.zip"])
def test_the_summary_gives_the_model_and_shows_lost_samples(path):
    for model, planned in ("big", 1), ("small", 2):
        summary = {"model_name": model, "n-samples": {"easy_sums": {"effective": planned}}}
        write(f"out/{model}/results_{DATE}.json", json.dumps({"results": {}} | summary))
        write(f"out/{model}/{NAME}", lines(line(0, acc=int(model == "big"))))
    shutil.make_archive("out", "zip", "out")
    loaded = load([path])
    assert not loaded.unread
    assert outcomes(loaded) == {"easy_sums::0 (big)": "P", "easy_sums::0 (small)": "F"}
    [warning] = loaded.warnings
    assert "1 of 2 samples" in warning


def test_a_summary_without_samples_is_refused():
    write(f"out/results_{DATE}.json", '{"results": {}}')
    assert "--log_samples" in str(load(["out"]).unread[0])
