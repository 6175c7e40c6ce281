from pathlib import Path

import pytest

from flaketui.fileio.json_files import parse_json
from flaketui.model.errors import FlaketuiError


def test_a_repeated_key_is_refused_on_its_own_line():
    text = '[{"a": 1},\n{"b": {"a": 1,\n"a": 2,\n"c": 3}},\n{"a": 1}]'
    with pytest.raises(FlaketuiError, match='line 3: "a" is given twice'):
        parse_json(text, Path("x.json"))
