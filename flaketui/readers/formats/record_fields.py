"""A trial or a header from fields as people write them, in JSON or in a table."""

import json
import re
from typing import Any, get_args

import msgspec

from flaketui.fileio.times import parse_duration
from flaketui.model.errors import FlaketuiError, require_known_version
from flaketui.model.text import clip
from flaketui.model.trial import RECORD_FORMAT, Header, Origin, Outcome, Trial
from flaketui.readers.parsing.json_text import as_text

EXAMPLE = 'Each trial is one JSON object, such as {"case": "login", "outcome": "pass"}.'
OUTCOME_WORDS: dict[str, Outcome] = {
    **dict.fromkeys(
        ("pass", "passed", "success", "ok", "true", "yes", "y", "✓", "✔", "✅"), "pass"
    ),
    **dict.fromkeys(("fail", "failed", "failure", "false", "no", "n", "✗", "✘", "❌"), "fail"),
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "1,00"), "pass"),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "0,00"), "fail"),
    **dict.fromkeys(("skip", "skipped"), "skip"),
    **dict.fromkeys(("error", "errored"), "error"),
}
_CHOICES = {"outcome": get_args(Outcome), "origin": get_args(Origin)}
_SIGNS_OF_A_TRIAL = {
    *_CHOICES["outcome"],
    *("passed", "failed", "skipped", "errored", "case", "outcome", "status", "result"),
}
# Version 1 ignored these keys, so older files may have them with any meaning.
_SINCE_VERSION_2 = (
    *("suite", "branch", "failure_type", "error_kind", "reasons"),
    *("scores", "cost", "trace"),
)
_NAMES = ("case", "variant", "run", "commit", "hash", "model", "judge")
# 46381 could be a spreadsheet's date, and 1,200 has two meanings. Those are refused.
_SECONDS = re.compile(r"(?!4\d{4}\b)\d{1,7}(\.\d+|,\d\d?)?(e-\d+)?|0,\d+")
_TIME_OF_DAY = re.compile(r"(0?[1-9]|1\d|2[0-3]):\d\d(:\d\d(\.\d+)?)?")


def _looks_like_a_trial(fields: dict[str, Any]) -> bool:
    words = (word for pair in fields.items() for word in pair if isinstance(word, str))
    return any(word.strip().lower() in _SIGNS_OF_A_TRIAL for word in words)


def record_from(fields: Any, is_first: bool) -> Trial | Header:
    """Return the record that the fields make. An error has no place, which the caller adds."""
    if not isinstance(fields, dict):
        raise FlaketuiError("this is not a JSON object", EXAMPLE)
    try:
        if "case" not in fields and "outcome" not in fields and (is_first or "flaketui" in fields):
            return _header(fields)
        return _trial(fields)
    except msgspec.ValidationError as error:
        raise FlaketuiError(str(error), "Correct that value, or leave it out.") from error


def _header(fields: dict[str, Any]) -> Header:
    version = fields.get("flaketui")
    if version is None:
        if _looks_like_a_trial(fields):  # dropping it as a header could drop the one failure
            raise FlaketuiError('this looks like a trial, but has no "case" or "outcome"', EXAMPLE)
        return Header(RECORD_FORMAT)
    require_known_version(msgspec.convert(version, int, strict=False), RECORD_FORMAT)
    return msgspec.convert(_tidied(fields), Header, strict=False)


def _trial(fields: dict[str, Any]) -> Trial:
    fields = _tidied(_with_usable_scores(fields))
    for key in ("case", "outcome"):
        if fields.get(key, "") == "":
            raise FlaketuiError(f'"{key}" is missing', EXAMPLE)
    for key, choices in _CHOICES.items():
        if key in fields:
            word = str(fields[key]).strip().lower()
            if OUTCOME_WORDS.get(word, word) not in choices:
                problem = f"{key} cannot be {clip(json.dumps(fields[key], ensure_ascii=False), 60)}"
                raise FlaketuiError(problem, f"Use one of: {', '.join(choices)}.")
            fields[key] = OUTCOME_WORDS.get(word, word)
    _read_times(fields)
    for key in ("output", "message"):
        fields[key] = as_text(fields.get(key))
    return msgspec.convert(fields, Trial, strict=False)


def _with_usable_scores(fields: dict[str, Any]) -> dict[str, Any]:
    """Make None of each score that is no number, so that it is counted and spoils no other."""
    scores = fields.get("scores")
    scores = scores if isinstance(scores, dict) else {}
    if fields.get("score") is not None and _score(fields["score"]) is None:
        fields, scores = fields | {"score": None}, {"score": None} | scores
    return fields | {"scores": {name: _score(each) for name, each in scores.items()} or None}


def _score(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _read_times(fields: dict[str, Any]) -> None:
    """A "time" that is how long the trial took is its duration, as in JUnit's reports."""
    if isinstance(fields.get("time"), int | float):
        fields["time"] = str(fields["time"])
    time = fields.get("time")
    if isinstance(time, str) and (_SECONDS.fullmatch(time) or parse_duration(time) is not None):
        del fields["time"]
        if not _TIME_OF_DAY.fullmatch(time):  # without its date, that orders nothing
            fields.setdefault("duration", time.replace(",", "."))
    if isinstance(duration := fields.get("duration"), str):
        seconds = parse_duration(duration)
        fields["duration"] = duration if seconds is None else seconds


def _tidied(fields: dict[str, Any]) -> dict[str, Any]:
    """Leave out nulls and keys that mean something else, and accept a number as a name."""
    return {
        key: str(value) if key in _NAMES and type(value) is int else value
        for key, value in fields.items()
        if value is not None and (key not in _SINCE_VERSION_2 or _fits(key, value))
    }


def _fits(key: str, value: Any) -> bool:
    try:
        msgspec.convert({"case": "any", "outcome": "pass", key: value}, Trial, strict=False)
    except msgspec.ValidationError:
        return False
    return True
