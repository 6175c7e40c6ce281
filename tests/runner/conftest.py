import sys
from pathlib import Path

import pytest

from tests.runner.model_server import KEY, serving


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """For every test here, so that none can reach a vendor."""
    with serving() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{running.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", running.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "*")
        yield running


@pytest.fixture(autouse=True)
def fresh_user_modules(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # a test may edit a module within a second
    yield
    for name, module in list(sys.modules.items()):
        if Path(vars(module).get("__file__") or "").is_relative_to(tmp_path):
            del sys.modules[name]


@pytest.fixture(params=["openai/small", "anthropic/small"])
def vendor(request):
    return request.param
