"""The strategy of `why`: which experiment to run next, and what the results allow it to claim.

It runs nothing itself, so a simulation can stand in for the tests. A run whose outcome differs
from the usual one only raises a suspicion. A claim rests on new runs, made with and without the
suspect in turns, since a test that fails at random will fail under some seed or order too.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import count, islice

from msgspec.structs import replace

from flaketui.analysis.stats.tally import Tally
from flaketui.experiments.strategies import SoFar
from flaketui.experiments.why.comparing import MOST_OTHER_RESULTS, compare
from flaketui.experiments.why.explanation import (
    Explanation,
    Leads,
    Order,
    Result,
    Trigger,
    with_result,
    without_seeds,
)
from flaketui.experiments.why.narrowing import Steps, one_culprit, several_culprits
from flaketui.runner.conditions import Conditions
from flaketui.runner.executor import Batch

FALSE_CLAIM_RATE = 0.01  # over all the triggers that are tried; the blame has as much again
MOST_PAID_RUNS = 90
# The two in the Pacific are 24 hours apart, also for timestamps near 1970.
TIME_ZONES = ("UTC", "Pacific/Tongatapu", "Pacific/Pago_Pago", "Asia/Kolkata", "America/New_York")
_FIRST_SEEDS = 8
_SEEDS = 45  # with the other runs, a test that passes one time in ten shows it in 99% of searches
_FEWEST_FAILURES_FOR_ALWAYS = 10  # when the search is cut short
_RUNS_UNDER_LOAD = 8
_RUNS_AT_THE_BASE = 12
_FAILURES_EXPECTED_IN_A_COPY = 3  # so that 95% of searches see one


class Search:
    """The `Strategy` that fills in an `Explanation`. `record` each result before the next batch."""

    def __init__(self, leads: Leads, found: Explanation) -> None:
        self._leads, self._found = leads, found
        self._alone = found.alone = leads.alone
        self._comparisons = count(1)
        self._blamed_under: set[Conditions] = set()
        self._confirmed = Tally()  # the failing side of the comparison that showed the trigger
        self._tried: set[Conditions] = set()
        self._may_be_a_file = leads.has_copy
        self._has_tried_everything = False
        self._steps = self._investigate()
        self._next: Conditions | None = next(self._steps)

    def __call__(self, so_far: SoFar) -> Batch | None:
        if self._next is None:
            return None
        if self._leads.is_paid and len(so_far.batches) >= MOST_PAID_RUNS:
            self._found.stopped = "calls"
            return None
        return Batch({self._leads.case: 1}, "manual", fresh_process=True, conditions=self._next)

    def record(self, result: Result) -> None:
        """Take the result of the batch that was asked for last."""
        assert self._next is not None
        self._found.experiments[self._next] = with_result(self._found.tally(self._next), result)
        try:
            self._next = self._steps.send(result)
        except StopIteration:
            self._next = None

    def conclude(self) -> None:
        """Where no blame or no trigger was shown, say what the runs so far amount to."""
        found = self._found
        if found.blame == "unknown" and found.at_base.failures and not found.needs_the_tree:
            found.blame = "base"
        runs = found.over_all_seeds()
        if found.trigger or found.suspect or not runs:
            return
        failing = max(runs, key=lambda each: runs[each].failures)
        alone = runs[without_seeds(self._alone)]
        if not runs[failing].failures:
            found.trigger = "not_reproduced"
            return
        found.failing = failing
        if alone.failures >= _FEWEST_FAILURES_FOR_ALWAYS and not alone.passes:
            found.trigger = "always"
        elif runs[failing].passes or self._has_tried_everything:
            found.trigger = "chance"

    def _investigate(self) -> Steps[None]:
        found = self._found
        while not (alone := found.tally(self._alone)).passes and alone.failures < 2:
            if alone.errors == MOST_OTHER_RESULTS:
                return
            yield self._alone
        if not alone.passes:
            yield from self._blame(self._alone)
        for attempt in self._attempts():
            yield from self._try_files()
            if not found.trigger:
                yield from attempt
            found.suspect = None
            if found.trigger:
                break
        self._has_tried_everything = True
        self.conclude()
        if found.failing:
            yield from self._blame(found.failing, self._confirmed)

    def _attempts(self) -> Iterator[Steps[None]]:
        """Yield the ways to look for a trigger: the likeliest first, and the slow ones late."""
        leads, seeds = self._leads, self._seeds()
        # A test that fails alone may lack what the tests that are written before it set up.
        fails_alone = self._usual == "fail"
        earlier = self._written_before(leads.every_test) if fails_alone else leads.ran_earlier
        same_file = set(leads.same_file)
        yield self._try_order(test for test in earlier if test in same_file)
        if not fails_alone and not leads.ran_earlier_is_slow:
            yield self._try_order(earlier)
        if not fails_alone and leads.every_test:
            yield self._try_repeat(self._alone)
        yield self._try_seeds(islice(seeds, _FIRST_SEEDS))
        yield self._try_time_zones()
        if self._found.tally(self._alone).failures:
            yield self._blame(self._alone)
        for order in (earlier, leads.same_file, leads.every_test, leads.every_test[::-1]):
            yield self._try_order(order)
        if self._found.tally(self._alone).passes and not leads.is_paid:
            yield self._try_load(replace(self._alone, load=True), self._alone, _RUNS_UNDER_LOAD)
            if leads.has_workers and (others := self._without_the_case(leads.every_test)):
                one_process = replace(self._alone, before=others)
                yield self._try_load(replace(one_process, workers=2), one_process, 2)
        yield self._try_seeds(seeds)

    @property
    def _usual(self) -> Result:
        alone = self._found.tally(self._alone)
        return "fail" if alone.failures > alone.passes else "pass"

    def _is_erratic(self, conditions: Conditions) -> bool:
        runs = self._found.tally(conditions)
        return bool(runs.passes and runs.failures)

    def _written_before(self, order: Order) -> Order:
        return order[: order.index(self._leads.case)] if order else ()

    def _without_the_case(self, order: Iterable[str]) -> Order:
        return tuple(test for test in order if test != self._leads.case)

    def _try_files(self) -> Steps[None]:
        """A file that a test left fails every later run here, so look for that test in a copy."""
        leads, found = self._leads, self._found
        if not self._may_be_a_file or found.tally(self._alone).failures < 2:
            return
        self._may_be_a_file = False
        clean = replace(self._alone, in_a_copy=True)
        for _ in range(2):
            if (yield clean) != "pass" or (yield self._alone) != "fail":
                return
        same_file = set(leads.same_file)
        for attempt in (
            self._try_order(filter(same_file.__contains__, leads.ran_earlier), in_a_copy=True),
            self._try_repeat(clean),
            self._try_order(leads.ran_earlier, in_a_copy=True),
            self._try_order(leads.every_test, in_a_copy=True),
        ):
            yield from attempt
            if found.trigger:
                found.needs_the_tree = False
                return

    def _try_order(self, tests: Iterable[str], *, in_a_copy: bool = False) -> Steps[None]:
        order, alone = self._without_the_case(tests), replace(self._alone, in_a_copy=in_a_copy)
        if not order or replace(alone, before=order) in self._tried:
            return
        self._tried.add(replace(alone, before=order))
        usual = "pass" if in_a_copy else self._usual

        def changes_it(before: Order) -> Steps[bool]:
            for _ in range(3 if self._is_erratic(alone) else 1):
                if (yield replace(alone, before=before)) in (usual, "other"):
                    return False
            self._found.suspect = replace(alone, before=before)
            return True

        if not (yield from changes_it(order)):
            return
        culprits = yield from one_culprit(order, changes_it)
        if not culprits:
            # The longer search is worth its time only if the change was no accident.
            for _ in range(2):
                if (yield alone) != usual or not (yield from changes_it(order)):
                    return
            culprits = yield from several_culprits(order, changes_it)
        after = replace(alone, before=culprits)
        if usual == "pass":
            yield from self._confirm("polluter", after, alone)
        else:
            yield from self._confirm("needs_setup", alone, after)
        if self._found.trigger:
            self._found.culprits = culprits

    def _try_repeat(self, alone: Conditions) -> Steps[None]:
        twice = replace(alone, before=(self._leads.case,))
        if (yield twice) == "fail":
            yield from self._confirm("repeat", twice, alone)

    def _seeds(self) -> Iterator[Conditions]:
        """Yield the case alone under many seeds, its own first. Only pytest takes a random seed."""
        own = self._alone
        for number in range(1, _SEEDS + 1):
            seeded = replace(own, hash_seed=number, random_seed=number)
            if number == 1:
                seeded = own if own.random_seed is not None else replace(own, random_seed=1)
            yield seeded if self._leads.every_test else replace(seeded, random_seed=None)

    def _try_seeds(self, seeds: Iterable[Conditions]) -> Steps[None]:
        """Vary both seeds at once, and tell them apart only if the outcome changes."""
        seen: dict[Result, Conditions] = {}
        for seeded in seeds:
            seen[(yield seeded)] = seeded
            if "fail" in seen and "pass" in seen:
                break
        else:
            return
        failing, passing = seen["fail"], seen["pass"]
        between = replace(passing, hash_seed=failing.hash_seed)
        if between == failing or (between != passing and (yield between) == "fail"):
            yield from self._confirm("hash_seed", between, passing)
        else:
            yield from self._confirm("random_seed", failing, between)

    def _try_time_zones(self) -> Steps[None]:
        seen = {self._usual: self._alone}
        for zone in TIME_ZONES:
            there = replace(self._alone, time_zone=zone)
            seen[(yield there)] = there
            if "fail" in seen and "pass" in seen:
                yield from self._confirm("time_zone", seen["fail"], seen["pass"])
                return

    def _try_load(self, loaded: Conditions, idle: Conditions, runs: int) -> Steps[None]:
        for _ in range(runs):
            if (yield loaded) == "fail":
                yield from self._confirm("load", loaded, idle, least_effect=0.1)
                return

    def _confirm(
        self, trigger: Trigger, failing: Conditions, passing: Conditions, least_effect: float = 0.5
    ) -> Steps[None]:
        """Claim a trigger if new runs bear it out. The shares 1/2, 1/6, 1/12... add up to 1."""
        found, number = self._found, next(self._comparisons)
        found.suspect = passing if failing == self._alone else failing
        level = FALSE_CLAIM_RATE / (number * (number + 1))
        if shown := (yield from compare(failing, passing, level, least_effect, Tally())):
            found.trigger, found.failing, found.passing = trigger, failing, passing
            self._confirmed = shown

    def _blame(self, failing: Conditions, so_far: Tally | None = None) -> Steps[None]:
        """Compare with the base. That happens at most twice: early on, and under the trigger."""
        found = self._found
        if not self._leads.has_base or found.blame != "unknown" or failing in self._blamed_under:
            return
        self._blamed_under |= {failing, without_seeds(failing)}
        at_base = replace(failing, at_base=True, in_a_copy=False)
        here = found.when_failing if found.failing else found.tally(failing)
        rate, level = here.failures / here.measured, FALSE_CLAIM_RATE / 2
        if (yield from compare(failing, at_base, level, rate / 2, so_far or Tally())):
            # A checkout also lacks what git does not track, such as a file that a test left.
            for _ in range(math.ceil(_FAILURES_EXPECTED_IN_A_COPY / rate)):
                if (yield replace(failing, in_a_copy=True)) == "fail":
                    found.blame = "this_change"
                    return
            found.needs_the_tree = True
            return
        # The comparison may have ended before the base had a fair chance to fail.
        while not (there := found.tally(at_base)).failures and there.attempted < _RUNS_AT_THE_BASE:
            if there.errors >= MOST_OTHER_RESULTS:
                return
            yield at_base
        if there.failures:
            found.blame = "base"
