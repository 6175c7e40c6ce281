"""Patterns for case ids. Only * is special, since brackets and question marks are common in ids."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from flaketui.model.identity import canonical_id

_ANCHOR = 4  # characters
_FEW = 8  # Trying so few sets of patterns in turn is quicker than looking them up.


class Globs:
    """Some patterns, each of which matches however it and the id are spelt."""

    def __init__(self, patterns: Sequence[str]) -> None:
        spellings = {*patterns, *map(canonical_id, patterns)}
        spellings |= {pattern.replace("\\", "/") for pattern in patterns if "::" not in pattern}
        self.texts = [spelling.split("*") for spelling in spellings]  # those between the stars

    def matches(self, case: str) -> bool:
        canonical = canonical_id(case)
        for texts in self.texts:
            if _fits(case, texts) or (canonical != case and _fits(canonical, texts)):
                return True
        return False


def _fits(case: str, texts: list[str]) -> bool:
    if len(texts) == 1:
        return case == texts[0]
    start, end = len(texts[0]), len(case) - len(texts[-1])
    if start > end or not case.startswith(texts[0]) or not case.endswith(texts[-1]):
        return False
    for text in texts[1:-1]:
        start = case.find(text, start, end)
        if start < 0:
            return False
        start += len(text)
    return True


class GlobIndex:
    """Finds which of many `Globs` match an id, without trying them all.

    Each pattern is filed under its anchor: a few of its characters that other patterns seldom
    have. An id can only match the patterns whose anchors it contains.
    """

    def __init__(self, every: Sequence[Globs]) -> None:
        self._every = every
        self._by_anchor: dict[str, list[int]] = defaultdict(list)
        self._unanchored: set[int] = set()
        patterns = [(at, _slices(texts)) for at, each in enumerate(every) for texts in each.texts]
        seen = Counter(piece for _, pieces in patterns for piece in pieces)
        for position, pieces in patterns:
            if pieces and len(every) > _FEW:
                self._by_anchor[min(pieces, key=seen.__getitem__)].append(position)
            else:
                self._unanchored.add(position)

    def positions(self, case: str) -> list[int]:
        """Return the positions of those that match the id, in order."""
        candidates = self._unanchored
        if self._by_anchor:
            anchors = self._by_anchor.keys() & _slices({case, canonical_id(case)})
            candidates = candidates.union(*map(self._by_anchor.__getitem__, anchors))
        return sorted([at for at in candidates if self._every[at].matches(case)])


def _slices(texts: Iterable[str]) -> set[str]:
    return {text[at : at + _ANCHOR] for text in texts for at in range(len(text) - _ANCHOR + 1)}
