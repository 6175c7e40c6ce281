from tests.readers.samples import (
    outcomes,
    pydantic_case,
    read,
)


def test_pydantic_evals_groups_repeats_and_tells_errors_from_failures():
    outage = [{"name": "LLMJudge", "error_message": "503"}]
    cases = [
        pydantic_case(),
        pydantic_case(passed=False),
        pydantic_case(evaluator_failures=outage),
        pydantic_case("Case 2", inputs={"q": "why"}),
        pydantic_case("scored", assertions={}, scores={"f1": {"value": 0.2}}),
        pydantic_case("unchecked", assertions={}),
    ]
    failures = [
        {"name": "a [2/2]", "source_case_name": "a", "inputs": "hi"}
        | {"error_message": "TimeoutError: x"}
    ]
    loaded = read({"name": "ask", "cases": cases, "failures": failures})
    assert outcomes(loaded) == {"a": "PFEE", "q=why": "P", "scored": "F", "unchecked": "E"}
