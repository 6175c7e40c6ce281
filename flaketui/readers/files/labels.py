"""Giving paths labels, so that each one's results are a variant of their own."""

import os
import re
from collections.abc import Sequence
from pathlib import Path


def with_labels(paths: Sequence[str]) -> list[str]:
    """Return each path as LABEL=PATH. The label is its stem, or all of it if stems repeat."""
    stems = [Path(path).stem for path in paths]
    labelled = []
    for path, stem in zip(paths, stems, strict=True):
        has_label = re.match(r"[^=/\\]+=.", path) and not os.path.exists(path)
        name = stem if stems.count(stem) == 1 and stem.strip("*") else path
        labelled.append(path if has_label else f"{as_label(name)}={path}")
    return labelled


def as_label(name: str) -> str:
    """Return a name without what a label cannot hold."""
    return re.sub(r"[=/\\*?\[]+", " ", name).strip() or "here"
