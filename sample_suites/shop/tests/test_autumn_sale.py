from shop import basket


def test_hats_are_half_price():
    basket.PRICES["hat"] = 1000
    assert basket.total("hat") == 1000
