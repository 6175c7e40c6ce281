import re

from flaketui.gate.catalogue import RuleId
from tests.support import ROOT


def test_every_rule_that_blocks_has_a_headline():
    blocking = [rule for rule in RuleId if rule.level != "note"]
    without = [rule for rule in blocking if not rule.headline.format(cases="", files="")]
    assert without == [RuleId.FAILURE]  # It goes by its cases' verdicts.


def test_the_manual_lists_each_rule_under_its_level():
    sections = re.split(r"^## ", (ROOT / "docs" / "gate.md").read_text("utf-8"), flags=re.M)
    by_title = {section.partition("\n")[0]: section for section in sections}
    titles = {"red": "Red", "undecided": "Undecided", "note": "Notes"}
    assert [rule for rule in RuleId if f"`{rule}`" not in by_title[titles[rule.level]]] == []
