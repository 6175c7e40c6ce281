from shop import tax


def test_standard_rate():
    assert tax.with_tax(1000) == 1200


def test_reduced_rate():
    assert tax.with_tax(1000, "reduced") == 1050


def test_tax_is_rounded_down():
    assert tax.with_tax(9) == 10


def test_a_gift_has_no_tax():
    assert tax.with_tax(0) == 0


def test_receipt():
    assert tax.receipt(1000) == "Total: 12.00"
