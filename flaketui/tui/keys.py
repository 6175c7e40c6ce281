"""Every action with its keys, as data. Bindings, hints, help and the palette all come from here."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from textual.binding import Binding, BindingType
from textual.keys import KEY_NAME_REPLACEMENTS, Keys, format_key

from flaketui.model.errors import did_you_mean
from flaketui.store.settings import UserSettings

Scope = Literal["Quarantine", "Anywhere", "Cases", "Policy editor", "Move"]


class Action(NamedTuple):
    """One thing that a key does. Its name in `ACTIONS` is the one that users remap."""

    keys: tuple[str, ...]
    scope: Scope
    help: str
    module: str | None = None  # in `actions/`; without one, the screen has an `action_` method


ACTIONS = {
    "down": Action(("j", "down"), "Move", "Down"),
    "up": Action(("k", "up"), "Move", "Up"),
    "top": Action(("g", "home"), "Move", "To the top"),
    "bottom": Action(("G", "end"), "Move", "To the bottom"),
    "left": Action(("h", "left"), "Move", "Fold the row, or go a column left"),
    "right": Action(("l", "right"), "Move", "Unfold the row, or go a column right"),
    "page_down": Action(("pagedown",), "Move", "Down a page"),
    "page_up": Action(("pageup",), "Move", "Up a page"),
    "open": Action(("enter",), "Move", "Go into the detail, or edit"),
    "back": Action(("escape",), "Move", "Go back; clear marks, then the filter"),
    "next_pane": Action(("tab",), "Move", "Next pane"),
    "previous_pane": Action(("shift+tab",), "Move", "Previous pane"),
    "next_red": Action((".",), "Cases", "Go to the next red row", "browse"),
    "broken": Action(("1",), "Cases", "Show broken cases"),
    "flaky": Action(("2",), "Cases", "Show flaky cases"),
    "stable": Action(("3",), "Cases", "Show stable cases"),
    "next_tab": Action(("]",), "Cases", "Next tab of the detail"),
    "previous_tab": Action(("[",), "Cases", "Previous tab of the detail"),
    "scroll_detail_down": Action(("J",), "Cases", "Scroll the detail down"),
    "scroll_detail_up": Action(("K",), "Cases", "Scroll the detail up"),
    "filter": Action(("/",), "Cases", "Filter the cases"),
    "sort": Action(("s",), "Cases", "Sort another way", "browse"),
    "mark": Action(("space",), "Cases", "Mark a row, or diff from this output", "browse"),
    "mark_all": Action(("a",), "Cases", "Mark the pane's red cases, then all", "browse"),
    "side_by_side": Action(("v",), "Cases", "Diff inline or side by side", "browse"),
    "zoom": Action(("+",), "Cases", "Zoom the pane or the detail"),
    "copy": Action(("y",), "Cases", "Copy the id, the output or the command", "browse"),
    "cause": Action(("c",), "Cases", "Filter by cause", "browse"),
    "pooled": Action(("b",), "Cases", "Rule on the latest build, or on all runs as one", "builds"),
    "matrix": Action(("m",), "Cases", "Compare versions in a matrix", "builds"),
    "health": Action(("H",), "Cases", "Show what flakiness costs", "builds"),
    "accept": Action(("B",), "Cases", "Accept the build as the baseline", "baseline"),
    "rerun": Action(("r",), "Cases", "Run more trials, or stop them", "rerun"),
    "output": Action(("o",), "Cases", "Show the output of the latest rerun", "rerun"),
    "edit": Action(("e",), "Cases", "Open the failing line in your editor", "editor"),
    "investigate": Action(("i",), "Cases", "Find out why it fails, or stop", "investigate"),
    "verify": Action(("V",), "Cases", "Test a fix, or stop", "verify"),
    "quarantine": Action(("x",), "Quarantine", "Quarantine, or edit the entry", "quarantine"),
    "renew": Action(("n",), "Quarantine", "Renew the quarantine", "quarantine"),
    "release": Action(("d",), "Quarantine", "Release from quarantine", "quarantine"),
    "review": Action(("R",), "Quarantine", "Review the entries that need attention", "review"),
    "entries": Action(("4",), "Quarantine", "Show the quarantine list"),
    "add_rule": Action(("a",), "Policy editor", "Add a rule"),
    "remove_rule": Action(("d",), "Policy editor", "Remove the rule"),
    "rule_earlier": Action(("K",), "Policy editor", "Move the rule up"),
    "rule_later": Action(("J",), "Policy editor", "Move the rule down"),
    "policy": Action(("p",), "Anywhere", "Open or leave the policy editor"),
    "write": Action(("w",), "Anywhere", "Review and write the staged edits", "edits"),
    "commit": Action(("C",), "Anywhere", "Commit the policy and the baseline", "commit"),
    "undo": Action(("u",), "Anywhere", "Undo the last staged edit", "edits"),
    "help": Action(("?",), "Anywhere", "Show the keys and signs", "help"),
    "palette": Action(("ctrl+p",), "Anywhere", "Open the command palette", "help"),
    "quit": Action(("q",), "Anywhere", "Quit; so does Ctrl+C. Ctrl+Z suspends"),
}
CASES_SCOPES: tuple[Scope, ...] = ("Move", "Cases", "Quarantine", "Anywhere")
POLICY_SCOPES: tuple[Scope, ...] = ("Move", "Policy editor", "Anywhere")
MATRIX_SCOPES: tuple[Scope, ...] = ("Move", "Anywhere")
CURSOR_ACTIONS = ("down", "up", "top", "bottom", "page_down", "page_up")

_NO_KEY = "(palette)"
_NAMED_KEYS = {key.value for key in Keys} | {"space"}
_DISPLAYED = {"escape": "Esc", "pagedown": "PgDn", "pageup": "PgUp"}


def bindings(actions: Iterable[str]) -> list[BindingType]:
    return [
        Binding(_textual_keys(ACTIONS[name].keys), textual_action(name), id=name, show=False)
        for name in actions
    ]


def bindings_for(scopes: Collection[Scope]) -> list[BindingType]:
    """Return a screen's bindings. Its lists and pages bind the cursor's keys themselves."""
    names = (name for name, action in ACTIONS.items() if action.scope in scopes)
    return bindings(name for name in names if name not in CURSOR_ACTIONS)


def textual_action(name: str) -> str:
    """Return what Textual must run on the screen to carry out this action."""
    return f"call({name!r})" if ACTIONS[name].module else name


def _textual_keys(keys: Iterable[str]) -> str:
    return ",".join(map(_textual_key, keys))


def _textual_key(key: str) -> str:
    """Return Textual's name for a key, such as "slash" for "/"."""
    if len(key) > 1 or key.isalnum():
        return key
    name = re.sub("[- ]", "_", unicodedata.name(key, key).lower())
    return KEY_NAME_REPLACEMENTS.get(name, name)


