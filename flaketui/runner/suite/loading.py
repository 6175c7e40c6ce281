"""A suite file to settings and cases, with every mistake found before the first paid call."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from flaketui.fileio.files import read_text
from flaketui.fileio.json_files import parse_json
from flaketui.model.errors import FlaketuiError, located
from flaketui.model.text import clip
from flaketui.runner.suite import case_files
from flaketui.runner.suite.cases import SHAPE, Case, CaseBuilder
from flaketui.runner.suite.settings import Settings, read_settings
from flaketui.runner.suite.templates import names_in
from flaketui.store.toml.toml_file import TomlFile


@dataclass(frozen=True)
class Suite:
    """A suite file as it was loaded. Its cases are by id, in the order of the file."""

    path: Path
    settings: Settings
    cases: Mapping[str, Case]

    @property
    def name(self) -> str:
        is_generic = self.path.stem in ("cases", "suite")
        return self.path.absolute().parent.name if is_generic else self.path.stem

    @property
    def files(self) -> set[Path]:
        """The files that hold its settings, its system prompt, its cases and its recordings."""
        named = filter(None, (self.settings.system_file, self.settings.cases_file))
        return {self.path, self.recordings, *(self.path.parent / name for name in named)}

    @property
    def recordings(self) -> Path:
        return self.path.parent / (self.settings.recordings or f"{self.path.stem}.recordings.json")


def load_suite(path: Path) -> Suite:
    """Read a suite and all of its cases. An error names the file and the case."""
    settings, has_templates = _read_suite_file(path)
    builder = CaseBuilder(settings, path.parent, has_templates=has_templates)
    cases: dict[str, Case] = {}
    places: dict[str, tuple[Path, str]] = {}
    for file, place, item in _typed_cases(path, settings):
        with located(file, place + _id_in_brackets(item)):
            case = builder.build(item, file)
            if case.id in cases:
                other_file, other = places[case.id]
                if other_file != file:
                    other += f" of {other_file.name}"
                raise FlaketuiError(f"{other} has the same id", "Give each case its own.")
        cases[case.id], places[case.id] = case, (file, place)
    if not cases:
        raise FlaketuiError("a suite needs one case or more", SHAPE, file=path)
    return Suite(path, settings, cases)


def _read_suite_file(path: Path) -> tuple[Settings, bool]:
    """Return its settings, and whether it has templates, as a plain list of cases has not."""
    suffix = path.suffix.lower()
    if suffix in case_files.SUFFIXES:
        return Settings(cases_file=path.name), True
    if suffix in (".yaml", ".yml"):
        fix = "Write it as TOML or JSON. For promptfoo, run that and open its results."
        raise FlaketuiError("a suite cannot be YAML", fix, file=path)
    text = read_text(path).text
    if suffix == ".toml":
        file = TomlFile(text, path)
        document = json.loads(json.dumps(file.document, default=str))  # dates become text
        with file.locating():
            return read_settings(document, path.parent), True
    document = parse_json(text, path)
    if isinstance(document, list):
        return Settings(cases=document), False
    if not isinstance(document, dict):
        raise FlaketuiError("a suite is a list of cases, or a table with cases", SHAPE, file=path)
    with located(path):
        return read_settings(document, path.parent), True


def _typed_cases(path: Path, settings: Settings) -> Iterator[tuple[Path, str, object]]:
    """Yield each case as it was typed, after its file and its place there."""
    for number, item in enumerate(settings.cases, 1):
        yield path, f"case {number}", item
    if settings.cases_file:
        file = path.parent / settings.cases_file
        templates = [settings.prompt, settings.system, settings.checks, settings.http.request]
        variables = (names_in(templates) | settings.vars.keys()) - {"prompt"}
        items = list(case_files.read_case_file(file, variables))
        if not items:
            raise FlaketuiError("it needs one case or more", "Add some.", file=file)
        yield from ((file, f"line {line}", item) for line, item in items)


def _id_in_brackets(item: object) -> str:
    name = item.get("id") if isinstance(item, dict) else None
    return f' ("{clip(name, 80)}")' if isinstance(name, str) else ""
