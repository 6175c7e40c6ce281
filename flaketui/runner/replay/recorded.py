"""The decorator for the user's own tools. Outside a run it only calls them.

The user's product imports replay, so all but the standard library is imported in a run.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, overload

from flaketui.runner.replay.scope import current

if TYPE_CHECKING:
    from flaketui.model.errors import FlaketuiError
    from flaketui.runner.replay.replaying import Replay

_Function = TypeVar("_Function", bound=Callable[..., Any])


# For each tool's name, the functions that have it and where each is written. They are told apart
# by file and not by module, because one file may be imported under two names.
_DECORATED: dict[str, dict[object, str]] = {}


@overload
def recorded(function: _Function, /) -> _Function: ...
@overload
def recorded(
    *, name: str | None = None, ignore: Iterable[str] = (), changes_state: bool = False
) -> Callable[[_Function], _Function]: ...
def recorded(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    ignore: Iterable[str] = (),
    changes_state: bool = False,
) -> Any:
    """In `flaketui run`, replay tool answers from the suite's recordings.

    Arguments in `ignore` do not pick the recording. After a call that `changes_state`, the trial's
    later calls have recordings of their own.
    """
    if function is None:
        return functools.partial(recorded, name=name, ignore=ignore, changes_state=changes_state)
    tool, signature = name or function.__name__, inspect.signature(function)
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    _refuse_unrecordable(function, signature, ignored)
    code = getattr(inspect.unwrap(function), "__code__", None)
    file, line = (code.co_filename, code.co_firstlineno) if code else (None, None)
    qualified_name = getattr(function, "__qualname__", tool)
    written_at = f"{function.__module__}:{qualified_name} (line {line})"
    _DECORATED.setdefault(tool, {})[file, qualified_name, line] = written_at

    def start_replay(args: tuple[Any, ...], kwargs: dict[str, Any]) -> "Replay | None":
        """Return None if the function itself is to be called."""
        scope = current(tool, is_needed=True)
        if scope is None:
            return None
        from flaketui.runner.replay.replaying import Replay, note_inner_call

        if error := name_collision_error(tool):  # one that was marked after the run began
            scope.recordings.failure = error
            raise scope.record_error(str(error))
        bound = signature.bind(*args, **kwargs)
        if scope.is_live:
            note_inner_call(scope, tool, bound, ignored)
            return None
        return Replay(scope, tool, function, bound, ignored, changes_state=changes_state)

    @functools.wraps(function)
    def plain(*args: Any, **kwargs: Any) -> Any:
        if (replay := start_replay(args, kwargs)) is None:
            return function(*args, **kwargs)
        if replay.call.must_be_made():
            with replay.call.live():
                replay.save_result(function(*args, **kwargs))
        return replay.respond()

    @functools.wraps(function)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        if (replay := start_replay(args, kwargs)) is None:
            return await function(*args, **kwargs)
        if await replay.call.must_be_made_async():
            with replay.call.live():
                replay.save_result(await function(*args, **kwargs))
        return replay.respond()

    return awaited if inspect.iscoroutinefunction(function) else plain


def decorated_tools() -> frozenset[str]:
    """Return the names of the tools that have the decorator."""
    return frozenset(_DECORATED)


def name_collision_error(tool: str) -> "FlaketuiError | None":
    """Return an error if two functions have this name, since they would share recordings."""
    from flaketui.model.errors import FlaketuiError

    if len(_DECORATED[tool]) < 2:
        return None
    one, other, *_ = _DECORATED[tool].values()
    return FlaketuiError(
        f"{one} and {other} would share their recordings",
        'Give each its own name: @flaketui.recorded(name="...").',
        place=f"tool {tool}",
    )


def _refuse_unrecordable(function: Any, signature: inspect.Signature, ignored: set[str]) -> None:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{function.__name__} yields, and only a returned value can be recorded")
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    if not takes_any and (unknown := sorted(ignored - signature.parameters.keys())):
        raise TypeError(f"{function.__name__} has no parameter {unknown[0]} to ignore")
