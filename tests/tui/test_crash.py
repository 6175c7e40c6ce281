from flaketui.store.settings import read_user_settings
from flaketui.tui.app import Console
from flaketui.tui.screens.cases import CasesScreen
from flaketui.tui.session import Opening
from tests.support import trials, workspace


def test_a_crash_is_handed_to_the_caller_and_prints_no_variables(monkeypatch, capfd):
    def crash(screen):
        private = "private".upper()
        raise KeyError(len(private))

    monkeypatch.setattr(CasesScreen, "redraw", crash)
    app = Console(lambda: workspace(trials(a="PF")), read_user_settings(), Opening())
    app.run(headless=True)
    assert isinstance(app.failure, KeyError)
    assert "PRIVATE" not in "".join(capfd.readouterr())
