import json
import os

import pytest

from tests.readers.samples import jest_test, read, trials_of, vitest
from tests.support import write

RUNS_VITEST = json.dumps({"scripts": {"test": "cross-env A=1 vitest run"}})


def place_of(path):
    loaded = read(vitest({path: [jest_test("a")]}))
    [trial] = trials_of(loaded)
    return trial.case.removesuffix("::a"), trial.file, bool(loaded.warnings)


@pytest.mark.parametrize("checkout", [None, "/builds/shop", "D:\\ci\\shop"])
@pytest.mark.parametrize(
    ("root_script", "name"),
    [
        ("pnpm -r test", "src/a.test.js"),
        ("vitest", "packages/cart/src/a.test.js"),
        ("vitest run --root ./packages/", "cart/src/a.test.js"),
        ("vitest -r web", "src/a.test.js"),
    ],
)
def test_an_id_starts_where_the_runner_runs(checkout, root_script, name):
    write(".git/HEAD", "")
    write("package.json", json.dumps({"scripts": {"test": root_script}}))
    write("packages/cart/package.json", RUNS_VITEST)
    file = "packages/cart/src/a.test.js"
    write(file, "")
    write("src/a.test.js", "")
    assert place_of(f"{checkout or os.getcwd()}/{file}") == (name, file, False)


@pytest.mark.parametrize(
    "path", ["/home/runner/work/shop/shop/src/a.test.js", "/Users/kim/shop/src/a.test.js"]
)
def test_away_from_the_project_it_is_a_guess_with_a_warning(path):
    assert place_of(path) == ("src/a.test.js", "src/a.test.js", True)
