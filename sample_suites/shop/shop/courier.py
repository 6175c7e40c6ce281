"""A simulated courier's service, which times out on three calls in every ten.

It counts its calls in a file, so that everyone who tries the sample sees the same failures.
"""

import random
from pathlib import Path

CALLS = Path(__file__).with_name(".courier-calls")


def days_to(city):
    with CALLS.open("ab") as calls:
        batch, call = divmod(calls.tell(), 10)
        calls.write(b".")
    if call in random.Random(batch).sample(range(10), 3):
        raise TimeoutError("the courier did not answer")
    return {"Leeds": 2, "Oslo": 5}[city]
