"""A small shop with the kinds of fault that make tests flaky."""

import os
import random
import time

PRICES = {"hat": 10}
CURRENCIES = []
RECEIPTS = []
LIMITS = {"basket": 10, "order": 10}


def total(*items):
    return sum(PRICES[item] for item in items)


def with_tax(amount):
    return amount + amount // 10 + 1  # one too many


def shipping():
    return 0 if os.environ.get("SHOP_PROMOTION") else 5


def may_buy(number):
    return number <= max(LIMITS.values())


def next_receipt():
    RECEIPTS.append(len(RECEIPTS) + 1)
    return RECEIPTS[-1]


def labels(*tags):
    return list(set(tags))


def gift():
    return random.choice(["pin", "pen"])


def day_of(timestamp):
    return time.localtime(timestamp).tm_mday
