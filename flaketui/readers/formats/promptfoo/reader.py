"""promptfoo's results, as JSON or as JSON Lines."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from flaketui.fileio.hashing import digest
from flaketui.model.run import Run
from flaketui.readers.formats.promptfoo.rows import ResultRow, first_of, trial_of
from flaketui.readers.naming.case_names import disambiguated, made_from, name_from
from flaketui.readers.parsing import json_text
from flaketui.readers.parsing.json_text import CamelPart, as_text, shaped, values_by_line
from flaketui.readers.reader import TrialBatch
from flaketui.readers.scoring import ScoredTrial, from_cache, scored_batch
from flaketui.readers.source import Source, time_if_any

NAME = "promptfoo"
JSON_KEYS = ("evalId", "gradingResult", "promptIdx", "testPassCount")


class _Summary(CamelPart):
    results: list[ResultRow]
    timestamp: str | None = None
    stats: dict[str, Any] = msgspec.field(default_factory=dict)


class _Identity(NamedTuple):
    case: str
    variant: str
    content_hash: str


def recognises(source: Source) -> bool:
    document = json_text.peek(source)
    if not isinstance(document, dict):
        return False
    summary = _summary_in(document)
    stats = summary.get("stats")
    return (
        _is_row(document)
        or ("evalId" in document and "results" in document)
        or ("results" in summary and isinstance(stats, dict) and "successes" in stats)
    )


def _is_row(value: dict[str, Any]) -> bool:
    return "success" in value and not value.keys().isdisjoint(("promptIdx", "gradingResult"))


def _summary_in(document: dict[str, Any]) -> dict[str, Any]:
    """The command wraps the summary, and the Node API does not."""
    inner = document.get("results")
    return inner if isinstance(inner, dict) else document


def read(source: Source) -> Iterator[TrialBatch]:
    run = source.new_run()
    if _is_row(json_text.peek(source)):
        rows, repeat = _read_lines(source, run), None
    else:
        document = json_text.document(source)
        rows = _read_document(source, run, document)
        repeat = _repeat_in(document.get("runtimeOptions"))
    identities = _identities(rows, repeat)
    run.names_from_inputs = _names_from_inputs(rows, identities)
    if short := _short_of_repeats(rows, identities, repeat):
        run.incomplete = run.incomplete or source.incomplete(short)
    cached = sum(bool(row.response and row.response.cached) for row in rows)
    run.replayed = from_cache(source, cached, len(rows), "Run promptfoo with --no-cache.")
    if rows and all(row.id for row in rows):
        source.identity = frozenset((row.id, row.success) for row in rows)
    trials = (trial_of(row, *identity) for row, identity in zip(rows, identities, strict=True))
    yield scored_batch(source, run, [ScoredTrial(trial) for trial in trials])


def _read_document(source: Source, run: Run, document: Any) -> list[ResultRow]:
    summary = shaped(source, _summary_in(document), _Summary, NAME)
    run.name, run.time = as_text(document.get("evalId")), time_if_any(summary.timestamp)
    counts = (summary.stats.get(key) for key in ("successes", "failures", "errors"))
    stated = sum(number for number in counts if isinstance(number, int))
    if stated > len(summary.results):
        run.incomplete = source.incomplete(f"it holds {len(summary.results):,} of {stated:,} rows")
    return summary.results


def _read_lines(source: Source, run: Run) -> list[ResultRow]:
    lines = values_by_line(source)
    rows = [shaped(source, value, ResultRow, NAME, f"line {number}") for number, value in lines]
    indexes = {row.test_idx for row in rows if row.test_idx is not None}
    if indexes and max(indexes) >= len(indexes):
        run.incomplete = source.incomplete("there are gaps in its testIdx")
    return rows


def _repeat_in(options: Any) -> int | None:
    repeat = options.get("repeat") if isinstance(options, dict) else None
    return repeat if isinstance(repeat, int) and repeat > 0 else None


def _short_of_repeats(
    rows: list[ResultRow], identities: list[_Identity], repeat: int | None
) -> str | None:
    """Describe a test that has fewer rows than were planned, if there is one."""
    tests: dict[_Identity, list[ResultRow]] = defaultdict(list)
    for row, identity in zip(rows, identities, strict=True):
        tests[identity].append(row)
    own = {identity: _repeat_in(each[0].test.options) for identity, each in tests.items()}
    usual = [each for identity, each in tests.items() if own[identity] is None]
    indexes = [row.repeat_index for each in usual for row in each if row.repeat_index is not None]
    if repeat is None and indexes:
        repeat = max(indexes) + 1
    elif repeat is None and usual:
        # Go by most tests, since one may be listed twice. In a tie: rows are lost from the end.
        first = len(min(usual, key=lambda each: each[0].test_idx or 0))
        counts = Counter(map(len, usual))
        repeat = max(counts, key=lambda count: (counts[count], count == first))
    for identity, each in tests.items():
        planned = own[identity] or repeat or 1
        if len(each) < planned:
            return f'"{identity.case}" has {len(each):,} of its {planned:,} repeats'
    return None


def _identities(rows: list[ResultRow], repeat: int | None) -> list[_Identity]:
    variables = [_own_vars(row) for row in rows]
    contents = [name_from(each) for each in variables]
    hashes = [digest([own, _asserts(row)]) for own, row in zip(variables, rows, strict=True)]
    names = [
        as_text(row.test.description or row.description) or content
        for row, content in zip(rows, contents, strict=True)
    ]
    # With their vars stripped, tests may differ in nothing but their place.
    places = ["" if own else _place(row, repeat) for own, row in zip(variables, rows, strict=True)]
    cases = disambiguated(names, contents, [each[:8] for each in hashes], places)
    return list(map(_Identity, cases, _variants(rows), hashes))


def _place(row: ResultRow, repeat: int | None) -> str:
    if row.repeat_group_id:
        return row.repeat_group_id
    if row.test_idx is None or _repeat_in(row.test.options):
        return ""
    if row.repeat_index is not None:
        return f"row {row.test_idx - row.repeat_index}"
    return f"row {row.test_idx - row.test_idx % repeat}" if repeat else ""


def _own_vars(row: ResultRow) -> dict[str, Any]:
    """Return the test's vars without those that promptfoo adds, which differ on every trial."""
    return {
        name: value
        for name, value in (row.test.vars or row.vars or {}).items()
        if not name.startswith("__") and name not in ("_conversation", "sessionId", "sessionIds")
    }


