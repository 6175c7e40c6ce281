import pytest

from flaketui.readers.runner_output import stopped_at_a_failure


@pytest.mark.parametrize(
    ("command", "output", "failures", "has_stopped"),
    [
        ("make test", "!!!!! stopping after 1 failures !!!!!\r\n1 failed", 1, True),
        ("pytest", "!!! xdist.dsession.Interrupted: stopping after 2 failures !!!", 2, True),
        ("pytest --maxfail=5", "E  assert 'stopping after 1 failures'", 1, False),
        ("cargo nextest run", "warning: 3/9 tests were not run due to test failure", 1, True),
        ("npm test", "Testing stopped early after 1 maximum allowed failures.", 1, True),
        ("mvn test", "[INFO] shop-web ............ SKIPPED\n[INFO] BUILD FAILURE", 1, True),
        ("npx jest --bail", "", 1, True),
        ("npx jest --bail", "", 0, False),
        ("npx jest --bail=3", "", 2, False),
        ("npx vitest --bail 0", "", 2, False),
        ("go test -failfast ./...", "", 1, True),
        ("go test -failfast=false ./...", "", 1, False),
        ("cargo nextest run --no-fail-fast", "", 1, False),
        ("gradle test -x lint", "", 1, False),
    ],
)
def test_a_stop_is_known_by_a_notice_or_an_option(command, output, failures, has_stopped):
    assert stopped_at_a_failure(command.split(), output, failures) is has_stopped
