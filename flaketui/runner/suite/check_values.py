"""What a user's Python check may return."""

from collections.abc import Mapping
from numbers import Integral, Number
from typing import Any, NamedTuple

import msgspec

from flaketui.model.metrics import as_scores
from flaketui.runner.suite.exchange import NoVerdict
from flaketui.runner.suite.rubric import DEFAULT_THRESHOLD
from flaketui.runner.suite.user_code import FunctionName


class Grade(NamedTuple):
    """A Python check's verdict."""

    failure: str | None  # why the output fails, or None if it passes
    scores: Mapping[str, float | None] = {}


class _Returned(msgspec.Struct, forbid_unknown_fields=True):
    passed: Any = msgspec.field(name="pass", default=msgspec.UNSET)
    reason: str | None = None
    score: Any = msgspec.UNSET
    scores: dict[str, Any] = {}


def grade_in(value: object, name: FunctionName) -> Grade:
    """Read what the check returned, or raise `NoVerdict`. A lone score takes the check's name."""
    if isinstance(value, str) and value:
        return Grade(value)
    if _is_bool(value):
        return Grade(None if value else f"{name} returned False")
    # NumPy's float32 is no float. An integer is more likely a count or a position than a score.
    if isinstance(value, Number) and not isinstance(value, Integral):
        value = {"score": value}
    if not isinstance(value, Mapping):
        kind = type(value).__name__
        raise NoVerdict(f"{name} returned {kind}, not True, False, a reason, a float or a dict")
    try:
        returned = msgspec.convert(value, _Returned)
    except msgspec.ValidationError as error:
        raise NoVerdict(
            f"{name} returned a dict that is not a valid result of a check: {error}"
        ) from None
    own = {} if returned.score is msgspec.UNSET else {name.attribute: returned.score}
    scores = as_scores(returned.scores | own)
    failure = _failure(returned, scores, name)
    return Grade(failure and (returned.reason or failure), scores)


def _failure(
    returned: _Returned, scores: Mapping[str, float | None], name: FunctionName
) -> str | None:
    if _is_bool(returned.passed):
        return None if returned.passed else f"{name} returned False"
    if returned.passed is not msgspec.UNSET or not scores:
        raise NoVerdict(f'{name} returned a dict whose "pass" is not True or False')
    if returned.score is msgspec.UNSET:
        return None  # it only measures
    score = scores[name.attribute]
    if score is None or not 0 <= score <= 1:
        raise NoVerdict(f'{name} gave no score from 0 to 1, so it must return "pass" in a dict')
    is_enough = score >= DEFAULT_THRESHOLD
    return None if is_enough else f"{name} scored {score:g}, under {DEFAULT_THRESHOLD:g}"


def _is_bool(value: object) -> bool:
    return type(value).__name__ in ("bool", "bool_")  # NumPy has its own
