"""What the detail says about a case, an entry and the build."""

from textual.content import Content

from flaketui.analysis.causes import RERUN_SIGNIFICANCE, describe_change
from flaketui.analysis.drops import tally_of
from flaketui.analysis.grouping.outputs import check_tallies, message_groups
from flaketui.analysis.patterns import Pattern
from flaketui.analysis.stats.exact import p_of_drop
from flaketui.analysis.verdicts import CaseVerdict
from flaketui.gate.entries import Standing
from flaketui.gate.findings import Finding
from flaketui.gate.rates import check_rates
from flaketui.gate.ruling import Ruling
from flaketui.model.results import ERROR, FAIL, PASS
from flaketui.model.text import clip, one_line
from flaketui.model.words import p_value
from flaketui.reports import phrases
from flaketui.tui.content import (
    BAD,
    BLANK,
    GOOD,
    KEY,
    LEVEL_STYLES,
    MUTED,
    UNKNOWN,
    VERDICT_STYLES,
    joined,
    lines,
    shown,
)
from flaketui.tui.judge_content import judge_lines
from flaketui.tui.keys import Keymap

OUTCOME_SIGNS = {PASS: ("✓", GOOD), FAIL: ("✗", BAD), ERROR: ("!", UNKNOWN)}
_MOST_MESSAGES = 10
_MOST_FINDINGS = 100


def led(sentence: str, style: str) -> Content:
    """With the words before its colon picked out."""
    return shown(sentence).stylize(f"bold {style}", 0, sentence.find(":") + 1)


def case_summary(
    case: CaseVerdict, ruling: Ruling, keys: Keymap, patterns: list[Pattern]
) -> Content:
    sentence = phrases.verdict_sentence(case.tally)
    said = [
        led(
            sentence.replace("true rate", "true rate about") if case.since else sentence,
            VERDICT_STYLES[case.verdict],
        )
    ]
    if since := describe_change(case):
        said.append(shown(f"{since[0].upper()}{since[1:]}."))
    if cause := ruling.cause(case):
        said.append(
            joined(
                shown(f"Cause: {cause.name}. ", "bold"),
                cause.evidence,
                shown(f" {cause.next_step}", MUTED),
            )
        )
    if ruling.verdicts.has_stopped_running(case):
        said.append(
            shown(
                "Later runs lack it. If it is gone, open the latest with the rest as --history.",
                MUTED,
            )
        )
    if case.reruns.attempted:
        said.append(led(_reruns(case, ruling), ""))
    findings = [each for each in ruling.on_cases.get(case.key, ()) if each.level != "note"]
    entry = ruling.policy.entry_for(case.key)
    for finding in findings:
        detail = finding.detail
        if finding.rule == "failure" and not entry and not ruling.comparison:
            hint = "if it is noise" if case.tally.passes else "but it may be a defect"
            detail = f"not quarantined. {keys['quarantine']} quarantines it, {hint}."
        said.append(led(f"{finding.level.capitalize()}: {detail}", LEVEL_STYLES[finding.level]))
    if entry:
        said.append(entry_summary(ruling.standing(entry.case)))
    elif case.build.failures and not findings:
        said.append(led(f"Allowed: it is {phrases.tolerance(ruling)}.", GOOD))
    elif case.tally.failures and case.build.verdict == "stable" and not case.reruns.attempted:
        said.append(led(f"Not red: it passed in {phrases.build_name(ruling)}.", GOOD))
    if shared := [each.name.replace("_", " ") for each in patterns if case.key in each.cases]:
        said.append(led(f"Pattern: {', '.join(shared)}; see the Gate tab.", UNKNOWN))
    return lines(said)


def _reruns(case: CaseVerdict, ruling: Ruling) -> str:
    """They are a fresh sample, so they are tested by themselves."""
    reruns, accepted = case.reruns, ruling.accepted(case)
    said = f"Reruns: {reruns.fraction} ({phrases.interval_text(reruns)})"
    said += f", {reruns.errors} errored" if reruns.errors else ""
    then = tally_of(accepted) if accepted else case.since.before if case.since else None
    if then and reruns.measured:
        chance = p_of_drop(then, reruns)
        drop = "a real drop" if chance <= RERUN_SIGNIFICANCE else "no clear drop"
        said += f", {drop} from {then.fraction} ({p_value(chance)})"
    return f"{said}. The ruling rests on the build's {case.build.fraction}."


