from tests.readers.samples import junit, read


def test_mocha_s_runs_have_a_time():
    [run] = read(junit('timestamp="Fri, 25 Dec 2026 08:39:18 GMT"', a="P")).results.runs
    assert run.time.isoformat() == "2026-12-25T08:39:18+00:00"
