"""Every rule of the gate: its id, its level, when it applies, and how its finding is worded."""

from enum import StrEnum
from typing import Literal

Level = Literal["red", "undecided", "note"]


class RuleId(StrEnum):
    """A rule of the gate. Its value is the id that reports and JSON show.

    `description` is the rule's row in the manual. `wording` is the `str.format` template of its
    findings, which follows the name of the case if they have one; it is empty where the code that
    finds the fact supplies the whole sentence. `headline` sums up why a build is red or undecided;
    for a red rule on single cases, it follows their number.
    """

    level: Level
    description: str
    wording: str
    headline: str

    def __new__(
        cls, id: str, level: Level, description: str, wording: str = "", headline: str = ""
    ) -> "RuleId":
        rule = str.__new__(cls, id)
        rule._value_, rule.level, rule.description = id, level, description
        rule.wording, rule.headline = wording, headline
        return rule

    # fmt: off
    INVARIANT = ("invariant", "red", "A trial failed under an invariant.",
        "failed {failures} of {trials} under an invariant ({rule}). No quarantine excuses that.",
        "against an invariant")
    NOT_A_TEST = ("not_a_test", "red", "Collection, a build or a hook failed.",
        "failed outside any test, so tests may not have run. Nothing excuses that.",
        "outside any test")
    FLOOR = ("floor", "red", "A quarantined case is significantly under its floor.",
        "quarantined, but {seen} is under its floor of {floor:g}: that is more than noise.",
        "under a quarantine floor")
    NEW_FAILURE = ("new_failure", "red",
        "A quarantined case failed in a way that its entry's `fails_with` does not list.",
        "failed with {seen}, but its quarantine excuses only {excused}.",
        "failing in a new way")
    MIN_PASS_RATE = ("min_pass_rate", "red", "A case's pass rate is under its rule's minimum.",
        "{required}/{trials} required, got {now}{was}, by {rule}.",
        "under min_pass_rate")
    MIN_MEAN_PASS_RATE = ("min_mean_pass_rate", "red",
        "The mean pass rate of a rule's cases is under its minimum.",
        'Rule "{rule}" needs a mean pass rate of {minimum}, and got {mean} over {cases}. '
        "The worst: {worst}.",
        "a mean pass rate is too low")
    METRIC = ("metric", "red",
        "A metric is beyond its limit, or significantly worse by more than its tolerance. It is "
        "undecided if most values are missing. Without a rule, or for one case, it is a note.",
        "", "a metric does not meet its rule")
    BASELINE = ("baseline", "red", "A case dropped significantly from the baseline.",
        "{now}, was {then}: a significant drop ({p_value}).",
        "worse than the baseline")
    SUITE = ("suite", "red", "The suite as a whole dropped significantly, by more than `slack`.",
        "{drop}: a significant drop.{new_model}",
        "the suite dropped")
    SUSTAINED_DROP = ("sustained_drop", "red",
        "The default branch's history shows that a case fell, and has stayed under the baseline. "
        "On another branch, it is a note.",
        "{now} in its last {runs}{branch}, was {before} before them and {then} in the baseline: a "
        "lasting drop. It began {start}.",
        "in a lasting drop")
    FAILURE = ("failure", "red", "A case failed, and no other rule covers it.",
        "{verdict}, passed {now}{was}{history}.{advice}")

    NO_TRIALS = ("no_trials", "undecided",
        "Nothing passed or failed: in the build, under a label, or in a named or matched folder.",
        "No trial {where} passed or failed, so nothing is known about it.",
        "nothing passed or failed in the build or in one of its jobs")
    EMPTY_RUN = ("empty_run", "undecided", "The newest of several runs is empty.",
        "The newest run ({run}) has no trials.", "the newest run is empty")
    NO_REPORT = ("no_report", "undecided", "A folder or glob holds no report.",
        "{path} holds no report. Check that the tests wrote one there.", "a path holds no report")
    UNREADABLE = ("unreadable", "undecided", "A file could not be read; `gate` exits 2 instead.",
        "", "{files} could not be read")
    UNREAD_RESULTS = ("unread_results", "undecided", "A file looks like results, and was not read.",
        "", "{files} not read")
    INCOMPLETE = ("incomplete", "undecided",
        "A run was cut short, lacks planned trials or stopped while it tested a floor, or the "
        "process that ran a trial died.",
        "", "results are incomplete")
    STOPPED_EARLY = ("stopped_early", "undecided", "The runner stopped before its last test.",
        "", "the runner stopped early")
    REPLAYED = ("replayed", "undecided", "Results came from another tool's cache.",
        "", "results came from a cache")
    MISSING_SHARD = ("missing_shard", "undecided", "A shard of a split run is absent.",
        "Shard {shards}{variant} is missing. Give every shard's results.{caution}",
        "a shard is missing")
    ABSENT = ("absent", "undecided", "A baseline case is absent from a full run, or only skipped.",
        "did not run, was {then}. If only some cases were meant to run, give --partial. {advice}",
        "{cases} of the baseline did not run")
    COLLAPSE = ("collapse", "undecided",
        "A case that never failed in the baseline never passed now, which is not yet significant.",
        "{now}, was {then}. {advice}", "{cases} may have collapsed")
    UNTESTED_FLOOR = ("untested_floor", "undecided",
        "A quarantined case has not passed in 50 trials, and its floor is above 0 but too low to "
        "rule on that.",
        "quarantined, but it has not passed in {trials} trials, so it may be broken. Its floor of "
        "{floor:g} is too low to tell.",
        "{cases} in quarantine may be broken")
    JUDGE_CHANGED = ("judge_changed", "undecided",
        "A case with 3 planned trials or more had another judge in the baseline.",
        "{now} under judge {judge}, was {then} under {old_judge}, so they cannot be compared. "
        "To try both on these outputs: {compare} ; to adopt the new judge: {accept}",
        "{cases} had another judge (see `flaketui judge compare`)")
    EXPECT = ("expect", "undecided", "An `expect` variant has no pass or failure.",
        'The policy expects variant "{variant}", which is absent.', "an expected variant is absent")
    MAX_ERROR_RATE = ("max_error_rate", "undecided", "Too many of the build's trials errored.",
        "{errors:,} of {trials} errored ({share}); max_error_rate is {limit:g}. "
        "Run it again once the errors have stopped.", "too many trials errored")
    MOSTLY_ERRORED = ("mostly_errored", "undecided",
        "More than half of a case's trials errored, outside quarantine or under an invariant.",
        "{errors} of {trials} errored, so little is known. Fix what the errors name, and run it "
        "again.", "{cases} mostly errored")
    CHECK_ERROR = ("check_error", "undecided",
        "A check raised an error or could not run, even once and even in quarantine. Or too many "
        "answers were cut short.",
        "a check gave no verdict on {answers}, so a failure may be hidden: {failure}",
        "{cases} could not be checked")
    INVARIANT_SKIPPED = ("invariant_skipped", "undecided",
        "A case under an invariant was skipped, or its whole module was.",
        "was skipped in this build, so its invariant is unchecked ({rule}).",
        "{cases} under an invariant did not run")
    UNKNOWN_CASE = ("unknown_case", "undecided",
        "An invariant matches no case in a full run, but did before or seems to be misspelt.",
        'Rule "{rule}" is an invariant, and its pattern "{pattern}" matches no case in this build. '
        "{sign}. Correct the pattern or, if only some cases were meant to run, give --partial.",
        "an invariant matches no case")
    UNKNOWN_CHECK = ("unknown_check", "undecided",
        "An invariant names a check that never ran, and a recorded one is spelt nearly alike.",
        "", "an invariant names a check that never ran")
    UNRECORDED = ("unrecorded", "undecided",
        "A tool call has no recording, outside quarantine or under an invariant.",
        "{trials} made a tool call that has no recording, so the rest of the answer is unknown. "
        "To record it: flaketui run --record", "{cases} made a tool call that has no recording")
    RUNNER_EXIT = ("runner_exit", "undecided",
        "A `--runner-exit` other than 0 is not in `failure_exit_codes`, or no failure explains it.",
        "The runner exited {code}, {why}.", "the runner's exit is unexplained")

    LOOSER_POLICY = ("looser_policy", "note", "A threshold or a rule is looser than at `--base`.")
    LOOSER_QUARANTINE = ("looser_quarantine", "note", "An entry is looser than at `--base`.")
    LOOSER_BASELINE = ("looser_baseline", "note", "The baseline is looser than at `--base`.")
    QUARANTINED = ("quarantined", "note", "A quarantined case failed or errored, and was excused.",
        "{seen}, excused until {expires} ({owner}).{advice}")
    INHERITED = ("inherited", "note",
        "With `excuse_inherited`, a case is broken on the default branch, with the same problem.",
        "{now}, and excused: it is {status}.")
    ERRORED = ("errored", "note", "Some of a case's trials errored.",
        "{errors} of {trials} errored{infrastructure}.")
    MANUAL_RERUNS = ("manual_reruns", "note", "A case failed in manual reruns.",
        "its manual reruns passed {reruns}; they never change the ruling.")
    EXPIRED = ("expired", "note", "An entry has expired.",
        "its quarantine expired on {expires}.")
    EXPIRING = ("expiring", "note", "An entry expires within seven days.",
        "its quarantine ends on {expires}.")
    EARNED_RELEASE = ("earned_release", "note",
        "A quarantined case has passed often enough in a row to be released.",
        "has earned release, with {passes} straight passes. To release: {remove}")
    UNMATCHED_ENTRY = ("unmatched_entry", "note", "An entry matches no case.",
        "its quarantine entry matches no case in these results.{advice}")
    UNMATCHED_RULE = ("unmatched_rule", "note", "A rule matches no case, or no recorded check.")
    EARLY_WARNING = ("early_warning", "note", "A drop is not significant, or is within `slack`.",
        "{drop}: {why}.")
    FLIP_RATE = ("flip_rate", "note", "A case flips between pass and fail more often than before.",
        "its flip rate rose from {then} to {now}: an early warning.")
    NOT_IN_BASELINE = ("not_in_baseline", "note", "A case is new or edited since the baseline.",
        "{now}. {advice}")
    NEVER_PASSED = ("never_passed", "note", "A case never passed, in the baseline or now.",
        "{cases} never passed in the baseline either, and so cannot block.")
    OTHER_BASELINE = ("other_baseline", "note", "The baseline shares no case with the build.",
        "The baseline shares no case with this build, so it is not used. It may be another "
        "suite's.")
    ADAPTIVE_IGNORED = ("adaptive_ignored", "note", "An adaptive run used another baseline.",
        "The adaptive trials were chosen against another baseline, so only planned trials are "
        "tested.")
    MANY_FLAKY = ("many_flaky", "note", "Ten or more flaky cases are red, with no baseline.",
        "{cases:,} flaky cases are red. That is a lot to quarantine one by one. With a baseline, "
        "only a drop is red. That takes {trials} trials of each in every build: {accept}")
    STOPPED_RUNNING = ("stopped_running", "note",
        "The build lacks a case that an earlier run has.")
    REUSED = ("reused", "note", "Some trials were reused from earlier runs.",
        "{reused:,} of {trials} were reused from earlier runs, so they would not show a change "
        "outside the project's watched files, such as a new model.")
    HISTORY = ("history", "note",
        "Stored builds of the default branch were used, or none are stored.")
    OTHER_COMMIT = ("other_commit", "note", "The results are of a commit other than HEAD.",
        "These results are of commit {commits}, and HEAD is {head}.")
    CI_ATTEMPT = ("ci_attempt", "note", "This is not the first attempt of a GitHub Actions run.",
        "This is attempt {attempt} of the CI run. Failures in earlier attempts count only if you "
        "give their results too.")
    # fmt: on