def entry_summary(standing: Standing) -> Content:
    entry = standing.entry
    facts = [phrases.time_left(standing), f"floor {entry.floor:g}", one_line(entry.owner, 80)]
    if standing.state in ("matches nothing", "earned release"):
        facts.insert(0, standing.state)
    if entry.issue:
        facts.append(one_line(entry.issue))
    return joined(
        led(f"Quarantine: {one_line(entry.reason, 300)}", UNKNOWN),
        shown(f" · {' · '.join(facts)}", MUTED),
    )


def checks_page(case: CaseVerdict, ruling: Ruling) -> Content:
    said: list[Content] = []
    tallies = sorted(check_tallies(case).items(), key=lambda each: each[1].badness)
    width = max((len(one_line(name, 30)) for name, _ in tallies), default=0)
    rates = check_rates(case, ruling.accepted(case)) if len(tallies) <= _MOST_FINDINGS else {}
    for name, tally in tallies[:_MOST_FINDINGS]:
        style = VERDICT_STYLES[tally.verdict]
        now, was = rates.get(name, (tally, None))
        trend = (
            f"  {'' if now == tally else f'now {now.fraction}, '}was {was.fraction}" if was else ""
        )
        said.append(
            joined(
                shown(phrases.GLYPHS[tally.verdict], style),
                f" {one_line(name, 30):<{width}}  {tally.fraction:>5}  ",
                shown(phrases.interval_bar(tally), style),
                shown(f"  {phrases.interval_text(tally):>7}", MUTED),
                trend,
            )
        )
    if judge := judge_lines(case):
        said += [BLANK, *judge] if said else judge
    groups = message_groups(case)
    for group in groups[:_MOST_MESSAGES]:
        sign, style = OUTCOME_SIGNS[group.outcome]
        said += [BLANK] if said else []
        said.append(
            joined(
                shown(f"{sign} ×{group.count}  ", f"bold {style}"),
                clip(group.example.message or "", 3000),
            )
        )
    if len(groups) > _MOST_MESSAGES:
        said.append(shown(f"\n… and {len(groups) - _MOST_MESSAGES:,} rarer messages", MUTED))
    return lines(said) if said else shown("No checks or failure messages were recorded.", MUTED)


def gate_page(ruling: Ruling, warnings: list[str], patterns: list[Pattern]) -> Content:
    said = [ruling_line(ruling), shown(f"{phrases.about_the_build(ruling)}.", MUTED)]
    said += [led(f"Warning: {warning}", LEVEL_STYLES["undecided"]) for warning in warnings]
    said += [led(f"Pattern: {pattern.message}", UNKNOWN) for pattern in patterns]
    return lines([*said, BLANK, findings_list(ruling.findings)])


def findings_list(findings: list[Finding]) -> Content:
    said = []
    for level, sign in phrases.LEVEL_SIGNS.items():
        found = [finding for finding in findings if finding.level == level]
        said += [
            joined(shown(f"{sign} ", LEVEL_STYLES[level]), each.summary)
            for each in found[:_MOST_FINDINGS]
        ]
        if len(found) > _MOST_FINDINGS:
            said.append(shown(f"  … and {len(found) - _MOST_FINDINGS:,} more", MUTED))
    return lines(said)


def ruling_line(ruling: Ruling, lead: str = "") -> Content:
    colour = shown(ruling.colour.upper(), f"bold {LEVEL_STYLES[ruling.colour]}")
    return joined(lead, colour, f"  {phrases.ruling_reason(ruling)}")


def welcome() -> Content:
    ways = {
        "flaketui results/": "Open JUnit XML or trial records: files, folders or globs.",
        "pytest --junitxml results/1.xml": "Write such a report. Several runs show flakiness.",
        "flaketui run cases.json --provider bot:answer": "Run each case of a suite ten times.",
        "flaketui --suite suite.toml": "Then r runs that suite here, live.",
        "flaketui demo": "Look around with a sample suite and a simulated model.",
    }
    said = [shown("There are no results to show. To get some:", "bold"), BLANK]
    for command, purpose in ways.items():
        said += [shown(command, KEY), shown(f"  {purpose}", MUTED)]
    return lines(said)
