"""Choosing some of a suite's cases: by set, by id, and for one machine of several."""

import shlex
from dataclasses import dataclass

import msgspec

from flaketui.fileio.hashing import digest
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.policy import Rule
from flaketui.model.trial import Shard
from flaketui.model.words import count, some_of
from flaketui.runner.suite.cases import Case
from flaketui.runner.suite.loading import Suite


class CaseChoice(msgspec.Struct, frozen=True):
    """What the user asked for with --set, --case and --shard."""

    sets: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None  # index from 1, and count
    in_every_set: frozenset[str] = frozenset()  # the ids of cases that --set does not leave out


@dataclass(frozen=True)
class Selection:
    """The cases that a `CaseChoice` comes to."""

    cases: list[Case]
    described: str | None = None  # the options that left cases out, apart from --shard
    shard: Shard | None = None


def select(suite: Suite, choice: CaseChoice) -> Selection:
    """Return the cases that the user chose, and refuse a set that no case is in."""
    cases = list(suite.cases.values())
    known = sorted({name for case in cases for name in case.sets})
    for name in choice.sets:
        if name not in known:
            fix = (
                f"The sets are: {some_of(known, 10)}."
                if known
                else 'Add "sets" to some cases of the suite.'
            )
            problem = f'no case is in set "{name}"'
            raise FlaketuiError(problem, did_you_mean(name, known, fix), file=suite.path)
    if choice.sets:
        cases = [
            case
            for case in cases
            if set(case.sets) & set(choice.sets) or case.id in choice.in_every_set
        ]
    if choice.patterns:
        wanted = set().union(*(_matching(each, cases, suite) for each in choice.patterns))
        cases = [case for case in cases if case.id in wanted]
    words = [word for name in choice.sets for word in ("--set", name)]
    words += [word for pattern in choice.patterns for word in ("--case", pattern)]
    described = shlex.join(words) if len(cases) < len(suite.cases) else None
    if choice.shard is None:
        return Selection(cases, described)
    index, shards = choice.shard
    if shards > len(cases):
        problem = f"{count(len(cases), 'case')} cannot fill {shards:,} shards"
        raise FlaketuiError(problem, "Use fewer shards.", file=suite.path)
    by_id = sorted(cases, key=lambda case: case.id)  # the split must not depend on the file's order
    shard = Shard(index, shards, content_hash(cases))
    return Selection(by_id[index - 1 :: shards], described, shard)


def content_hash(cases: list[Case]) -> str:
    return digest({case.id: case.hash for case in cases})


def _matching(pattern: str, cases: list[Case], suite: Suite) -> set[str]:
    rule, ids = Rule("--case", (pattern,)), [case.id for case in cases]
    if matched := set(filter(rule.matches, ids)):
        return matched
    fix = did_you_mean(pattern, ids, f"Only * is special. The ids are: {some_of(ids)}.")
    raise FlaketuiError(f'--case "{pattern}" matches no case', fix, file=suite.path)
