"""A suite file to settings and cases, with every mistake found before the first paid call."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flaketui.fileio.files import read_text
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip
from flaketui.runner.suite import case_files
from flaketui.runner.suite.cases import SHAPE, Case, CaseBuilder
from flaketui.runner.suite.documents import located, parse_json
from flaketui.runner.suite.settings import Settings, read_settings
from flaketui.runner.suite.templates import names_in
from flaketui.store.toml.statements import KeyPath, line_of
from flaketui.store.toml.toml_file import TomlFile


@dataclass(frozen=True)
class Suite:
    path: Path
    settings: Settings
    cases: Mapping[str, Case]

    @property
    def name(self) -> str:
        is_generic = self.path.stem in ("cases", "suite")
        return self.path.absolute().parent.name if is_generic else self.path.stem

    @property
    def files(self) -> set[Path]:
        """Those that hold its settings, its system prompt, its cases and its recordings."""
        named = filter(None, (self.settings.system_file, self.settings.cases_file))
        return {self.path, self.recordings, *(self.path.parent / name for name in named)}

    @property
    def recordings(self) -> Path:
        return self.path.parent / (self.settings.recordings or f"{self.path.stem}.recordings.json")


def load_suite(path: Path) -> Suite:
    document, place_of = _document(path)
    if isinstance(document, dict):
        settings, items = read_settings(document, path, place_of), document.get("cases", [])
    elif isinstance(document, list):
        settings, items = Settings(), document
    else:
        raise FlaketuiError("a suite is a list of cases, or a table with cases", SHAPE, file=path)
    builder = CaseBuilder(settings, path.parent, has_templates=isinstance(document, dict))
    cases: dict[str, Case] = {}
    places: dict[str, tuple[Path, str]] = {}
    for file, place, item in _items(path, settings, items):
        name = item.get("id") if isinstance(item, dict) else None
        with located(file, f'{place} ("{clip(name, 80)}")' if isinstance(name, str) else place):
            case = builder.build(item, file)
            if case.id in cases:
                other_file, other = places[case.id]
                other += "" if other_file == file else f" of {other_file.name}"
                raise FlaketuiError(f"{other} has the same id", "Give each case its own.")
        cases[case.id], places[case.id] = case, (file, place)
    if not cases:
        raise FlaketuiError("a suite needs one case or more", SHAPE, file=path)
    return Suite(path, settings, cases)


def _document(path: Path) -> tuple[Any, Callable[[KeyPath], str]]:
    if path.suffix.lower() in case_files.SUFFIXES:
        return {"cases_file": path.name}, ".".join
    if path.suffix.lower() in (".yaml", ".yml"):
        fix = "Write it as TOML or JSON. For promptfoo, run that and open its results."
        raise FlaketuiError("a suite cannot be YAML", fix, file=path)
    text = read_text(path).text
    if path.suffix.lower() != ".toml":
        return parse_json(text, path), ".".join
    # Through JSON, so that TOML's dates become text.
    document = json.loads(json.dumps(TomlFile(text, path).document, default=str))
    return document, lambda at: f"line {line_of(text, at)} ({clip('.'.join(at), 200)})"


def _items(path: Path, settings: Settings, inline: list[Any]) -> Iterator[tuple[Path, str, object]]:
    for number, item in enumerate(inline, 1):
        yield path, f"case {number}", item
    if settings.cases_file:
        file = path.parent / settings.cases_file
        templates = [settings.prompt, settings.system, settings.checks, settings.http.request]
        variables = (names_in(templates) | settings.vars.keys()) - {"prompt"}
        is_empty = True
        for line, item in case_files.read_case_file(file, variables):
            is_empty = False
            yield file, f"line {line}", item
        if is_empty:
            raise FlaketuiError("it needs one case or more", "Add some.", file=file)
