from flaketui.gate.catalogue import RuleId


def test_every_rule_that_blocks_has_a_headline():
    blocking = [rule for rule in RuleId if rule.level != "note"]
    without = [rule for rule in blocking if not rule.headline.format(cases="", files="")]
    assert without == [RuleId.FAILURE]  # It goes by its cases' verdicts.
