import pytest

from tests.readers.samples import (
    DEFLATED,
    ZSTANDARD,
    evidence,
    inspect_log,
    inspect_sample,
    inspect_zip,
    outcomes,
    python_error,
    read,
    trials_of,
)

SCORING = [{"event": "span_begin", "type": "scorers"}, {"event": "error"}]
FAILED_CALL = [{"event": "model", "model": "big", "error": "503"}]


@pytest.mark.parametrize("method", [DEFLATED, ZSTANDARD])
def test_an_inspect_zip_reads_as_its_json_does(method):
    failed_call = {"event": "model", "model": "big", "error": "503"}
    errored = {"scores": None, "error": {"message": "RetryError"}, "events": [failed_call]}
    samples = [
        inspect_sample(epoch=2, match="I"),
        inspect_sample(),
        inspect_sample(epoch=3) | errored,
    ]
    for loaded in read(inspect_zip(*samples, method=method), "a.eval"), read(inspect_log(*samples)):
        assert outcomes(loaded) == {"t::a": "PFE"}
        first, _, last = evidence(loaded)
        assert (first.output, first.model, first.turns) == ("hello", "big-0613", 1)
        assert (last.message, loaded.warnings) == ("503", [])


def test_inspect_s_numbered_samples_survive_reordering():
    def log(*questions):
        return inspect_log(*(inspect_sample(n, 1, q, m=q) for n, q in enumerate(questions, 1)))

    assert (
        outcomes(read(log("C", "I"))) == outcomes(read(log("I", "C"))) == {"t::C": "P", "t::I": "F"}
    )
    assert outcomes(read(inspect_log(inspect_sample(4711)))) == {"t::4711": "P"}


@pytest.mark.parametrize(("dirty", "commit"), [(False, "abc"), (True, None)])
def test_a_tree_with_changes_is_not_its_commit(dirty, commit):
    loaded = read(inspect_log(inspect_sample(), revision={"commit": "abc", "dirty": dirty}))
    assert loaded.results.runs[0].commit == commit


def test_a_judge_that_gave_no_grade_is_an_error():
    ungraded = {"qa": {"value": "I", "explanation": "Grade not found in model output: hm"}}
    assert outcomes(read(inspect_log(inspect_sample() | {"scores": ungraded}))) == {"t::a": "E"}


def test_an_inspect_failure_shows_its_target():
    samples = (inspect_sample(match=grade) | {"target": ["Paris", "paris"]} for grade in "IC")
    said = [each.message for each in evidence(read(inspect_log(*samples)))]
    assert said == ["match scored 0, under 1.\n\nTarget: Paris or paris", None]


@pytest.mark.parametrize(
    ("grade", "events", "file", "outcome", "kind"),
    [
        ("I", [], "bot.py", "fail", None),
        ("C", SCORING[::-1], "bot.py", "pass", None),
        ("I", FAILED_CALL, "bot.py", "error", "provider"),
        ("C", SCORING, "bot.py", "error", "check"),
        ("I", SCORING, "bot.py", "fail", None),
        (None, [], "inspect_ai/sandbox.py", "error", "crash"),
    ],
)
def test_an_inspect_sample_that_raised(grade, events, file, outcome, kind):
    error = {"message": "", "traceback": python_error("RuntimeError: no", file)}
    sample = inspect_sample(match=grade) | {"error": error, "events": events}
    sample |= {} if grade else {"scores": None}
    [trial] = trials_of(read(inspect_log(sample, config={"score_on_error": True})))
    assert (trial.outcome, trial.error_kind) == (outcome, kind)


def test_every_score_is_kept_and_cached_tokens_count():
    usage = {"big": {"input_tokens": 5, "input_tokens_cache_read": 90, "total_cost": 0.5}}
    sample = inspect_sample(match="C", safe=False, quality=0.25) | {"model_usage": usage}
    [trial] = trials_of(read(inspect_log(sample)))
    assert trial.scores == {"match": 1, "safe": 0, "quality": 0.25}
    assert (trial.input_tokens, trial.cost) == (95, 0.5)


def test_what_was_left_out_on_purpose_is_no_gap(flaketui):
    excluded = {"scores": {"match": {"value": float("nan"), "reason": "excluded"}}}
    log = inspect_log(inspect_sample(), inspect_sample("b") | excluded)
    loaded = read(log | {"results": {"total_samples": 9, "early_stopping": {"manager": "m"}}})
    assert outcomes(loaded) == {"t::a": "P", "t::b": "S"}
    assert flaketui("gate", "report.json").exit_code == 0


@pytest.mark.parametrize(
    ("stop_reason", "config", "expected"),
    [("content_filter", {}, "E"), ("max_tokens", {}, "E"), ("max_tokens", {"max_tokens": 9}, "P")],
)
def test_an_answer_that_is_not_whole_does_not_pass(stop_reason, config, expected):
    sample = inspect_sample()
    sample["output"]["choices"][0]["stop_reason"] = stop_reason
    assert outcomes(read(inspect_log(sample, model_generate_config=config))) == {"t::a": expected}


def test_a_bug_that_a_retry_overcame_is_a_failure_and_an_outage_is_not():
    bug = {"message": "", "traceback": python_error("KeyError: 'total'", "bot.py")}
    outage = bug | {"events": FAILED_CALL}
    loaded = read(inspect_log(inspect_sample() | {"error_retries": [outage, bug]}))
    found = [(trial.outcome, trial.origin) for trial in trials_of(loaded)]
    assert (found, loaded.warnings) == ([("fail", "planned"), ("pass", "retry")], [])
