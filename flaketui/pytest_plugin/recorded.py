"""What a test may record about its trial."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from flaketui.fileio.redaction import hide_in
from flaketui.model.errors import did_you_mean
from flaketui.model.metrics import as_scores
from flaketui.model.transcript import as_data, as_transcript, calls_in, messages_in
from flaketui.model.trial import Trial

_ANY_DATA = ("input", "expected", "context", "transcript")
_FIELDS = (
    *("tools", "turns", "checks", "model", "judge", "score", "scores"),
    *("input_tokens", "output_tokens", "cost"),
    *_ANY_DATA,
)


def checked(output: object, fields: dict[str, object]) -> dict[str, Any]:
    """Return a trial's fields in plain types, which can pass from a worker to its controller."""
    __tracebackhide__ = True
    for name in fields:
        if name not in _FIELDS:
            fix = did_you_mean(name, _FIELDS, f"It takes an output and {', '.join(_FIELDS)}.")
            raise TypeError(f'flaketui_record has no argument "{name}". {fix}')
    given: dict[str, Any] = {name: value for name, value in fields.items() if value is not None}
    given |= {name: as_data(given[name]) for name in _ANY_DATA if name in given}
    if isinstance(scores := given.get("scores"), Mapping):
        given["scores"] = as_scores(scores)
    if "score" in given:
        given |= as_scores({"score": given["score"]})
        if given["score"] is None:  # only `scores` can say that a score was unusable
            given["scores"] = {"score": given.pop("score"), **given.get("scores", {})}
    if "transcript" in given:
        if calls := calls_in(given["transcript"]):
            given.setdefault("tools", [call.name for call in calls])
        given["transcript"] = as_transcript(messages_in(hide_in(given["transcript"]))) or []
    if output is not None:
        given["output"] = _as_text(as_data(output))
    try:
        trial = msgspec.convert({"case": "-", "outcome": "pass", **given}, Trial)
        plain = msgspec.json.decode(msgspec.json.encode(trial))
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise TypeError(f"flaketui_record: {error}".replace("$.", "")) from None
    return {name: plain[name] for name in given}


def _as_text(data: Any) -> str:
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
