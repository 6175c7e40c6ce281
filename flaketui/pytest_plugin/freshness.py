"""Making a second attempt at a test as clean as the first.

pytest has no public way to do this, so all that touches its insides is here.
"""

from __future__ import annotations  # pytest 7 has no pytest.FixtureDef

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from flaketui.pytest_plugin import RECORDED
from flaketui.readers.formats.junit.pytest import ATTEMPT_PROPERTY


class Freshener:
    """Resets what pytest keeps from one attempt at a test to the next."""

    def __init__(self, item: pytest.Item) -> None:
        self._item: Any = item
        self._properties = list(item.user_properties)
        self._failed: list[tuple[pytest.FixtureDef[Any], Any]] = []
        self._doctest_globals = (
            dict(item.dtest.globs) if isinstance(item, pytest.DoctestItem) else None
        )

    def note_failed(self, fixture: pytest.FixtureDef[Any], request: Any) -> None:
        self._failed.append((fixture, request))

    def freshen(self, attempt: int) -> None:
        """Prepare the attempt of this number, which goes into the JUnit report."""
        item = self._item
        item.user_properties[:] = [*self._properties, (ATTEMPT_PROPERTY, str(attempt))]
        item._report_sections.clear()
        item.stash[RECORDED] = {}
        if isinstance(item, pytest.Function) and item.cls is not None:
            # A method's `self` is in the bound method, and from pytest 8.2 also in `_instance`.
            vars(item).pop("_instance", None)
            item._obj = None
        if self._doctest_globals is not None:
            item.dtest.globs = dict(self._doctest_globals)
        if key := getattr(sys.modules.get("_pytest.subtests"), "failed_subtests_key", None):
            item.config.stash[key].clear()
        # A wider fixture keeps its exception, and one mishap would count as many failures.
        while self._failed:
            fixture, request = self._failed.pop()
            with contextlib.suppress(Exception):  # its failure has been reported
                fixture.finish(request)


@contextlib.contextmanager
def tearing_down_in_stages(
    item: pytest.Item, on_wider_failure: Callable[[], None], *, keep_wider: bool
) -> Iterator[None]:
    """Tear the test's own fixtures down apart from those of its class, module and session.

    The wider ones must stay if another attempt follows, and their failure is not the test's.
    """
    state: Any = item.session._setupstate
    tear_down_to = state.teardown_exact

    def in_stages(next_item: pytest.Item | None) -> None:
        try:
            tear_down_to(item.parent)
        finally:
            try:
                if not keep_wider:
                    tear_down_to(next_item)
            except BaseException:
                on_wider_failure()
                raise

    state.teardown_exact = in_stages
    try:
        yield
    finally:
        del state.teardown_exact
