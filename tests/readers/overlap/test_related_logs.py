import json

import pytest

from flaketui.readers.paths import load
from tests.readers.samples import inspect_log, inspect_sample, outcomes
from tests.support import case, records, write

OUTAGE = {"scores": None, "error": {"message": "TimeoutError()"}}


def log(name, *samples, plan=None, **spec):
    document = inspect_log(*samples, **({"task_id": name, "run_id": "sweep"} | spec))
    write(f"logs/{name}.json", json.dumps(document | {"plan": plan or {}}))


def step(solver, **params):
    return {"plan": {"steps": [{"solver": solver, "params": params}]}}


@pytest.mark.parametrize(
    ("first", "second", "variants"),
    [
        ({}, {"model": "small"}, ["big", "small"]),
        ({"task_args": {"n": 1, "k": 0}}, {"task_args": {"n": 2, "k": 0}}, ["n=1", "n=2"]),
        (step("generate"), step("react") | {"run_id": "later"}, ["generate", "react"]),
        (step("react", tries=1), step("react", tries=3), ["tries=1", "tries=3"]),
        ({"task_args": {"n": 1}}, {"task_args": {"n": 2}, "model": "x"}, ["big / n=1", "x / n=2"]),
        ({}, {"model": "small", "task": "other"}, ["", ""]),
        (step("system", text="old"), step("system", text="new") | {"run_id": "later"}, [""]),
    ],
)
def test_the_settings_that_differ_are_the_variant(first, second, variants):
    log("1", inspect_sample(), **first)
    log("2", inspect_sample(match="I"), **second)
    loaded = load(["logs"])
    assert [key.variant for key in loaded.results.cases] == variants
    assert "".join(outcomes(loaded).values()) == "PF"


def test_labels_and_other_files_keep_their_own_variants():
    log("1", inspect_sample())
    log("2", inspect_sample(match="I"), model="small")
    other = records(case("t::a", "PP"))
    expected = {"t::a (x/big)": "P", "t::a (x/small)": "F", "t::a (y)": "PP"}
    assert outcomes(load(["x=logs", f"y={other}"])) == expected


@pytest.mark.parametrize("retry", ["0-retry", "2-retry"])
@pytest.mark.parametrize(("grade", "exit_code"), [("C", 0), ("I", 1)])
def test_a_retry_takes_the_place_of_the_log_that_it_continues(flaketui, retry, grade, exit_code):
    done = inspect_sample(match=grade) | {"uuid": "1"}
    log("1", done, inspect_sample("b") | OUTAGE | {"uuid": "2"}, status="error")
    later = "2026-12-05T10:00:00Z"
    log(retry, done, inspect_sample("b") | {"uuid": "3"}, task_id="1", created=later)
    assert outcomes(load(["logs"])) == {"t::a": "PF"[exit_code], "t::b": "P"}
    assert flaketui("gate", "logs").exit_code == exit_code


def test_a_retry_forgets_no_failure():
    trace = 'Traceback (most recent call last):\n  File "a"\nKeyError'
    crashed = {"message": "", "traceback": trace}
    log("1", inspect_sample() | {"scores": None, "error": crashed, "uuid": "1"}, status="error")
    log("2", inspect_sample() | {"uuid": "2"}, task_id="1")
    assert outcomes(load(["logs"])) == {"t::a": "FP"}


def test_a_retry_that_was_cut_short_is_not_green(flaketui):
    log("1", inspect_sample() | OUTAGE | {"uuid": "1"}, status="error")
    log("2", inspect_sample() | {"uuid": "2"}, task_id="1", status="cancelled")
    assert flaketui("gate", "logs").exit_code == 3


def test_one_sample_that_was_run_again_leaves_the_others_in_the_build(flaketui):
    log("1", inspect_sample(), inspect_sample("b", match="I"), revision={"commit": "a" * 40})
    facts = {"created": "2026-12-05T10:00:00Z", "revision": {"commit": "b" * 40}, "run_id": "2"}
    log("2", inspect_sample(), config={"sample_id": "a"}, **facts)
    assert flaketui("gate", "logs").exit_code == 1
