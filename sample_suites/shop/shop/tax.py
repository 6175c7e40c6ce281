"""The tax on a price, in cents."""

RATES = {"vat": 20, "reduced": 5}


def with_tax(cents, kind="vat"):
    return cents + cents * RATES[kind] // 100


def receipt(cents):
    return f"Total: {with_tax(cents) / 100:.2f}"
