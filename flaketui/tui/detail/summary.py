"""The lines on top of the detail, and what it shows when no case is selected."""

from collections.abc import Iterator

from textual.content import Content

from flaketui.analysis.case_verdict import CaseVerdict
from flaketui.analysis.change_phrases import describe_change
from flaketui.analysis.trends.on_main import NEW
from flaketui.gate.entries import Standing
from flaketui.gate.loosening import failures_of
from flaketui.gate.ruling import Ruling
from flaketui.model.text import one_line
from flaketui.reports import phrases, ruling_phrases
from flaketui.tui.content import (
    BLANK,
    joined,
    labelled,
    lines,
    styled,
)
from flaketui.tui.session import Session
from flaketui.tui.styles import (
    BAD,
    GOOD,
    KEY,
    LEVEL_STYLES,
    MUTED,
    UNKNOWN,
    VERDICT_STYLES,
)

# A real bug may fail in the same build as an outage, so one case is not put down to it.
_PATTERN_WORDS = {"outage": "many failed at once"}
_WAYS_TO_GET_RESULTS = {
    "flaketui results/": "Open JUnit XML or trial records: files, folders or globs.",
    "pytest --junitxml results/1.xml": "Write such a report. Several runs show flakiness.",
    "flaketui run cases.json --provider bot:answer": "Run each case of a suite ten times.",
    "flaketui --suite suite.toml": "Then r runs that suite here, live.",
    "flaketui demo": "Look around with a sample suite and a simulated model.",
}


def case_summary(case: CaseVerdict, session: Session) -> Content:
    """Give the case's verdict, its cause, and what the gate makes of it."""
    rows = [*_verdict_lines(case, session.ruling), *_gate_lines(case, session)]
    names = (each.name for each in session.patterns if case.key in each.cases)
    patterns = [_PATTERN_WORDS.get(name, name.replace("_", " ")) for name in names]
    if patterns:
        rows.append(labelled(f"Pattern: {', '.join(patterns)}; see the Gate tab.", UNKNOWN))
    return lines(rows)


def _verdict_lines(case: CaseVerdict, ruling: Ruling) -> Iterator[Content]:
    sentence = phrases.verdict_sentence(case.tally, is_approximate=case.since is not None)
    yield labelled(sentence, VERDICT_STYLES[case.verdict])
    # After an edit, the verdict is about other code than the build's failure was.
    status = ruling.on_main(case) if case.build.failures and not case.edit else None
    # The date of a new failure, and its lack of a cause, would only say twice more that it is new.
    is_new = status is not None and status.status == "passing"
    if status:
        yield styled(f"It is {status.phrase}.", BAD if status.word == NEW else "")
    if not is_new and (since := describe_change(case)):
        yield styled(f"{since[0].upper()}{since[1:]}.")
    if cause := ruling.cause(case):
        name, evidence = phrases.cause_heading(cause), f"{cause.evidence} "
        if is_new and phrases.cause_name(cause) == "unknown":
            name, evidence = "Cause: unknown. ", ""
        yield joined(styled(name, "bold"), evidence, styled(cause.next_step, MUTED))
    if case.has_stopped_running:
        advice = "Later runs lack it. If it is gone, open the latest with the rest as --history."
        yield styled(advice, MUTED)
    if case.reruns.attempted:
        yield labelled(phrases.reruns_sentence(case, ruling))


def _gate_lines(case: CaseVerdict, session: Session) -> Iterator[Content]:
    ruling = session.ruling
    findings = [each for each in ruling.on_cases.get(case.key, ()) if each.level != "note"]
    entry = ruling.policy.entry_for(case.key)
    for finding in findings:
        detail = finding.fact
        if finding.rule == "failure" and not entry and not ruling.comparison:
            hint = "if it is noise" if case.tally.passes else "but it may be a defect"
            detail = f"not quarantined. {session.keys['quarantine']} quarantines it, {hint}."
            if case.edit and case.tally.passes and not case.tally.failures:
                detail = "it failed before the edit. A new build will rule on the fix."
        yield labelled(f"{finding.level.capitalize()}: {detail}", LEVEL_STYLES[finding.level])
    if entry:
        in_heading = session.owners.known(case.trials, ruling.policy)
        yield _entry_line(ruling.standing(entry.case), session, in_heading)
    elif ruling.excuses(case.key):
        yield labelled("Allowed: excuse_inherited excuses it on this branch.", GOOD)
    elif case.build.failures and not findings:
        yield labelled(f"Allowed: it is {ruling_phrases.tolerance(ruling)}.", GOOD)
    elif case.tally.failures and case.build.verdict == "stable" and not case.reruns.attempted:
        yield labelled(f"Not red: it passed in {ruling_phrases.build_name(ruling)}.", GOOD)


def _entry_line(standing: Standing, session: Session, shown_owner: str | None = None) -> Content:
    entry = standing.entry
    facts = [phrases.time_left(standing), f"floor {entry.floor:g}"]
    if standing.state in ("expired", "expiring"):
        facts.insert(1, f"{session.keys['renew']} renews it")
    if entry.owner != shown_owner:
        facts.append(one_line(entry.owner, 80))
    if standing.state in ("matches nothing", "earned release"):
        facts.insert(0, standing.state)
    if entry.fails_with is not None:
        facts.append(f"excuses {failures_of(entry)}")
    if entry.issue:
        facts.append(one_line(entry.issue))
    reason = labelled(f"Quarantine: {one_line(entry.reason, 300)}", UNKNOWN)
    return reason + styled(f" · {' · '.join(facts)}", MUTED)


def page_without_a_case(standing: Standing | None, session: Session) -> Content:
    """Describe the selected entry, if there is one, and say why no case goes with it."""
    rows = [_entry_line(standing, session), BLANK] if standing else []
    if standing and standing.is_unmatched:
        release = session.keys["release"]
        return lines(
            [*rows, f"No case in these results has this id. {release} releases the entry."]
        )
    if not standing and session.ruling.verdicts.results.runs:
        return styled("No case is selected.", MUTED)
    rows += [styled("There are no results to show. To get some:", "bold"), BLANK]
    for command, purpose in _WAYS_TO_GET_RESULTS.items():
        rows += [styled(command, KEY), styled(f"  {purpose}", MUTED)]
    return lines(rows)
