"""What accepting a baseline would change, for the command and for the console."""

from flaketui.analysis.comparing.drops import MIN_TRIALS
from flaketui.model.words import count, some_of
from flaketui.reports.view.metric_report import noise_text
from flaketui.triage.accepting import Acceptance

_MAX_MOVED = 15


def acceptance_lines(acceptance: Acceptance) -> list[str]:
    moved, added, dropped = acceptance.moved, acceptance.added, acceptance.dropped
    lines = [
        f"{count(len(acceptance.accepted), 'case')}: {len(added):,} new, {len(moved):,} with "
        f"another rate; {len(dropped):,} dropped."
    ]
    if builds := acceptance.builds:
        commit = f", up to commit {builds[-1].commit[:8]}" if builds[-1].commit else ""
        lines.insert(0, f"From {count(len(builds), 'stored build')}{commit}.")
    if added and acceptance.before.cases:
        lines.append(f"  + {some_of([key.label for key in added], 8)}")
    if dropped:
        lines.append(f"  - {some_of([key.label for key in dropped], 8)}")
    for key, then, now in moved[:_MAX_MOVED]:
        sign = "▼" if (now.rate or 0) < (then.rate or 0) else "▲"
        lines.append(f"  {sign} {key.label}: {then.fraction} → {now.fraction}")
    if len(moved) > _MAX_MOVED:
        lines.append(f"    and {len(moved) - _MAX_MOVED:,} more")
    fresh = {key: acceptance.after.cases[key] for key in acceptance.accepted}
    never = [key.label for key, now in fresh.items() if not now.passes and now.trials >= MIN_TRIALS]
    if noise := next(iter(fresh.values())).run_noise:
        lines.append(
            f"The {noise.runs:,} runs differ as wholes, by {noise.deviation:g} in log odds. The "
            "gate allows for that noise."
        )
    if noises := next(iter(fresh.values())).metric_noise:
        sizes = some_of([f"{each.metric} by {noise_text(each)}" for each in noises], 10)
        lines.append(f"Metrics shift from run to run: {sizes}. The gate allows for that noise.")
    if never:
        lines.append(f"Never passed, and so will not block a build: {some_of(never)}.")
    return lines
