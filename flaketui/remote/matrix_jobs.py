"""Which job of a matrix each artifact comes from.

GitHub does not say which job uploaded an artifact. But the variants of a matrix run the same tests
and its shards run different ones, so the tests show which words of an artifact's name matter.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import combinations

Words = tuple[str, ...]  # an artifact's name, split
Pair = tuple[Words, Words]
Place = tuple[Words, int]  # one word of a name, by its position
CasesByName = Mapping[str, Set[object]]

_N_OF_M = re.compile(r"(?<![\w.])(?:shard[-_ ]?)?(\d{1,4})[-_ ]?of[-_ ]?(\d{1,4})(?![\d.])", re.I)
_COUNTER = r"(?:shard|part|chunk|split|attempt|run|repeat|try) ?\d+"
_COMMIT_OR_RUN = r"[0-9a-f]{40}|\d{7,}"
_NEVER_A_VARIANT = re.compile(rf"(?<![^ ])(?:{_COUNTER}|{_COMMIT_OR_RUN})(?![^ ])", re.IGNORECASE)
_FILLER = {
    *("test", "tests", "result", "results", "report", "reports", "artifact", "artifacts"),
    *("junit", "xml", "ctrf", "json", "log", "logs", "flaketui"),
}
_PLATFORM = re.compile(
    r"(ubuntu|linux|debian|alpine|windows|win|macos|mac|osx|darwin|android|ios|x64|x86|amd|arm"
    r"|chromium|chrome|firefox|webkit|safari|edge|py|python|node|java|jdk|go|php|ruby)[\d.]*"
    r"|\d+(\.[\dx]+)+",
    re.IGNORECASE,
)
_BY_PRODUCTS = {"html", "coverage", "screenshots", "videos", "trace", "traces"}
_MERGED = {"all", "merged", "combined"}


def variants(runs: list[CasesByName]) -> dict[str, str]:
    """Return the variant for each artifact's name. All runs are used, so that they agree.

    An artifact without cases is one whose job ended before it ran a test.
    """
    same, different, unknown = _compare_tests(runs)
    same |= {pair for pair in unknown - different if _differ_by_platform(*pair)}
    variant_names = {words for pair in same for words in pair}
    variant_places = _single_differences(same)
    # A job whose tests did not load shares none, but it is named like the known variants.
    known_words = _with_positions(variant_places)
    for pair in different | unknown:
        places = _single_differences([pair])
        if _with_positions(places) & known_words:
            variant_names.update(pair)
            variant_places |= places
    shard_places = _single_differences(different | unknown) - variant_places
    # Drop all shard words, or only numbers, or none: the first way that keeps variants distinct.
    may_drop: Callable[[str], bool]
    for may_drop in (bool, str.isdecimal, lambda _: False):
        dropped = {(words, index) for words, index in shard_places if may_drop(words[index])}
        labels = {words: _label(words, dropped) for words in variant_names}
        if all(labels[first] != labels[second] for first, second in same):
            break
    return {name: labels.get(key_words(name), "") for run in runs for name in run}


def same_matrix(name: str, other: str) -> bool:
    """Whether two artifacts are named as one upload step would name them in two jobs."""
    first, second = _all_words(name), _all_words(other)
    if _differ_by_platform(first, second):
        return True
    differing = {words[index].lower() for words, index in _single_differences([(first, second)])}
    return bool(differing) and first[0] == second[0] and not differing & (_FILLER | _BY_PRODUCTS)


def is_named_as_merged(name: str) -> bool:
    return not _MERGED.isdisjoint(map(str.lower, _all_words(name)))


def missing_shards(names: Iterable[str]) -> Iterator[str]:
    """Describe each set of shards that is incomplete, as far as names like "2-of-4" show."""
    present: dict[tuple[Words, int], set[int]] = defaultdict(set)
    for name in names:
        if match := _N_OF_M.search(name.replace("_", " ")):
            present[key_words(name), int(match[2])].add(int(match[1]))
    for (words, total), indexes in present.items():
        if len(indexes) < total:
            variant = f" of {'-'.join(words)}" if words else ""
            yield f"only {len(indexes)} of the {total} shards{variant} left a report"


def _compare_tests(runs: list[CasesByName]) -> tuple[set[Pair], set[Pair], set[Pair]]:
    """Sort each run's pairs of artifacts: the same tests, different tests, and none to compare."""
    same, different, unknown = set(), set(), set()
    for run in runs:
        for one, other in combinations(sorted(run, key=key_words), 2):
            pair = key_words(one), key_words(other)
            if pair[0] == pair[1]:
                continue
            fewest = min(len(run[one]), len(run[other]))
            if not fewest:
                unknown.add(pair)
            elif len(run[one] & run[other]) > fewest / 2:  # shards may share a setup test
                same.add(pair)
            else:
                different.add(pair)
    return same, different, unknown


def _differ_by_platform(first: Words, second: Words) -> bool:
    """Whether the names differ in a well-known system, browser or version, and nothing else."""
    if len(first) != len(second) or first == second:
        return False
    differing = (pair for pair in zip(first, second, strict=True) if pair[0] != pair[1])
    return all(_PLATFORM.fullmatch(word) for pair in differing for word in pair)


def _all_words(name: str) -> Words:
    return tuple(re.findall(r"[^-_\s,()\[\]]+", re.sub(r"\.(zip|xml|jsonl?)$", "", name)))


def key_words(name: str) -> Words:
    """Return the words that could name a variant: no counters, ids or words like "results"."""
    text = " ".join(_N_OF_M.sub(" ", " ".join(_all_words(name))).split())
    return tuple(w for w in _NEVER_A_VARIANT.sub("", text).split() if w.lower() not in _FILLER)


def _label(words: Words, dropped: set[Place]) -> str:
    return "-".join(word for index, word in enumerate(words) if (words, index) not in dropped)


def _with_positions(places: set[Place]) -> set[tuple[str, int]]:
    return {(words[index], index) for words, index in places}


def _single_differences(pairs: Iterable[Pair]) -> set[Place]:
    """Return each place where one word alone tells two names apart."""
    places = set()
    for first, second in pairs:
        if len(first) == len(second):
            indexes = [index for index, word in enumerate(first) if word != second[index]]
            if len(indexes) == 1:
                places |= {(first, indexes[0]), (second, indexes[0])}
    return places
