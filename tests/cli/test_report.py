from pathlib import Path

from tests.support import records, trials, write


def test_without_a_path_the_usual_folders_are_read(flaketui):
    for command in (["report"], ["baseline", "accept"]):
        result = flaketui(*command)
        assert (result.exit_code, "Give a PATH" in result.stderr) == (2, True)
    records(trials(a="PPF"), "test-results/1.jsonl")
    assert "1 flaky" in flaketui("report").stdout
    assert flaketui("baseline", "accept").exit_code == 0
    assert '"passes": 2' in Path("flaketui-baseline.json").read_text()


def test_hints_leave_out_the_long_path_of_the_latest_stored_run(flaketui):
    write("bot.py", "def answer(prompt): return 'no'")
    cases = '[[cases]]\nid = "a"\nprompt = "x"\nchecks.contains = "hi"\n'
    write("suite.toml", f'provider = "bot:answer"\nruns = 1\n{cases}')
    assert flaketui("run", "suite.toml", "--gate").stdout.endswith(": flaketui\n")
    assert "1 broken" in flaketui("report").stdout
