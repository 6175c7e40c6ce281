import json
import tomllib
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaketui.model.errors import FlaketuiError
from flaketui.store.toml.edits import Rewrite, Swap, apply_edits
from flaketui.triage.quarantining import Quarantining, Terms
from flaketui.triage.staging import Triage
from tests.support import TODAY, case, workspace

ids = st.text(
    st.one_of(st.sampled_from("\"'[]. #=\\\n\t"), st.characters(codec="utf-8")),
    min_size=1,
    max_size=8,
)
BETWEEN = ["", "\n", "# a note\n", "\n\n# [quarantine.fake]\n\n", "  # indented = 'x'\n", " \t\n"]
OWN_KEYS = [
    "",
    "ticket = 41   # ours\n",
    '"odd = key".deep = { a = "#", b = [1, 2] }\n',
    'notes = """\n[quarantine."inside"]\n# not a comment\nfloor = 1\n"""\n',
    "tags = [\n  'a]',  # first\n  \"b\",\n]\n",
]


def edited(text, *edits):
    return apply_edits(text, edits, Path("quarantine.toml"))[0]


def by_hand(name, own_keys):
    key = json.dumps(name, ensure_ascii=False).replace("\x7f", "\\u007f")
    return (
        f"[ quarantine . {key} ]  # why\nowner='@team'\n# inside\n  reason = \"a # b\"\n"
        f"added = 2026-12-01\nexpires   =   2026-12-30   # soon\n{own_keys}floor = 0.10\n"
    )


@settings(max_examples=30)  # each makes several edits through a whole workspace
@given(
    st.lists(ids, min_size=2, max_size=5, unique=True), st.sampled_from(["\n", "\r\n"]), st.data()
)
def test_add_renew_and_remove_keep_every_untouched_byte(names, newline, data):
    new, *old = names
    blocks = {name: by_hand(name, data.draw(st.sampled_from(OWN_KEYS))) for name in old}
    text = "# Ours.\nversion = 1\n" + "".join(
        data.draw(st.sampled_from(BETWEEN)) + block for block in blocks.values()
    )
    text += data.draw(st.sampled_from(BETWEEN)) + "[team]\nchannel = 'ci'\n"
    original = text.replace("\n", newline)
    chosen = data.draw(st.sampled_from(old))
    block = blocks[chosen].replace("\n", newline)

    def after(start, make_step):
        triage = Triage(workspace(case(new, "PPPF"), start))
        triage.stage(make_step(Quarantining(triage)))
        triage.write_unattended()
        return Path("quarantine.toml").read_bytes().decode()

    added = after(original, lambda editor: editor.add([editor.target(new)], Terms("me", "ties")))
    assert tomllib.loads(added)["quarantine"][new]["reason"] == "ties"
    assert added.count("\n") == added.count(newline)
    assert after(added, lambda editor: editor.release([new])) == original

    renewed = block.replace("2026-12-30", "2027-01-24") + f"renewed = {TODAY}{newline}"
    assert after(original, lambda editor: editor.renew([chosen], Terms())) == original.replace(
        block, renewed
    )

    above, below = original.split(block)
    *kept, last_line = above.splitlines(keepends=True)
    if last_line.strip() or not last_line.endswith("\n"):
        kept.append(last_line)
    assert after(original, lambda editor: editor.release([chosen])) == "".join(kept) + below


def add(name):
    return Rewrite(("quarantine", name), None, {"floor": 0.5})


@given(st.permutations(["a", "b", "c.d", "e"]))
def test_new_entries_go_in_id_order(names):
    text = edited("version = 1\n", *map(add, names))
    assert list(tomllib.loads(text)["quarantine"]) == ["a", "b", "c.d", "e"]


def test_a_comment_stays_with_the_entry_below_it():
    text = "[quarantine.a]\nx = 1\n# about c\n[quarantine.c]\nx = 1"
    assert edited(text, add("b"), add("d")) == (
        '[quarantine.a]\nx = 1\n\n[quarantine."b"]\nfloor = 0.5\n'
        '# about c\n[quarantine.c]\nx = 1\n\n[quarantine."d"]\nfloor = 0.5\n'
    )


@pytest.mark.parametrize(
    "text",
    [
        "[quarantine]\na = { floor = 0.1, own = [{ x = 1 }] }  # inline\nz = { floor = 0.2 }\n",
        "[quarantine]\na.floor = 0.1\nz.floor = 0.2\na.own = [{ x = 1 }]\n",
        "quarantine = { a = { floor = 0.1, own = [{ x = 1 }] }, z = { floor = 0.2 } }\n",
        "[quarantine.a]\nfloor = 0.1\n[quarantine.z]\nfloor = 0.2\n[[quarantine.a.own]]\nx = 1\n",
    ],
)
def test_every_way_of_writing_an_entry_can_be_edited(text):
    path = ("quarantine", "a")
    before = tomllib.loads(text)["quarantine"]["a"]
    after = before | {"floor": 0.3, "renewed": date(2027, 1, 1)}
    changed = tomllib.loads(edited(text, Rewrite(path, before, after), add("m")))
    assert changed["quarantine"] == {"a": after, "m": {"floor": 0.5}, "z": {"floor": 0.2}}
    assert tomllib.loads(edited(text, Rewrite(path, before, None))) == {
        "quarantine": {"z": {"floor": 0.2}}
    }


def test_thresholds_go_above_the_rules_and_rules_above_the_quarantine():
    rule = Rewrite(("policy", "rules", "r"), None, {"cases": ["a", "b"]})
    text = edited("version = 1\n", add("a"), rule, Rewrite(("policy",), {}, {"slack": 0.1}))
    assert text == (
        'version = 1\n\n[policy]\nslack = 0.1\n\n[policy.rules.r]\ncases = ["a", "b"]\n\n'
        '[quarantine."a"]\nfloor = 0.5\n'
    )


def test_swapped_rules_take_their_comments_along():
    swap = Swap(("rules", "a"), ("rules", "b"))
    assert (
        edited("# A\n[rules.a]\nx = 1\n\n[rules.b]\nx = 2", swap)
        == "[rules.b]\nx = 2\n\n# A\n[rules.a]\nx = 1\n"
    )
    with pytest.raises(FlaketuiError, match="header of their own"):
        edited("[rules]\na = { x = 1 }\nb = { x = 2 }\n", swap)
