import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flaketui.model.case_key import CaseKey
from flaketui.model.errors import FlaketuiError
from flaketui.model.run import Run
from flaketui.model.trial import Trial
from flaketui.store.settings import read_user_settings
from flaketui.tui.app import Console
from flaketui.tui.panes.listing import Listing
from flaketui.tui.session import Opening
from tests.support import OUTCOMES, trials, workspace
from tests.tui.driver import Driver

PANES = ("broken", "flaky", "stable")


@given(
    cases=st.dictionaries(
        st.sampled_from("abcdeF"), st.text("PFES", min_size=1, max_size=4), min_size=1
    ),
    more=st.lists(st.tuples(st.integers(0, 5), st.sampled_from("PFE")), max_size=5),
    steps_ahead=st.integers(0, 30),
)
def test_moving_rerun_cases_gives_what_sorting_anew_would(cases, more, steps_ahead):
    ruling = workspace(trials(**cases)).ruling
    results, kept = ruling.verdicts.results, Listing(lambda _: None)
    ahead = kept.work_ahead(ruling)
    for _ in range(steps_ahead):
        next(ahead, None)
    run = results.start_run(Run())
    for index, letter in more:
        name = list(cases)[index % len(cases)]
        results.add(Trial(name, OUTCOMES[letter], origin="manual", duration=index), run)
        kept.note_new_trials([CaseKey(name)], ruling)
    list(ahead)
    fresh = Listing(lambda _: None)
    for _ in range(4):
        for pane in PANES:
            assert kept.keys(pane, ruling) == fresh.keys(pane, ruling)
            ours, theirs = (each.index(pane, ruling) for each in (kept, fresh))
            assert (ours.tallies, ours.unmeasured) == (theirs.tallies, theirs.unmeasured)
        kept.next_order(ruling)
        fresh.next_order(ruling)


def slowly(outcome):
    may_end = threading.Event()

    def read():
        may_end.wait(60)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    return Console(read, read_user_settings(), Opening(), lambda: "Reading [/bold]"), may_end


async def test_a_large_input_is_read_behind_the_first_frame():
    app, may_end = slowly(workspace(trials(a="PF")))
    async with app.run_test() as pilot:
        console = Driver(pilot)
        await console.until("Reading [/bold]")
        await console.press("x", "w")
        may_end.set()
        await console.until("RED")
        await console.press("x", "r", "enter")
        assert "GREEN" in console.top_line()


@pytest.mark.parametrize("key", ["q", "ctrl+c"])
async def test_the_reading_can_be_left(key):
    app, may_end = slowly(workspace(trials(a="PF")))
    async with app.run_test() as pilot:
        await Driver(pilot).press(key)
        assert app.return_code == 0
    may_end.set()


async def test_an_error_in_the_reading_is_kept_for_when_the_screen_is_gone():
    app, may_end = slowly(error := FlaketuiError("there are no results"))
    async with app.run_test():
        may_end.set()
        await app.task
    assert app.failure is error
