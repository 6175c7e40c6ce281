import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.runner.suites import saved, suite
from tests.support import write

PEERS = str(Path(__file__).with_name("runner_peers.py"))
RUN = ("-m", "flaketui", "run", "suite.json")
CASES = [f"case_{number}" for number in range(50)]

pytestmark = pytest.mark.skipif(
    os.environ.get("FLAKETUI_BENCHMARKS") != "1", reason="FLAKETUI_BENCHMARKS is not 1"
)


@pytest.fixture
def base_url(monkeypatch):
    with subprocess.Popen([sys.executable, PEERS], stdout=subprocess.PIPE) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
            monkeypatch.setenv("OPENAI_BASE_URL", url)
            monkeypatch.setenv("no_proxy", "*")
            yield url
        finally:
            server.kill()


def seconds(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-P", *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def test_the_whole_process_is_next_to_a_bare_httpx_loop(base_url, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # an installed package is compiled
    suite(*CASES, runs=10, concurrency=32)
    bare = PEERS, f"{base_url}/chat/completions", "500", "32"
    pairs = [(seconds(*RUN, "--results", f"{n}.jsonl"), seconds(*bare)) for n in range(7)]
    ratio = statistics.median(ours / theirs for ours, theirs in pairs)
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(f"flaketui {ours:.2f} s, bare loop {theirs:.2f} s, median ratio {ratio:.2f}")
    assert [trial["outcome"] for trial in saved("0.jsonl")] == ["pass"] * 500
    assert ratio <= 1.15


def test_the_cost_of_a_trial_has_not_grown_at_100_000():
    """The provider notes the processor time, so that the first and last trials can be compared."""
    write(
        "bot.py",
        "import itertools, time\ncalls = itertools.count()\n"
        "def answer(prompt): return f'yes {next(calls)} {time.process_time()}'",
    )
    suite(*CASES, provider="bot:answer", runs=2000)
    whole = seconds(*RUN, "--results", "r.jsonl")
    clock = [float(trial["output"].split()[2]) for trial in saved()]
    first, last = clock[20_000] - clock[0], clock[99_999] - clock[79_999]
    print(f"{whole:.1f} s in all; {first * 50:.0f} µs a trial at first, {last * 50:.0f} µs at last")
    assert last / first <= 1.3
