import tomllib

import pytest

from flaketui.fileio.decoding import decode
from tests.support import records, trials, write

TEXT = "# café, 5 €\r\nversion = 1\r\n"
SAVED = [
    *(TEXT.encode(codec) for codec in ("utf-8", "utf-8-sig", "cp1252")),
    *(f"\ufeff{TEXT}".encode(codec) for codec in ("utf-16-le", "utf-16-be")),
]


@pytest.mark.parametrize("data", SAVED)
def test_an_edit_keeps_every_other_byte_in_any_encoding(flaketui, policy_path, data):
    assert decode(data).text == TEXT
    write(policy_path, data)
    results = records(trials(a="PF"))
    assert flaketui("quarantine", "add", "a", "--reason=漢 🎲", "--from", results).exit_code == 0
    edited = policy_path.read_bytes()
    assert edited.startswith(data)
    assert tomllib.loads(decode(edited).text)["quarantine"]["a"]["reason"] == "漢 🎲"


def test_utf16_that_was_cut_short_is_read_as_far_as_it_goes():
    assert decode(TEXT.encode("utf-16")[:-1]).text.startswith(TEXT[:-1])