class Keymap:
    """The keys in force: the defaults, with the user's settings laid over them."""

    def __init__(self, settings: UserSettings) -> None:
        self._keys = {name: action.keys for name, action in ACTIONS.items()}
        self._keys |= {name: _chosen_keys(name, settings) for name in settings.keys}
        # The user's choice wins over a default, so that a release with a new key breaks no file.
        for name in settings.keys:
            for other in self._conflicts_with(name):
                if other in settings.keys:
                    fix = "Give one of them another key."
                    raise settings.file.error(("keys", name), f"{other} has the same key", fix)
                taken = self._keys[name]
                self._keys[other] = tuple(key for key in self._keys[other] if key not in taken)
        self.overrides = {
            name: _textual_keys(keys) or _NO_KEY
            for name, keys in self._keys.items()
            if keys != ACTIONS[name].keys
        }

    def __getitem__(self, action: str) -> str:
        """Return the action's first key, as a hint shows it."""
        return next(map(_displayed, self._keys[action]), _NO_KEY)

    def every(self, action: str) -> str:
        """Return all of the action's keys, as the help shows them."""
        return " ".join(map(_displayed, self._keys[action])) or _NO_KEY

    def _conflicts_with(self, name: str) -> list[str]:
        """Return the other actions that share a screen and a key with this one."""
        screens = [each for each in (CASES_SCOPES, POLICY_SCOPES) if ACTIONS[name].scope in each]
        return [
            other
            for other, action in ACTIONS.items()
            if other != name
            and any(action.scope in scopes for scopes in screens)
            and set(self._keys[other]) & set(self._keys[name])
        ]


def _chosen_keys(name: str, settings: UserSettings) -> tuple[str, ...]:
    """Return the keys that the user gave to an action, or raise if they cannot be used."""
    if name not in ACTIONS:
        fix = did_you_mean(name, ACTIONS, f"The actions are: {', '.join(ACTIONS)}.")
        raise settings.file.error(("keys", name), f'there is no action "{name}"', fix)
    keys = tuple(key if len(key) == 1 else key.lower() for key in settings.keys[name])
    if not keys or "ctrl+c" in keys or not all(map(_is_key, keys)):
        fix = 'Write one character, or a name such as "ctrl+s", "f2", "space" or "enter".'
        raise settings.file.error(("keys", name), "that is not a key that can be used", fix)
    return keys


def _is_key(key: str) -> bool:
    return len(key) == 1 or key in _NAMED_KEYS or bool(re.fullmatch(r"alt\+\w", key))


def _displayed(key: str) -> str:
    if key in ("up", "down", "left", "right"):
        return format_key(key)
    return key if len(key) == 1 else _DISPLAYED.get(key, key.title())
