"""What an answer says, reduced to what can be compared: weighted words, numbers and negations."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_MAX_READ = 20_000  # characters. Longer answers are similar only if the rest is equal.
_OPENING, _SHORT = 8, 50  # words: where a long answer makes its point, and a short answer's most
_TEMPLATE = 32  # words that two answers do not share by chance
_HALF_WEIGHT_AT = 30  # a word this far in counts half as much as the first
_QUESTION_WEIGHT = 0.3  # of a word that only repeats the question
_STEM = 6
_NOT = "not"

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"  # scripts in which every character is a word
_NUMBER = r"(?:(?<![\w)])-)?(?:(?<![\w.])\.)?\d+(?:[.,:/]\d+)*"
_WORD = re.compile(rf"{_NUMBER}|[^\W\d_{_UNSPACED}]+|[{_UNSPACED}\u2600-\U0001faff]")
_LIST_NUMBER = re.compile(r"^[ #*]*\d\d?[.)] +(?=\S)", re.MULTILINE)
_CONTRACTION = re.compile(
    r"\b(?:cannot|(?:ca|wo|ai|do|does|did|is|are|was|were|has|have|had|could|should|would|must)"
    r"n['\u2019]?t|non(?=[a-z]{4,12}able)"
    r"|un(?=(?!der|it|iv)[a-z]{0,12}able|likely|true|safe|supported|successful)"
    r"|in(?=correct|valid|eligible|accurate)|im(?=possible)|dis(?=allow|agree))"
)
_NEGATION_WORDS = (
    "not no non never none nothing nobody nowhere neither nor without false "
    "nicht kein keine nein pas jamais nunca não niet не нет 不 没 無 无"
)
_NEGATIONS = frozenset(_NEGATION_WORDS.split())
_NUMBER_NAMES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety "
    "hundred thousand million billion"
)
_NUMBERS = (*range(20), *range(20, 101, 10), 10**3, 10**6, 10**9)
_DIGITS_OF = dict(zip(_NUMBER_NAMES.split(), map(str, _NUMBERS), strict=True))
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_DIGITS_OF |= {name: str(number) for number, name in enumerate(_ORDINALS.split(), 1)}
_FILLER_WORDS = (
    "a an the and or but if of to in on at by for with from as is are was were be been being it "
    "its this that these those i you he she we they me my your his her our their them do does did "
    "have has had will would can could should may might so than then there here about into also "
    "just very which who what when where how while s t d m re ve ll"
)
_FILLERS = frozenset(_FILLER_WORDS.split())


class Wording(NamedTuple):
    """An answer's words as a unit vector, and the claims on which a similar one must agree.

    A claim is a place in the answer, and the numbers or the negation that stand there.
    """

    weights: dict[str, float]
    claims: dict[Hashable, Hashable]

    @property
    def is_negated(self) -> bool:
        return bool(self.claims.get("opening is negated"))


@lru_cache(maxsize=512)
def wording_of(answer: str, question: str) -> Wording:
    """Weigh an answer's words. Early ones count most, and those of the question count less."""
    if (data := _as_data(answer)) is not None:
        return Wording({data: 1.0}, {})
    words = _words(answer)
    claims = dict(_claims(words))
    claims["rest"] = hash(answer[_MAX_READ:])
    asked = set(map(_stem, _words(question)))
    weights: dict[str, float] = {}
    position = 0
    for word in words:
        stem = _stem(word)
        weight = 1 / (1 + position / _HALF_WEIGHT_AT)
        weights.setdefault(stem, weight * _QUESTION_WEIGHT if stem in asked else weight)
        position += stem not in asked
    length = math.hypot(*weights.values())
    unit = {stem: weight / length for stem, weight in weights.items()}
    return Wording(unit or {answer.strip().casefold(): 1.0}, claims)


def _stem(word: str) -> str:
    return (word.removesuffix("s") or word)[:_STEM]


def _as_data(answer: str) -> str | None:
    """Return JSON in one spelling. Any difference in data may matter, so only equal data join."""
    text = answer.strip().removeprefix("```json").removesuffix("```").strip()
    if len(text) > _MAX_READ or not text.startswith(("{", "[")):
        return None
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except (ValueError, RecursionError):
        return None


def _words(text: str) -> list[str]:
    """Return the words that carry meaning, with one spelling for negations and for numbers."""
    text = _CONTRACTION.sub(f" {_NOT} ", _LIST_NUMBER.sub("", text[:_MAX_READ]).casefold())
    words = (word for word in _WORD.findall(text) if word not in _FILLERS)
    return [_NOT if word in _NEGATIONS else _DIGITS_OF.get(word, word) for word in words]


def _claims(words: list[str]) -> Iterator[tuple[Hashable, Hashable]]:
    """Yield the numbers and negations of the opening, of a short answer, and between any words.

    Long answers that mean the same differ in their asides, so there only like places are compared.
    """
    parts = {"opening": words[:_OPENING]}
    if len(words) <= _SHORT:
        parts["whole"] = words
    for name, part in parts.items():
        if numbers := tuple(dict.fromkeys(word for word in part if word[-1].isdigit())):
            yield f"numbers in {name}", numbers
        yield f"{name} is negated", _NOT in part
    if len(words) <= _SHORT:
        negated = {word for before, word in pairwise(words) if before == _NOT}
        yield from (((_NOT, word), word in negated) for word in words)
    # Answers that begin or end alike follow a template, so what it leaves open is their point.
    figures = frozenset(word for word in words if word[-1].isdigit()), words.count(_NOT)
    yield ("beginning", *words[:_TEMPLATE]), figures
    yield ("ending", *words[-_TEMPLATE:]), figures
    between: dict[tuple[str, str], set[tuple[str, ...]]] = defaultdict(set)
    before, marks = "", []
    for word in (*words, ""):
        if word == _NOT or word[-1:].isdigit():
            marks.append(word)
        else:
            between[before, word].add(tuple(marks))
            before, marks = word, []
    yield from ((place, frozenset(each)) for place, each in between.items())
