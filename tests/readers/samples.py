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
