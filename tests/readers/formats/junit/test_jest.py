from tests.readers.formats.junit.samples import case, outside_any_test, report
from tests.readers.samples import evidence, outcomes, read


def test_jest_s_load_and_hook_failures_are_no_tests_and_count_once():
    hook = " Test execution failure: could be caused by test hooks like 'afterAll'."
    as_json = '<failure>{"message":"","stack":"Error: no db"}</failure>'
    unloaded = [case("Test suite failed to run", "a.js", each) for each in ("<error/>", as_json)]
    hooked = case(hook, hook, as_json)
    loaded = read(report("jest tests", hooked, hooked, "".join(unloaded)))
    assert (list(outcomes(loaded).values()), loaded.warnings) == (["FF", "F"], [])
    assert outside_any_test(loaded) == [key.id for key in loaded.results.cases]
    assert evidence(loaded)[0][1:3] == ("no db", "Error")


def test_a_jest_test_outside_any_describe_has_no_leading_space():
    assert outcomes(read(report("jest tests", case(" top", " top")))) == {"top::top": "P"}
