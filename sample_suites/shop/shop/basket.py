"""What a basket costs, in cents."""

PRICES = {"hat": 2000, "scarf": 1500, "socks": 500}


def total(*items):
    return sum(PRICES[item] for item in items)


def discounted(cents, percent):
    if not 0 <= percent <= 100:
        raise ValueError(f"a discount cannot be {percent}%")
    return cents - cents * percent // 100
