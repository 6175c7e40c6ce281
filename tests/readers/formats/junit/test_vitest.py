from tests.readers.formats.junit.samples import FAILURE, case, outside_any_test, report
from tests.readers.samples import read


def test_vitest_s_failed_describes_are_no_tests():
    testcases = [
        case("a.ts", "api", FAILURE),
        case("a.ts", "api > db > never", "<skipped/>"),
        case("a.ts", "last", FAILURE),
        case("a.ts", "db", FAILURE),
        case("a.ts", "empty", '<failure message="No test found in suite empty"/>'),
        case("a.ts", "a.ts", FAILURE),
    ]
    loaded = read(report("vitest tests", "".join(testcases)))
    assert outside_any_test(loaded) == ["a.ts::db", "a.ts::empty", "a.ts::a.ts"]
