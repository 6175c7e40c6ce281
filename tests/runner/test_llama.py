"""Against a real model, served by llama.cpp. See docs/reference/providers.md."""

import os
import shutil

import pytest

from tests.runner.suites import saved
from tests.support import ROOT

URL = os.environ.get("FLAKETUI_LLAMA_URL", "").rstrip("/")
KEY = os.environ.get("FLAKETUI_LLAMA_KEY", "")

pytestmark = pytest.mark.skipif(not URL, reason="FLAKETUI_LLAMA_URL is not set")


def test_a_real_model_answers_the_sample_suite(flaketui, monkeypatch, vendor):
    for prefix, base in (("OPENAI", f"{URL}/v1"), ("ANTHROPIC", URL)):
        monkeypatch.setenv(f"{prefix}_BASE_URL", base)
        monkeypatch.setenv(f"{prefix}_API_KEY", KEY)
    shutil.copytree(ROOT / "sample_suites" / "capitals", ".", dirs_exist_ok=True)
    options = "--provider", vendor, "--concurrency", "2", "--results", "r.jsonl"
    result = flaketui("run", "suite.toml", *options)
    print(result.output)
    trials = saved()
    assert len(trials) == 60
    assert [trial["message"] for trial in trials if trial["outcome"] == "error"] == []
    assert all(trial["model"] and trial["input_tokens"] for trial in trials)
    assert any("Paris" in trial["output"] for trial in trials if trial["case"] == "france")
