import sys
from types import SimpleNamespace

import pytest

from flaketui.model.trial import Trial
from flaketui.readers import registry
from flaketui.readers.paths import load
from flaketui.readers.reader import Reader, TrialBatch
from tests.readers.samples import outcomes
from tests.support import write


def test_every_format_implements_the_protocol():
    assert {isinstance(each, Reader) for each in registry.readers()} == {True}


@pytest.fixture
def tally_format(monkeypatch):
    def read(source):
        run = source.new_run()
        for line in source.data().decode().splitlines()[1:]:
            if line == "damage":
                raise source.error("it is damaged", "Write it again.")
            yield TrialBatch(run, [Trial(*line.split())])

    module = SimpleNamespace(
        NAME="tallies", JSON_KEYS=(), recognises=lambda s: s.opening.startswith("TALLY"), read=read
    )
    monkeypatch.setitem(sys.modules, "flaketui.readers.formats.tally", module)
    monkeypatch.setattr(registry, "FORMATS", (*registry.FORMATS, "tally"))


def test_a_new_format_is_one_module_and_one_line(tally_format):
    write("out/1.txt", "TALLY\na pass\na fail\n")
    write("out/2.txt", "TALLY\nb pass\ndamage\n")
    loaded = load(["linux=out"])
    assert outcomes(loaded) == {"a (linux)": "PF"}
    assert (len(loaded.results.runs), len(loaded.unreadable)) == (1, 1)
    assert "tallies" in registry.what_we_read()
