"""One planted cause of each kind, for `flaketui why`. Each victim is named after its trigger."""

import os
import secrets
import time

import shop


def test_sale():
    shop.PRICES["hat"] = 5
    assert shop.total("hat") == 5


def test_promotion():
    os.environ["SHOP_PROMOTION"] = "1"
    assert shop.shipping() == 0


def test_small_basket():
    shop.LIMITS["basket"] = 1


def test_small_order():
    shop.LIMITS["order"] = 1


def test_leaves_the_folder(tmp_path):
    os.chdir(tmp_path)


def test_always():
    assert shop.with_tax(100) == 110


def test_polluter():
    assert shop.total("hat", "hat") == 20


def test_polluter_of_the_environment():
    assert shop.shipping() == 5


def test_polluter_of_the_folder():
    assert os.path.exists("shop.py")


def test_polluter_pair():
    assert shop.may_buy(5)


def test_needs_setup():
    assert shop.CURRENCIES == ["EUR"]


def test_adds_a_currency():
    shop.CURRENCIES.append("EUR")


def test_repeat():
    assert shop.next_receipt() == 1


def test_hash_seed():
    assert shop.labels("new", "sale") == ["new", "sale"]


def test_random_seed():
    assert shop.gift() == "pin"


def test_time_zone():
    noon_on_2_january = 36 * 3600
    assert shop.day_of(noon_on_2_january) == 2


def test_load():
    """It counts on having a core nearly to itself."""
    started, used = time.monotonic(), time.process_time()
    while time.process_time() - used < 0.1:
        pass
    assert time.monotonic() - started < 0.2


def test_chance():
    assert secrets.randbelow(10) >= 3
