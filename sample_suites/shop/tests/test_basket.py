import pytest
from shop import basket


def test_an_empty_basket_is_free():
    assert basket.total() == 0


def test_total():
    assert basket.total("hat", "scarf") == 3500


def test_discount():
    assert basket.discounted(2000, 15) == 1700


def test_a_discount_above_the_price_is_refused():
    with pytest.raises(ValueError, match="cannot be 120%"):
        basket.discounted(2000, 120)
