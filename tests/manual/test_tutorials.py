import pytest

from tests.manual.tutorial import PAGES, follow
from tests.support import needs_git


@needs_git
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_reader_sees_what_the_tutorial_says(page, monkeypatch):
    # Other plugins would double the time of each of the investigation's runs.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    follow(page)
