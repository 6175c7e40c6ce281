import random
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from flaketui.store.policy_merge import Conflict
from tests.support import conflicted, entry, git, rule, write
from tests.terminal import needs_tmux, terminal

TOP = "version = 2\n\n"


def entries(path):
    return tomllib.loads(path.read_text("utf-8"))["quarantine"]


@pytest.mark.parametrize("style", ["merge", "diff3", "zdiff3"])
@pytest.mark.parametrize("base", [None, TOP + entry("a")])
def test_two_new_entries_merge_with_their_comments(flaketui, policy_path, base, style):
    ours = (base or TOP) + "# ours\n" + entry("b", more='issue = "x#1"  # see there\n')
    theirs = (base or TOP) + "# theirs\n" + entry("c", more='variants = [\n"x", # slow\n]\n')
    conflicted(base, ours, theirs, style)
    assert "flaketui quarantine resolve" in flaketui("quarantine", "list").stderr
    assert "git add quarantine.toml" in flaketui("quarantine", "resolve").stdout
    assert entries(policy_path) == {
        **tomllib.loads(ours)["quarantine"],
        **tomllib.loads(theirs)["quarantine"],
    }
    text = policy_path.read_text()
    assert '# ours\n[quarantine."b"]' in text
    assert '# theirs\n[quarantine."c"]' in text
    assert '"x#1"  # see there' in text
    assert "# slow" in text
    assert "has no conflict" in flaketui("quarantine", "resolve").stdout


def test_an_entry_that_both_changed_is_taken_whole_from_the_chosen_side(flaketui, policy_path):
    theirs = entry("a", floor=0.6).replace("@team", "@other")
    conflicted(TOP + entry("a"), TOP + entry("a", floor=0.5), TOP + theirs)
    before = policy_path.read_bytes()
    refused = flaketui("quarantine", "resolve")
    assert (refused.exit_code, policy_path.read_bytes()) == (2, before)
    assert 'quarantine."a"' in refused.stderr
    flaketui("quarantine", "resolve", "--keep", "ours")
    assert policy_path.read_text() == TOP + entry("a", floor=0.5)


def test_a_released_entry_stays_released_unless_it_is_chosen(flaketui, policy_path):
    noted = entry("b").replace("floor", "# measured twice\nfloor")
    conflicted(TOP + entry("a") + noted, TOP, TOP + entry("a") + noted.replace("0.39", "0.5"))
    flaketui("quarantine", "resolve", "--keep", "theirs")
    assert list(entries(policy_path)) == ["b"]
    assert "# measured twice\nfloor = 0.5" in policy_path.read_text()


def test_what_was_edited_by_hand_after_the_conflict_stays(flaketui, policy_path):
    base = TOP + entry("a", floor=0.2) + entry("b")
    conflicted(base, base + entry("c"), base + entry("d"))
    write(policy_path, policy_path.read_text().replace("0.2", "0.25"))
    flaketui("quarantine", "resolve")
    floors = {name: each["floor"] for name, each in entries(policy_path).items()}
    assert floors == {"a": 0.25, "b": 0.39, "c": 0.39, "d": 0.39}


def test_line_ends_and_the_byte_order_mark_stay(flaketui, policy_path):
    texts = (TOP, TOP + entry("a"), TOP + "# é\n" + entry("b"))
    conflicted(*(text.replace("\n", "\r\n").encode("utf-8-sig") for text in texts))
    flaketui("quarantine", "resolve")
    data = policy_path.read_bytes()
    assert data.startswith(b"\xef\xbb\xbf")
    assert data.count(b"\n") == data.count(b"\r\n")
    assert "# é".encode() in data


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("<<<<<<< a\nx = 1\n=======\n", "line 1: its conflict markers are incomplete"),
        ("<<<<<<< a\nx = 1\n=======\nx =\n>>>>>>> b\n", 'the side "b"'),
        ("<<<<<<< a\n=======\n[policy]\nslak = 1\n>>>>>>> b\n", "would be unusable"),
    ],
)
def test_what_cannot_be_merged_is_left_as_it_is(flaketui, policy_path, text, said):
    write(policy_path, text)
    assert said in flaketui("quarantine", "resolve", "--keep", "theirs").stderr
    assert policy_path.read_text() == text


def test_entries_with_another_between_them_do_not_conflict(flaketui):
    write("quarantine.toml", TOP + entry("m"))
    git("init", "-q", "-b", "main")
    git("add", ".")
    git("commit", "-qm", "Start")
    for branch in ("z", "a"):
        git("checkout", "-qb", branch, "main")
        flaketui("quarantine", "add", branch, "--reason", "ties", "--floor", "0.39")
        git("commit", "-qam", branch)
    assert subprocess.run(["git", "merge", "-q", "--no-edit", "z"], check=False).returncode == 0
    assert list(entries(Path("quarantine.toml"))) == ["a", "m", "z"]


def test_a_rule_keeps_its_place_among_the_others():
    first, last = rule("first", ["a*"], 0.5), rule("last", ["*"], 0.9)
    theirs = first + rule("between", ["b*"], 0.7) + last
    merged = Conflict(Path("q"), first + last, first + last + entry("a"), theirs, {}).merged({})
    assert list(tomllib.loads(merged)["policy"]["rules"]) == ["first", "between", "last"]


@pytest.mark.parametrize("seed", range(40))
def test_any_edits_on_two_branches_merge_entry_by_entry(seed):
    dice = random.Random(seed)
    base = {name: (0.1, f"base {name}") for name in dice.sample("abcdef", 3)}

    def edited(side):
        kept = {name: each for name, each in base.items() if dice.random() < 0.8}
        return kept | {name: (dice.random(), f"{side} {name}") for name in dice.sample("abcdef", 2)}

    def text(tables):
        rows = sorted(tables.items())
        return TOP + "".join(f"# {note}.\n{entry(name, floor)}" for name, (floor, note) in rows)

    sides = {side: edited(side) for side in ("ours", "theirs")}
    conflict = Conflict(Path("q"), text(base), *map(text, sides.values()), {})
    choices = {each.path: dice.choice(list(sides)) for each in conflict.disputes}
    merged = conflict.merged(choices)
    found = tomllib.loads(merged).get("quarantine", {})
    for name in "abcdef":
        changed = [side for side, each in sides.items() if each.get(name) != base.get(name)]
        side = choices.get(("quarantine", name)) or [*changed, "ours"][0]
        assert found.get(name, {}).get("floor") == sides[side].get(name, [None])[0]
        for each in changed:
            assert merged.count(f"# {each} {name}.") == (name in sides[each])


@needs_tmux
def test_a_terminal_is_asked_which_side_stays(policy_path):
    conflicted(TOP + entry("a"), TOP + entry("a", floor=0.5), TOP + entry("a", floor=0.6))
    with terminal(sys.executable, "-P", "-m", "flaketui", "quarantine", "resolve") as screen:
        assert "theirs (other): floor = 0.6" in screen.until("Keep")
        screen.send("theirs", "Enter")
        screen.until("exited with 0")
    assert entries(policy_path)["a"]["floor"] == 0.6
