"""Small pieces of JUnit XML, and views of what was read from them."""


def suite(attributes, *testcases):
    """Each testcase is a name, or a name and its children."""
    pairs = (each if isinstance(each, tuple) else (each, "") for each in testcases)
    body = "".join(f'<testcase name="{name}">{inner}</testcase>' for name, inner in pairs)
    return f"<testsuite {attributes}>{body}</testsuite>"


def origins(loaded):
    return [trials.origins.decode() for trials in loaded.results.cases.values()]


FAILURE = '<failure message="no"/>'


def case(classname, name, inner=""):
    return f'<testcase classname="{classname}" name="{name}">{inner}</testcase>'


def report(runner, *suites):
    body = "".join(f'<testsuite name="s">{each}</testsuite>' for each in suites)
    return f'<testsuites name="{runner}">{body}</testsuites>'


def node_case(name, inner="", classname="test"):
    return f'<testcase name="{name}" time="0.1" classname="{classname}">{inner}</testcase>'


def node_suite(name, inner):
    return f'<testsuite name="{name}" time="0.1" disabled="0">{inner}</testsuite>'


def node(*parts):
    return f"<testsuites>{''.join(parts)}</testsuites>"


def outside_any_test(loaded):
    return [key.id for key, trials in loaded.results.cases.items() if trials.not_a_test]
