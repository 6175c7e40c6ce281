"""The smallest file that each tool could have written."""

import io
import json
import sys

from flaketui.readers.paths import load
from flaketui.readers.source import Scoring
from tests.support import write

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

STORED, DEFLATED, ZSTANDARD = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD


def zipped(files, method=DEFLATED):
    held = io.BytesIO()
    with zipfile.ZipFile(held, "w") as archive:
        for name, content in files.items():
            data = content if isinstance(content, str | bytes) else json.dumps(content)
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return held.getvalue()


def junit(attributes="", **cases):
    marks = {"P": "", "F": "<failure/>", "S": "<skipped/>"}
    testcases = "".join(
        f'<testcase name="{name}">{marks[letter]}</testcase>'
        for name, letters in cases.items()
        for letter in letters
    )
    return f'<testsuite name="s" {attributes}>{testcases}</testsuite>'


def read(content, name="report.json", **scoring):
    data = content if isinstance(content, str | bytes) else json.dumps(content)
    loaded = load([write(name, data)], Scoring(**scoring))
    assert loaded.unreadable == []
    return loaded


def outcomes(loaded):
    return {key.label: trials.outcomes.decode() for key, trials in loaded.results.cases.items()}


def evidence(loaded):
    return [each for trials in loaded.results.cases.values() for each in trials.evidence()]


def ctrf(*tests, tool="runner", **more):
    return {"results": {"tool": {"name": tool}, "summary": {}, "tests": list(tests), **more}}


def promptfoo_row(description="greet", question="hi", checks=(True,), **more):
    parts = [
        {"pass": True, "assertion": {"type": "contains"}}
        | (check if isinstance(check, dict) else {"pass": check})
        for check in checks
    ]
    passed = all(part["pass"] for part in parts)
    return {
        "gradingResult": {"pass": passed, "componentResults": parts},
        "promptIdx": 0,
        "provider": {"id": "openai:big"},
        "prompt": {"label": "{{q}}"},
        "response": {"output": "hello"},
        "success": passed,
        "failureReason": 0 if passed else 1,
        "testCase": {"description": description, "vars": {"q": question}},
    } | more


def promptfoo(*rows):
    summary = {"timestamp": "2026-12-01T10:00:00Z", "results": list(rows)}
    return {"evalId": "eval-1", "results": summary}


def inspect_sample(name="a", epoch=1, question="hi", **scores):
    reply = {"role": "assistant", "content": "hello"}
    return {
        "id": name,
        "epoch": epoch,
        "input": question,
        "messages": [reply],
        "output": {"model": "big-0613", "choices": [{"message": reply}]},
        "scores": {key: {"value": value} for key, value in (scores or {"match": "C"}).items()},
    }


def inspect_header(status="success", **more):
    spec = {"task_id": "1", "task": "t", "model": "big", "created": "2026-12-01T10:00:00Z"}
    return {"status": status, "eval": spec | more}


def inspect_log(*samples, **more):
    return inspect_header(**more) | {"samples": list(samples)}


def inspect_zip(*samples, method=DEFLATED, finished=True):
    files = {"_journal/start.json": {"eval": inspect_header()["eval"]}}
    files |= {f"samples/{each['id']}_epoch_{each['epoch']}.json": each for each in samples}
    return zipped(files | ({"header.json": inspect_header()} if finished else {}), method)


def pydantic_case(name="a", passed=True, **more):
    return {
        "name": f"{name} [1/2]",
        "source_case_name": name,
        "inputs": "hi",
        "output": "hello",
        "assertions": {"Contains": {"value": passed}},
    } | more


def deepeval_case(name="test_a", passed=True, question="hi", **metric):
    metrics = [{"name": "Tone", "success": passed, "score": 0.9 if passed else 0.1} | metric]
    return {"name": name, "input": question, "success": passed, "metricsData": metrics}


def deepeval(*cases):
    return {"testCases": list(cases), "conversationalTestCases": []}


def flakelens(**case):
    return {"runs_per_case": 2, "cases": [{"id": "a", "passes": 2, "runs": 2} | case]}


def trials_of(loaded):
    return [case.trial(at) for case in loaded.results.cases.values() for at in range(len(case))]


def graded_by(kind, reason):
    return {"pass": False, "score": 0, "reason": reason, "assertion": {"type": kind}}


def python_error(last_line, file="bot.py"):
    frame = f'  File "{file}", line 1, in f\n    f()'
    return f"Traceback (most recent call last):\n{frame}\n{last_line}"


UNANSWERED = {"success": False, "error": "503", "gradingResult": None}
START = 1_800_000_000_000  # 2027-01-15T08:00:00Z, in milliseconds


def jest_test(title, status="passed", errors=(), **more):
    *outer, own = title.split("/")
    test = {"ancestorTitles": outer, "title": own, "status": status, "duration": 5}
    return test | {"failureMessages": list(errors)} | more


def vitest(files, **more):
    """Each file is its tests, or its whole entry."""
    entries = []
    for name, tests in files.items():
        if isinstance(tests, list):
            has_failed = any(test["status"] == "failed" for test in tests)
            tests = {"assertionResults": tests, "status": "failed" if has_failed else "passed"}
        entries.append({"name": name, "assertionResults": [], "status": "failed"} | tests)
    totals = {"numTotalTestSuites": len(files), "numTotalTests": 0}
    return totals | {"startTime": START, "testResults": entries} | more


def jest(files, **more):
    return vitest(files, **{"wasInterrupted": False} | more)


def playwright_spec(title, *statuses, expected="passed", project="web"):
    error = {"message": "TypeError: bad\n\n> 1 | boom()\n    at a.spec.ts:1:1"}
    results = [{"status": s, "duration": 5, "errors": [error] * (s == "failed")} for s in statuses]
    test = {"expectedStatus": expected, "projectName": project, "results": results}
    return {"title": title, "tests": [test]}


def playwright(*specs, suites=(), errors=()):
    file = {"title": "a.spec.ts", "specs": list(specs), "suites": list(suites)}
    return {"config": {"forbidOnly": False}, "suites": [file], "errors": list(errors)}


def go(*events, package="shop/cart"):
    """Each event is its action, then its test, then a colon and its output."""
    lines = []
    for event in events:
        head, _, output = event.partition(":")
        action, _, test = head.partition(" ")
        line = {"Time": "2027-01-15T08:00:00Z", "Action": action, "Package": package, "Test": test}
        lines.append(json.dumps(line | {"Output": f"{output}\n", "Elapsed": 0}) + "\n")
    return "".join(lines)


def trx_result(title, outcome="Passed", inner="", test_id="1"):
    given = f'testId="{test_id}" testName="{title}" outcome="{outcome}" duration="00:01:00.5"'
    return f"<UnitTestResult {given}>{inner}</UnitTestResult>"


def trx(*results, method='className="Shop.Cart"', summary='<ResultSummary outcome="Completed"/>'):
    return (
        '<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">'
        f'<Results>{"".join(results)}</Results><TestDefinitions><UnitTest id="1">'
        f"<TestMethod {method}/></UnitTest></TestDefinitions>{summary}</TestRun>"
    )


def lm_eval_line(doc_id, filter="none", **metrics):
    return {
        "doc_id": doc_id,
        "target": "4",
        "arguments": {"gen_args_0": {"arg_0": "2+2?", "arg_1": {"until": []}}},
        "resps": [["It is 4."]],
        "filtered_resps": ["4"],
        "filter": filter,
        "metrics": list(metrics),
    } | metrics
