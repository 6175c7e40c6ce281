from shop import basket


def test_hat_sale():
    basket.PRICES["hat"] = 1000
    assert basket.total("hat") == 1000