def _asserts(row: ResultRow) -> list[Any]:
    """Return the test's assertions without their judges: a new judge does not make a new case."""
    asserts = row.test.asserts if isinstance(row.test.asserts, list) else []
    return [
        {key: value for key, value in each.items() if key != "provider"}
        for each in asserts
        if isinstance(each, dict)
    ]


def _names_from_inputs(rows: list[ResultRow], identities: list[_Identity]) -> set[str]:
    """A prompt without a label is labelled with its own text, so only one word is a safe label."""
    names = made_from([each.case for each in identities], map(_own_vars, rows))
    for identity, label in zip(identities, map(_prompt_label, rows), strict=True):
        if " " in label or "{{" in label:
            names |= made_from([identity.variant], [label])
    return names


def _prompt_label(row: ResultRow) -> str:
    return first_of(row.prompt, "label", "display")


def _variants(rows: list[ResultRow]) -> list[str]:
    providers = [first_of(row.provider, "label", "id") for row in rows]
    prompts = [name_from(_prompt_label(row)) for row in rows]
    parts = [column for column in (providers, prompts) if len(set(column)) > 1]
    names = [" / ".join(column[index] for column in parts) for index in range(len(rows))]
    # One model that is listed twice, with different settings, differs only in its column.
    columns = [f"column {(row.prompt_idx or 0) + 1}" for row in rows]
    return [name.strip() for name in disambiguated(names, columns)]
