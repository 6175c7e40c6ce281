"""The comments of a TOML file, and carrying both sides' comments into a merged one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flaketui.store.toml.statements import KeyPath, Statement, split


class Comment(NamedTuple):
    """One comment, and the statement that it is about."""

    text: str
    about: KeyPath  # the statement that it is in or above; empty at the end of the file
    is_trailing: bool

    def is_about(self, path: KeyPath) -> bool:
        return self.about[: len(path)] == path


def comments_in(statements: list[Statement]) -> Iterator[Comment]:
    """Yield each comment, with the path of the statement that it stands above or in."""
    waiting: list[str] = []
    for statement in statements:
        if statement.kind == "comment":
            waiting.append(statement.text.strip())
        elif statement.kind != "blank":
            yield from (Comment(text, statement.path, False) for text in waiting)
            yield from (Comment(text, statement.path, True) for text in statement.comments)
            waiting = []
    yield from (Comment(text, (), False) for text in waiting)


def with_merged_comments(
    merged: str, base: str, ours: str, theirs: str, chosen: Iterable[Comment]
) -> str:
    """Give `merged` each comment that either side has, unless the other side deleted it.

    Those in `chosen` belong to a version that the user chose, so they stay even then.
    """
    statements, sides = split(merged), [split(ours), split(theirs)]
    in_base, in_ours, in_theirs = map(_counts, (split(base), *sides))
    wanted = (in_ours + in_theirs - in_base) | (in_ours & in_theirs)
    wanted |= Counter(comment.text for comment in chosen)
    statements = _without(statements, _counts(statements) - wanted, sides[1])
    newline = "\r\n" if "\r\n" in merged else "\n"
    if statements and not statements[-1].text.endswith("\n"):
        statements[-1] = statements[-1]._replace(text=statements[-1].text + newline)
    for side in sides:
        missing = wanted - _counts(statements)
        present = set(comments_in(statements))
        for comment in comments_in(side):
            # Both sides have one that they added alike, but it is one comment.
            if missing[comment.text] and comment not in present:
                missing[comment.text] -= 1
                _insert(statements, comment, side, newline)
    return "".join(statement.text for statement in statements)


def _counts(statements: list[Statement]) -> Counter[str]:
    return Counter(comment.text for comment in comments_in(statements))


def _without(
    statements: list[Statement], deleted: Counter[str], theirs: list[Statement]
) -> list[Statement]:
    """Drop the comments that their side deleted or reworded."""
    kept_by_them, kept = set(comments_in(theirs)), []
    comments = comments_in(statements)
    for statement in statements:
        for comment in [next(comments) for _ in statement.comments]:
            if deleted[comment.text] and comment not in kept_by_them:
                deleted[comment.text] -= 1
                before, _, after = statement.text.rpartition(comment.text)
                rest = "" if statement.kind == "comment" else before.rstrip(" \t") + after
                statement = statement._replace(text=rest)
        if statement.text:
            kept.append(statement)
    return kept


def _insert(
    statements: list[Statement], comment: Comment, side: list[Statement], newline: str
) -> None:
    """Put the comment with its statement or, if that is gone, above the next that is left."""
    places = {each.path: index for index, each in enumerate(statements) if each.path}
    index = places.get(comment.about)
    if index is not None and comment.is_trailing and not statements[index].comments:
        text = f"{statements[index].text.rstrip()}  {comment.text}{newline}"
        statements[index] = statements[index]._replace(text=text)
        return
    paths = [each.path for each in side]
    following = paths[paths.index(comment.about) :] if comment.about else []
    index = next((places[path] for path in following if path in places), len(statements))
    statements.insert(index, Statement("comment", comment.text + newline))
