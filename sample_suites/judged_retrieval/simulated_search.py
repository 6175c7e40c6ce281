"""A simulated retrieval product, which answers from one of the documents that match.

Its one defect: for shipping, it sometimes retrieves the wrong country's document. Its warranty
answers are right but loosely worded, which is where the judge wavers.
Set SIMULATED_MODEL_SEED to get the same draws every time.
"""

import os
import random

_DRAWS = random.Random(os.environ.get("SIMULATED_MODEL_SEED"))
_ANSWERS = {
    "return": [
        "Returns are free for 30 days [doc-7].",
        "For 30 days, returns are free [doc-7].",
        "Jacket returns are free for 30 days after delivery [doc-7].",
    ],
    "support": [
        "Support is open weekdays from 9 to 17 [doc-2].",
        "On weekdays, support is open from 9 to 17 [doc-2].",
    ],
    "warranty": [
        "The warranty covers zips and seams for 24 months [doc-4].",
        "Zips and seams are under warranty for two years [doc-4].",
        "For two years we fix zips and seams under warranty [doc-4].",
    ],
    "shipping": [
        "Shipping to Canada takes five working days [doc-9].",
        "To Canada, shipping takes five working days [doc-9].",
        "Parcels for Mexico arrive in two weeks [doc-11].",
    ],
}


def answer(prompt: str) -> str:
    found = [each for word, answers in _ANSWERS.items() if word in prompt for each in answers]
    return _DRAWS.choice(found) if found else "No document answers that."
