from tests.manual.reference import COMMAND, pages


def test_the_generated_pages_are_up_to_date():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, f"The code has changed. To write these pages anew, run: {COMMAND}"
