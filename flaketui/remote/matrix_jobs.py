"""Which leg of a matrix each artifact is from.

GitHub does not say which job uploaded an artifact. But legs run the same tests and shards run
different ones, so the tests decide which words of a name matter.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import combinations

Words = tuple[str, ...]
CasesByName = Mapping[str, Set[object]]

_OF = re.compile(r"(?<![\w.])(?:shard[-_ ]?)?(\d{1,4})[-_ ]?of[-_ ]?(\d{1,4})(?![\d.])", re.I)
_COUNTER = r"(?:shard|part|chunk|split|attempt|run|repeat|try) ?\d+"
_COMMIT_OR_RUN = r"[0-9a-f]{40}|\d{7,}"
_NEVER_A_LEG = re.compile(rf"(?<![^ ])(?:{_COUNTER}|{_COMMIT_OR_RUN})(?![^ ])", re.IGNORECASE)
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


def variants(runs: Iterable[CasesByName]) -> dict[str, str]:
    """For each artifact's name. All runs are weighed together, so that they agree.

    An artifact without cases is one whose job ended before it ran a test.
    """
    names: set[str] = set()
    alike: set[tuple[Words, Words]] = set()
    apart: set[tuple[Words, Words]] = set()
    untold: set[tuple[Words, Words]] = set()
    for run in runs:
        names |= run.keys()
        for (first, one), (second, other) in combinations(sorted((_words(n), n) for n in run), 2):
            if first != second and not (run[one] and run[other]):
                untold.add((first, second))
            elif first != second:
                shared = len(run[one] & run[other])
                # Shards may share a test that sets things up.
                is_alike = 2 * shared > min(len(run[one]), len(run[other]))
                (alike if is_alike else apart).add((first, second))
    legs = {words for pair in alike for words in pair}
    leg_words = _differences(alike)
    # A leg whose tests did not even load shares none, but it is named like its fellows.
    for pair in sorted(untold - apart):
        if _names_two_platforms(*pair):
            alike.add(pair)
            legs |= set(pair)
            leg_words |= _differences([pair])
    known = _spelled(leg_words)
    for pair in sorted(apart | untold):
        if _spelled(differing := _differences([pair])) & known:
            legs |= set(pair)
            leg_words |= differing
    shard_words = _differences(apart | untold) - leg_words
    may_be_shard: Callable[[str], bool]
    for may_be_shard in (bool, str.isdecimal, lambda _: False):
        named = {
            words: "-".join(
                word
                for place, word in enumerate(words)
                if not ((words, place) in shard_words and may_be_shard(word))
            )
            for words in legs
        }
        if all(named[first] != named[second] for first, second in alike):
            break
    return {name: named.get(_words(name), "") for name in names}


def are_fellows(name: str, other: str) -> bool:
    """Whether they are named as one upload step would name them in two jobs of a matrix."""
    first, second = _every_word(name), _every_word(other)
    differing = {words[place] for words, place in _differences([(first, second)])}
    return _names_two_platforms(first, second) or (
        len(first) == len(second) > 1
        and first[0] == second[0]
        and bool(differing)
        and (_FILLER | _BY_PRODUCTS).isdisjoint(map(str.lower, differing))
    )


def _names_two_platforms(first: Words, second: Words) -> bool:
    """And nothing else tells them apart."""
    if len(first) != len(second) or first == second:
        return False
    differing = (
        word for pair in zip(first, second, strict=True) if pair[0] != pair[1] for word in pair
    )
    return all(map(_PLATFORM.fullmatch, differing))


def is_named_as_merged(name: str) -> bool:
    return not _MERGED.isdisjoint(map(str.lower, _every_word(name)))


def missing_shards(names: Iterable[str]) -> Iterator[str]:
    """Known only where names say "2-of-4"."""
    present: dict[tuple[Words, int], set[int]] = defaultdict(set)
    for name in names:
        if match := _OF.search(name.replace("_", " ")):
            present[_words(name), int(match[2])].add(int(match[1]))
    for (words, total), indexes in present.items():
        if len(indexes) < total:
            leg = f" of {'-'.join(words)}" if words else ""
            yield f"only {len(indexes)} of the {total} shards{leg} left a report"


def _every_word(name: str) -> Words:
    return tuple(re.findall(r"[^-_\s,()\[\]]+", re.sub(r"\.(zip|xml|jsonl?)$", "", name)))


def _words(name: str) -> Words:
    spaced = " ".join(_OF.sub(" ", " ".join(_every_word(name))).split())
    return tuple(w for w in _NEVER_A_LEG.sub("", spaced).split() if w.lower() not in _FILLER)


def _spelled(places: set[tuple[Words, int]]) -> set[tuple[str, int]]:
    return {(words[place], place) for words, place in places}


def _differences(pairs: Iterable[tuple[Words, Words]]) -> set[tuple[Words, int]]:
    """Each place where one word alone tells two names apart."""
    found = set()
    for first, second in pairs:
        if len(first) == len(second):
            places = [place for place, word in enumerate(first) if word != second[place]]
            if len(places) == 1:
                found |= {(first, places[0]), (second, places[0])}
    return found
