import json

from flaketui.readers.paths import load
from tests.readers.samples import outcomes
from tests.support import REAL_DATA, needs_real_data

LETTERS = {"passed": "P", "failed": "F", "skipped": "S"}


@needs_real_data
def test_the_runners_own_formats_give_the_known_counts():
    folder = REAL_DATA / "formats"
    for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        loaded = load([str(folder / name)])
        letters = "".join(outcomes(loaded).values())
        expected.pop("note", None)
        assert {key: letters.count(LETTERS[key]) for key in expected} == expected, name
        assert not any(run.incomplete or run.stopped_early for run in loaded.results.runs), name
