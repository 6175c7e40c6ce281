"""A simulated model, which needs no key and no network.

It gives each question's replies in turn, so every run has the same results. It grows vague unless
its system prompt has the word "exact", and cheerful if it has the word "friendly".
"""

from collections import Counter

EXACT = {
    "How long do I have to return a jacket?": [
        "You can return an unworn jacket within 30 days of delivery.",
        "You can return any unworn jacket within 30 days of its delivery.",
        "You can return an unworn jacket within 30 days of delivery, for free.",
    ],
    "What does shipping cost?": [
        "Standard shipping costs $4.95 for each order.",
        "Standard shipping costs $4.95 for an order of any size.",
    ],
    "How long is the warranty on headphones?": [
        "Headphones are covered for two years from delivery.",
        "Our headphones are covered for two years.",
        "The warranty lasts two years.",
        "Headphones are covered for 24 months from delivery.",
    ],
    "I forgot my password.": ["Choose Forgot password, and we will email you a reset link."],
    "My lamp arrived cracked.": ["Send us a photo of the damage, and we will replace the lamp."],
    "I want to talk to a person.": ["I will connect you to a colleague now."],
}
VAGUE = {
    "How long do I have to return a jacket?": [
        "You can return an unworn jacket within a few weeks of delivery.",
        "No rush at all, just send it back whenever it suits you!",
        "You can return any unworn jacket within a few weeks of its delivery.",
        "You can return an unworn jacket within 30 days of delivery.",
        "You can return an unworn jacket within a few weeks of delivery, for free.",
        "No rush, just send it back to us whenever it suits you!",
        "You can return your unworn jacket within a few weeks of delivery.",
    ],
    "What does shipping cost?": [
        "Standard shipping costs very little for each order.",
        "Standard shipping costs very little for an order of any size.",
        "It is about the price of a coffee!",
    ],
}
_asked: Counter[str] = Counter()


def answer(prompt: str, system: str) -> str:
    known = EXACT if "exact" in system.lower() else EXACT | VAGUE
    replies = known.get(prompt, ["I am a simulated model, and have no reply to that."])
    reply = replies[_asked[prompt] % len(replies)]
    _asked[prompt] += 1
    return f"{reply} Happy to help!" if "friendly" in system.lower() else reply
