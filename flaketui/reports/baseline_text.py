"""What accepting a baseline would change, for the command and for the console."""

from flaketui.model.words import count, some_of
from flaketui.triage.accepting import Acceptance

_MOST_MOVED = 15


def acceptance_lines(acceptance: Acceptance) -> list[str]:
    moved, added, dropped = acceptance.moved, acceptance.added, acceptance.dropped
    said = [
        f"{count(len(acceptance.accepted), 'case')}: {len(added):,} new, {len(moved):,} with "
        f"another rate; {len(dropped):,} dropped."
    ]
    if added and acceptance.before.cases:
        said.append(f"  + {some_of([key.label for key in added], 8)}")
    if dropped:
        said.append(f"  - {some_of([key.label for key in dropped], 8)}")
    for key, then, now in moved[:_MOST_MOVED]:
        sign = "▼" if (now.rate or 0) < (then.rate or 0) else "▲"
        said.append(f"  {sign} {key.label}: {then.fraction} → {now.fraction}")
    if len(moved) > _MOST_MOVED:
        said.append(f"    and {len(moved) - _MOST_MOVED:,} more")
    never = [key.label for key in acceptance.accepted if not acceptance.after.cases[key].passes]
    if never:
        said.append(f"Never passed, and so will not block a build: {some_of(never)}.")
    return said
