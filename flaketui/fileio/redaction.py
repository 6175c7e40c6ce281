"""Keeping keys out of what is saved and shown, even when a server or an exception echoes them."""

import os
import re

_SECRET_NAME = re.compile(r"auth|key|token|secret|password|cookie|signature|^sig$", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
# Shorter values are stand-ins such as "none" or "postgres", and would blot out ordinary words.
_SHORTEST_IN_ERRORS = 4
_SHORTEST_IN_ANSWERS = 8
_SHORTEST_UNSENT = 16


def sounds_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


class Secrets:
    def __init__(self) -> None:
        """Starts with the environment's keys, which a Python provider may use and leak."""
        self._values: list[str] = []
        for name, value in os.environ.items():
            if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_UNSENT:
                self.add(value)

    def add(self, value: str) -> None:
        self._values = sorted({*self._values, value.strip()}, key=len, reverse=True)

    def hide(self, text: str, shortest: int = _SHORTEST_IN_ANSWERS) -> str:
        for value in self._values:
            if len(value) >= shortest:
                text = text.replace(value, "[hidden]")
        return text

    def hide_in_error(self, text: str) -> str:
        return self.hide(text, _SHORTEST_IN_ERRORS)
