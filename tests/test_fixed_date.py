from datetime import timedelta

import pytest

from tests.support import TODAY, case, entry, in_subprocess, records, write


@pytest.mark.parametrize(("days_left", "exit_code"), [(0, 0), (-1, 1)])
def test_other_processes_rule_on_the_tests_date(flaketui, days_left, exit_code):
    write("quarantine.toml", entry("a", 0, expires=TODAY + timedelta(days_left)))
    results = records(case("a", "PF"))
    assert flaketui("gate", results).exit_code == exit_code
    assert in_subprocess("gate", results).returncode == exit_code
