"""The types that settings are declared with. `fileio.schema` checks a document against them.

A type's description finishes the sentence "It must be ..." in an error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta


@dataclass(frozen=True)
class Coerce:
    """Marks a type that people write in more than one way. `function` gives the usual form."""

    function: Callable[[Any], Any]


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Text = Annotated[str, Meta(pattern=r"\S", description="some text in quotes")]
Texts = Annotated[
    tuple[Text, ...], Meta(description='a list of text, such as ["a", "b"]'), Coerce(as_list)
]
Share = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1, such as 0.8")]
Positive = Annotated[int, Meta(ge=1, description="a whole number, 1 or more")]
Count = Annotated[int, Meta(ge=0, description="a whole number, 0 or more")]
Table = dict[str, Any]
